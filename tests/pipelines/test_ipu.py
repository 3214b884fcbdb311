"""The pyramid and the resizer on real photographs."""

from pathlib import Path

import numpy as np
import pytest
from product import RED, decoded, faces_in, iou, launch, launch_fault, portrait


def read_nv12(path, width, height):
    stride = (width + 3) // 4 * 4
    rows = np.fromfile(path, np.uint8).reshape(-1, stride)[:, :width].astype(float)
    return rows[:height, :, None], rows[height:].reshape(height // 2, width // 2, 2)


def bilinear(plane, step, shape):
    for axis in (0, 1):
        at = np.clip((np.arange(shape[axis]) + 0.5) * step - 0.5, 0, plane.shape[axis] - 1)
        weight = (at % 1).reshape([-1 if i == axis else 1 for i in range(3)])
        before, after = (plane.take(f(at).astype(int), axis) for f in (np.floor, np.ceil))
        plane = before + (after - before) * weight
    return plane


@pytest.mark.parametrize(
    ("layer", "step"), [(1, 76 / 64), (2, 90 / 64), (3, 107 / 64), (4, 2), (24, 50 / 64)]
)
def test_layers_of_a_photograph_are_within_one_level_of_exact_bilinear(assets, layer, step):
    launch(
        f"{decoded(assets / 'data/crowd/retinaface_test.jpg')} ! npupyramid name=p"
        f" ! filesink location=0.nv12 p.layer_{layer} ! queue ! filesink location=n.nv12 async=false"
    )
    size = [int((side - 1) / step + 1) // 2 * 2 for side in (1024, 624)]
    for source, made in zip(
        read_nv12("0.nv12", 1024, 624), read_nv12("n.nv12", *size), strict=True
    ):
        assert np.abs(made - np.round(bilinear(source, step, made.shape))).max() <= 1


def test_tiles_raise_recall_on_wider_face(assets, record_property):
    truth = {}
    for line in (assets / "data/widerface/labels.txt").read_text().splitlines():
        if line.startswith("#"):
            boxes = truth[Path(line.split()[1]).name] = []
        else:
            x1, y1, x2, y2 = map(float, line.split()[:4])
            boxes.append([x1, y1, x2 - x1, y2 - y1])

    def score(resizer):
        hits = detections = 0
        for name, boxes in truth.items():
            stages = f"npupyramid ! {resizer} npuinfer model=retinaface ! npupostproc"
            unmatched = list(boxes)
            for face in faces_in(assets / "data/widerface/images" / name, stages):
                detections += 1
                best = max(
                    unmatched, key=lambda box, face=face: iou(box, face["box"]), default=None
                )
                if best and iou(best, face["box"]) >= 0.5:
                    hits += 1
                    unmatched.remove(best)
        return hits / sum(map(len, truth.values())), hits / detections

    whole, tiled = score(""), score("npuresizer tiles=3x3 !")
    record_property("recall and precision", (whole, tiled))
    assert tiled[0] > whole[0] + 0.1
    assert tiled[1] > 0.85


@pytest.mark.parametrize(
    ("model", "expected"),
    [("half", [[1, 0, 0]]), ("yuv", [[76 - 128, 85 - 128, 127]]), ("planes", [[81], [90, 240]])],
)
def test_other_input_types_reach_the_runtime(model, expected):
    picture = portrait("red.png", (RED, 0, 0, 320))
    launch(f"{decoded(picture)} ! npuinfer model=echo-{model}.onnx dump-dir=. ! fakesink")
    for index, pixel in enumerate(expected):
        output = np.load(f"echo-{model}-000000-0-output{index}.npy")
        assert output[0, 9, 9] == pytest.approx(pixel, abs=0.02 if model == "half" else 1.01)


def test_a_vendors_file_sets_the_layers_and_insists_on_its_frame_size(assets):
    config = f"npupyramid name=p limits=x3 config={assets}/vendor/configs/x3_hb_vio_1080_fb.json"
    source = "videotestsrc num-buffers=1"
    assert "Set scale=1920x1080" in launch_fault(f"{source} ! {config} ! fakesink")
    (frame,) = launch(
        f"{source} ! {config} scale=1920x1080 ! fakesink p.layer_5 ! queue ! npupublish ! fakesink async=false"
    )
    assert (frame["width"], frame["height"]) == (800, 480)
