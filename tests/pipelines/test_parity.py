"""npudetect gives the objects, tracks and crossings that detection on every frame gives."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import road
from PIL import Image, ImageOps
from product import decoded, frame_of, iou, launch

DETECT = "npudetect model=yolox-nano"
EVERY_FRAME = "npuinfer model=yolox-nano ! npupostproc ! nputracker"


def play(source, stages):
    return launch(f"{source} ! {stages} ! npupublish ! fakesink")


def crossings(source, zones):
    Path("zones.yaml").write_text(zones)
    frames = play(source, f"{DETECT} ! npuzones config=zones.yaml")
    return sum(frames[-1]["lines"]["gate"].values()), tracks_in(frames)


def tracks_in(frames):
    return {one["track"] for frame in frames for one in frame["objects"] if "track" in one}


def test_everybody_who_leaves_a_room_crosses_the_line_by_its_door(assets):
    room = f"{decoded(assets / 'data/video/one-by-one-person-detection.mp4')} ! npupyramid"
    assert crossings(room, "lines: {gate: [[576, 0], [576, 432]]}")[0] == 6


@pytest.mark.parametrize("metres_a_frame", [0.6, 0.9, 1.3])
def test_a_car_that_nears_a_slow_camera_has_one_track_and_crosses_once(assets, metres_a_frame):
    source = road.approach(assets, metres_a_frame)
    assert crossings(source, "lines: {gate: [[0, 250], [640, 250]]}") == (1, {1})


def test_players_before_a_hand_held_camera_get_the_boxes_and_scores_of_a_scan(assets):
    source = f"{decoded(assets / 'data/video/basketball.mp4')} ! npupyramid"
    expected, found = play(source, EVERY_FRAME), play(source, DETECT)
    overlaps, score_errors = [], []
    for frame, ours in zip(expected, found, strict=True):
        for sure in (one for one in frame["objects"] if one["score"] >= 0.6):
            candidates = ours["objects"] or [{"box": [0, 0, 1, 1]}]
            best = max(candidates, key=lambda one, box=sure["box"]: iou(one["box"], box))
            overlaps.append(iou(best["box"], sure["box"]))
            if overlaps[-1] >= 0.5 and not best.get("predicted"):
                score_errors.append(best["score"] - sure["score"])
    assert len(overlaps) > 400 and np.mean(np.array(overlaps) >= 0.5) >= 0.97
    assert abs(np.mean(score_errors)) < 0.02
    assert len(tracks_in(found)) <= 1.1 * len(tracks_in(expected))


def test_a_doubtful_vehicle_that_is_parked_at_the_frames_edge_keeps_its_track(assets):
    street = Image.open(assets / "data/coco/images/000000000257.jpg").convert("RGB")
    random = np.random.default_rng(1)
    for number in range(40):
        contrast = 0.8 + 0.2 * np.sin(number / 6)
        noise = random.normal(0, 4, (street.height, street.width, 1))
        levels = 128 + contrast * (np.asarray(street) - 128.0) + noise
        Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(
            f"{number}.png", compress_level=0
        )
    source = "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec ! videoconvert"
    for stages in EVERY_FRAME, DETECT:
        numbers = [
            one["track"]
            for frame in play(f"{source} ! npupyramid", stages)
            for one in frame["objects"]
            if "track" in one and iou(one["box"], [520, 375, 120, 100]) > 0.5
        ]
        assert len(set(numbers)) == 1 and len(numbers) >= 36, stages


def test_a_panorama_gives_the_people_that_its_halves_give(assets):
    street = cv2.VideoCapture(str(assets / "data/video/vtest.avi")).read()[1]
    cv2.imwrite("half.png", street[72:-72])
    half = Image.open("half.png").convert("RGB")
    panorama = Image.new("RGB", (2 * half.width, half.height))
    panorama.paste(half)
    panorama.paste(ImageOps.mirror(half), (half.width, 0))
    panorama.save("panorama.png")
    in_half, in_panorama = (
        frame_of(name, f"{DETECT} select=person")["objects"]
        for name in ("half.png", "panorama.png")
    )
    sure = [one["box"] for one in in_half if one["score"] >= 0.6]
    mirrored = [[panorama.width - x - width, y, width, height] for x, y, width, height in sure]
    assert len(sure) >= 3
    for box in sure + mirrored:
        assert any(iou(box, one["box"]) >= 0.5 and one["score"] >= 0.5 for one in in_panorama)
