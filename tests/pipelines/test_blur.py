"""`blur` with the real detector."""

import json
from pathlib import Path

import numpy as np
from product import decoded, launch

WIDTH, HEIGHT = 640, 360


def test_a_tracked_face_that_the_detector_misses_in_the_demo_clip_is_hidden(
    assets, record_property
):
    clip = decoded(assets / "data/demo/short_hamilton_clip.mp4")
    launch(
        f"{clip} ! videoscale ! video/x-raw,format=NV12,width={WIDTH},height={HEIGHT} ! npupyramid"
        " ! npuinfer model=retinaface ! npupostproc ! nputracker ! npupublish location=seen.jsonl"
        " ! npuoverlay blur=face ! filesink location=blurred.nv12"
    )
    frames = [json.loads(line) for line in Path("seen.jsonl").read_text().splitlines()]
    luma = np.fromfile("blurred.nv12", np.uint8).reshape(len(frames), -1, WIDTH)[:, :HEIGHT]

    # Between two sightings of a track, its face was there all along.
    last, missed, shown = {}, 0, []
    for number, frame in enumerate(frames):
        for face in (face for face in frame["objects"] if "track" in face):
            before, box = last.get(face["track"], (number, None))
            for between in range(before + 1, number):
                share = (between - before) / (number - before)
                x, y, width, height = np.add(
                    np.multiply(box, 1 - share), np.multiply(face["box"], share)
                )
                inner = luma[
                    between,
                    int(y + height / 4) : int(y + height * 3 / 4),
                    int(x + width / 4) : int(x + width * 3 / 4),
                ]
                missed += 1
                # In a mosaic, at least three pixels in four equal their neighbour.
                if np.mean(inner[:, 1:] == inner[:, :-1]) < 0.6:
                    shown.append(between)
            last[face["track"]] = number, face["box"]
    record_property("missed faces", missed)
    assert missed >= 5
    assert shown == []
