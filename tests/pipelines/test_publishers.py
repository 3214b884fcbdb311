"""The decoders against their publishers' own post-processing, on the tensors of real models."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import constant_model
from PIL import Image
from product import ROOT, frame_of, iou, need_backend, tool

pytestmark = pytest.mark.slow
PEERS = ROOT / ".deps/decoder-peers"
ULTRALYTICS = "input: {std: 255, fit: letterbox, pad: 114}"


@pytest.fixture(autouse=True)
def peers(monkeypatch, tmp_path):
    if not PEERS.is_dir():
        pytest.skip("needs `scripts/runtimes decoder-peers`")
    monkeypatch.syspath_prepend(PEERS)
    # Ultralytics would otherwise look for a network, to report its use.
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))


def results_and_outputs(picture, size, card, properties=""):
    """The picture is given the input's size, so that both have the same coordinates."""
    Image.open(picture).convert("RGB").resize(size).save("input.png")
    Path("own.yaml").write_text(card)
    stages = f"npuinfer model=own.yaml timeout=0 dump-dir=dump {properties} ! npupostproc"
    frame = frame_of("input.png", stages)
    return frame, [np.load(file) for file in sorted(Path("dump").glob("*output*.npy"))]


def assert_same_boxes(objects, corners, scores, size):
    corners = np.clip(corners, 0, size * 2)
    assert len(objects) == len(corners) > 0
    assert np.allclose([one["score"] for one in objects], scores, atol=1e-3)
    expected = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    assert np.allclose([one["box"] for one in objects], expected, atol=0.02)


def ultralytics_objects(table, **options):
    import torch
    from ultralytics.utils.nms import non_max_suppression

    return non_max_suppression(torch.tensor(table), 0.25, 0.4, max_time_img=60, **options)[
        0
    ].numpy()


def test_a_table_of_objects_agrees_with_ultralytics(assets):
    card = f"file: yolov10n_uint8.onnx\n{ULTRALYTICS}\ndecoder: {{type: table}}"
    frame, (table,) = results_and_outputs(
        assets / "data/coco/images/000000000009.jpg", (640, 640), card
    )
    rows = ultralytics_objects(table)
    assert_same_boxes(frame["objects"], rows[:, :4], rows[:, 4], (640, 640))
    assert [one["class"] for one in frame["objects"]] == list(rows[:, 5])


def test_a_pose_agrees_with_ultralytics(assets):
    card = f"file: yolo26_pose_256_qdq_int8.onnx\n{ULTRALYTICS}\ndecoder: {{type: yolov8, units: fractions}}"
    frame, (table,) = results_and_outputs(assets / "data/demo/two_people.jpg", (256, 256), card)
    table[0, [*range(4), *range(5, 56, 3), *range(6, 56, 3)]] *= 256
    # Quantised scores tie, and then we keep the first anchor.
    table[0, 4] -= np.arange(1344) * 2e-7
    rows = ultralytics_objects(table, nc=1)
    assert_same_boxes(frame["objects"], rows[:, :4], rows[:, 4], (256, 256))
    for person, points in zip(frame["objects"], rows[:, 6:].reshape(-1, 17, 3), strict=True):
        assert np.allclose(person["landmarks"], points[:, :2], atol=0.01)
        assert np.allclose(person["landmark_scores"], points[:, 2], atol=1e-3)


def assert_same_turned_boxes(objects, boxes):
    from ultralytics.utils.ops import xywhr2xyxyxyxy

    assert len(objects) == len(boxes) > 100
    for ours, corners in zip(objects, xywhr2xyxyxyxy(boxes), strict=True):
        assert np.allclose(ours["corners"], corners[[2, 1, 0, 3]], atol=0.02)


def test_turned_boxes_and_their_suppression_agree_with_ultralytics(assets):
    need_backend("litert")
    card = (
        f"file: yolo26n-obb_int8.tflite\n{ULTRALYTICS}\ndecoder: {{type: table, units: fractions}}"
    )
    picture, size = assets / "data/aerial/boats.jpg", (1024, 1024)
    frame, (table,) = results_and_outputs(picture, size, card, "backend=litert")
    table[0, :, :4] *= 1024
    assert_same_turned_boxes(
        frame["objects"], ultralytics_objects(table, end2end=True)[:, [0, 1, 2, 3, 6]]
    )

    # No model at hand needs suppression, so each of those boxes becomes five anchors around it.
    random = np.random.default_rng(0)
    rows = np.repeat(table[0], 5, 0) + random.normal(0, [4, 4, 1, 1, 0.01, 0, 0.15], (1500, 7))
    raw = np.zeros((1, 4 + 15 + 1, 21504), np.float32)
    raw[0, [0, 1, 2, 3, 19], :1500] = rows[:, [0, 1, 2, 3, 6]].T
    raw[0, 4 + rows[:, 5].astype(int), np.arange(1500)] = rows[:, 4]
    constant_model("raw.onnx", [raw], size, {"task": "obb"})
    frame, _ = results_and_outputs(picture, size, "file: raw.onnx\ndecoder: {type: yolov8}")
    assert_same_turned_boxes(
        frame["objects"], ultralytics_objects(raw, nc=15, rotated=True)[:, [0, 1, 2, 3, 6]]
    )


@pytest.mark.parametrize(("file", "selection"), [("short_range", 0), ("full_range_sparse", 1)])
def test_blazeface_agrees_with_mediapipe(assets, file, selection):
    """MediaPipe runs the model itself, on the pixels that it got here."""
    from mediapipe.python.solutions.face_detection import FaceDetection

    model = PEERS / f"mediapipe/modules/face_detection/face_detection_{file}.tflite"
    card = f"file: {model}\ninput: {{mean: 127.5, std: 127.5}}\ndecoder: {{type: blazeface, nms-threshold: 0.3}}"
    side = (128, 192)[selection]
    frame, _ = results_and_outputs(assets / "data/demo/two_people.jpg", (side, side), card)
    (tensor,) = np.load(next(Path("dump").glob("*input0.npy")))
    with FaceDetection(model_selection=selection) as detector:
        faces = detector.process(np.uint8(np.round(tensor * 127.5 + 127.5))).detections
    assert len(faces) == len(frame["objects"]) == 2
    for face in faces:
        box = face.location_data.relative_bounding_box
        box = np.multiply([box.xmin, box.ymin, box.width, box.height], side)
        ours = max(frame["objects"], key=lambda one, box=box: iou(one["box"], box))
        assert np.allclose(ours["box"], box, atol=0.05)
        assert ours["score"] == pytest.approx(face.score[0], abs=0.002)
        points = [
            (point.x * side, point.y * side) for point in face.location_data.relative_keypoints
        ]
        assert np.allclose(ours["landmarks"], points, atol=0.05)


@pytest.mark.parametrize("name", ["scenetext01", "scenetext02", "scenetext05"])
def test_lines_of_text_agree_with_paddleocrs_post_processing(text_models, name):
    """Its corners are whole pixels, and count from a pixel's centre."""
    from rapidocr_onnxruntime.ch_ppocr_det.utils import DBPostProcess

    card = (ROOT / "pipelines/cards/text-detector.yaml").read_text()
    frame, (text,) = results_and_outputs(text_models / f"data/text/{name}.jpg", (960, 704), card)
    boxes, scores = DBPostProcess(0.3, 0.5, unclip_ratio=1.6)(text, (704, 960))
    assert len(frame["objects"]) == len(boxes) > 1
    for corners, score in zip(boxes, scores, strict=True):
        ours = min(frame["objects"], key=lambda one, at=corners: np.abs(one["corners"] - at).sum())
        assert np.abs(ours["corners"] - (corners + 0.5)).max() <= 2.5
        assert ours["score"] == pytest.approx(score, abs=0.1)


def test_a_reading_agrees_with_paddleocrs_post_processing(text_models):
    from rapidocr_onnxruntime.ch_ppocr_rec.utils import CTCLabelDecode

    (characters,) = onnx.load(tool("info", "text-reader")["file"]).metadata_props
    decode = CTCLabelDecode(characters.value.splitlines())
    frame = frame_of(
        text_models / "data/text/scenetext02.jpg",
        "npuinfer model=text-detector ! npupostproc ! npuresizer"
        " ! npuinfer model=text-reader dump-dir=dump ! npupostproc",
    )
    theirs = [decode(np.load(file))[0] for file in sorted(Path("dump").glob("*output0.npy"))]
    ours = [line["attributes"]["text-reader"] for line in frame["objects"]]
    assert [one["text"] for one in ours] == [text.strip() for text, *_ in theirs] and len(ours) == 4
    assert np.allclose([one["score"] for one in ours], [one[1] for one in theirs], atol=1e-3)


def test_detr_agrees_with_transformers_and_its_card_is_found(assets):
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor
    from transformers.models.detr.modeling_detr import DetrObjectDetectionOutput

    model = DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50", use_pretrained_backbone=False
    )

    class Heads(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, pixels):
            outputs = self.model(pixels)
            return outputs.logits, outputs.pred_boxes

    size = (480, 384)
    torch.onnx.export(Heads().eval(), torch.zeros(1, 3, *size[::-1]), "detr.onnx", opset_version=14)
    card = tool("info", "detr.onnx", "--images", assets / "data/coco/images")["proposed_card"]
    assert "type: detr" in card and "std: [58.395" in card
    frame, outputs = results_and_outputs(assets / "data/coco/images/000000000009.jpg", size, card)
    logits, boxes = map(torch.tensor, outputs)
    (theirs,) = DetrImageProcessor().post_process_object_detection(
        DetrObjectDetectionOutput(logits=logits, pred_boxes=boxes), 0.5, [size[::-1]]
    )
    order = theirs["scores"].argsort(descending=True)
    assert_same_boxes(
        frame["objects"], theirs["boxes"][order].numpy(), theirs["scores"][order], size
    )
    assert [one["class"] for one in frame["objects"]] == theirs["labels"][order].tolist()
