"""`gst-npu info --images` on real models whose cards are withheld."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import frames_of_pictures, iou, need_backend, run, tool

IMAGENET = "mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]"
CAFFE = "format: bgr, mean: [104, 117, 123]"
ULTRALYTICS = "std: 255, fit: letterbox, pad: 114"
FACES, COCO = "widerface/images", "coco/images"


def anchors(*levels):
    strides = (8, 16, 32, 64)
    return "anchors: " + str(
        [{"stride": stride, "sizes": sizes} for stride, sizes in zip(strides, levels, strict=False)]
    )


# The pictures, and the card's input and decoder as each model's publisher describes them.
MODELS = {
    "retinaface/retinaface_mnet025_640.onnx": (FACES, f"{CAFFE}, fit: letterbox", "retinaface"),
    "retinaface/mnet.25_resize.onnx": (FACES, "fit: letterbox", "retinaface"),
    "retinaface/caffe/mnet.prototxt": (
        FACES,
        "fit: letterbox, width: 640, height: 640",
        "retinaface",
    ),
    "retinaface/ncnn/mnet.25-opt.param": (
        FACES,
        "fit: letterbox, width: 640, height: 640",
        "retinaface",
    ),
    "yunet/yunet_s_640_640.onnx": (FACES, "format: bgr, fit: letterbox", "yunet"),
    "yunet/yunet_n_dynamic.onnx": (
        FACES,
        "format: bgr, fit: letterbox, width: 640, height: 640",
        "yunet",
    ),
    "scrfd/scrfd_500m_kps.onnx": (FACES, "mean: 127.5, std: 128, fit: letterbox", "scrfd"),
    "ssd/version-RFB-320.onnx": (FACES, "mean: 127, std: 128", "ssd"),
    "ssd/version-RFB-320_without_postprocessing.onnx": (
        FACES,
        "mean: 127, std: 128",
        "ssd, " + anchors([10, 16, 24], [32, 48], [64, 96], [128, 192, 256]),
    ),
    "tflite/blazeface_short_range.tflite": (
        "lfw",
        "mean: 127.5, std: 127.5, fit: letterbox",
        "blazeface, nms-threshold: 0.3",
    ),
    "yolo/darknet/yolo-fastest-1.1.cfg": (COCO, "std: 255, width: 320, height: 320", "yolov3"),
    "yolo/yolov5n_fp16.onnx": (COCO, f"{ULTRALYTICS}, width: 640, height: 640", "yolov5"),
    "yolo/yolox_nano.onnx": (COCO, "format: bgr, fit: letterbox-corner, pad: 114", "yolox"),
    "yolo/yolov8n_320_int8.onnx": (COCO, ULTRALYTICS, "yolov8"),
    "instance-segmentation/yolov8n-seg_320_int8.onnx": (COCO, ULTRALYTICS, "yolov8"),
    "yolo/yolov10n_uint8.onnx": (COCO, ULTRALYTICS, "table"),
    "yolo/yolo26_pose_256_qdq_int8.onnx": (COCO, ULTRALYTICS, "yolov8, units: fractions"),
    "yolo/yolo26n-obb_int8.tflite": ("aerial", ULTRALYTICS, "table, units: fractions"),
    "nanodet/nanodet_m_320.onnx": (
        COCO,
        "format: bgr, mean: [103.53, 116.28, 123.675], std: [57.375, 57.12, 58.395]",
        "nanodet",
    ),
    "tflite/coco_ssd_mobilenet_v1_quant.tflite": (COCO, "", "ssd, corners: yxyx"),
    "plates/hyperlpr3_y5fu_320x_sim.onnx": (
        "plates/eu",
        "std: 255, fit: letterbox",
        "yolov5, keypoints: [4, 2]",
    ),
    "plates/mnet_plate.onnx": (
        "plates/eu",
        f"{CAFFE}, fit: letterbox",
        "retinaface, " + anchors([24, 48], [96, 192], [384, 768]),
    ),
    "plates/lprnet_fixed.onnx": (
        "plates/cn",
        "format: bgr, mean: 127.5, std: 128",
        "ctc, labels: lprnet_chars.txt",
    ),
    "pose/ultralight_simplepose.onnx": (COCO, f"{IMAGENET}, fit: enclose", "heatmaps"),
    "tflite/movenet_single_pose_lightning_ptq.tflite": (COCO, "fit: letterbox", "movenet"),
    "classification/mobilenet_v2_int8.onnx": ("imagenet", IMAGENET, "classification"),
    "classification/ncnn/squeezenet_v1.1.param": (
        "imagenet",
        f"{CAFFE}, width: 227, height: 227",
        "classification",
    ),
    "tflite/mobilenet_v1_0.25_128_quant.tflite": ("imagenet", "", "classification"),
    "tflite/deeplabv3_mnv2_dm05_pascal_quant.tflite": ("voc/JPEGImages", "", "segmentation"),
    "segmentation/selfie_segmentation.onnx": ("lfw", "std: 255", "segmentation"),
}
IN_CI = ("version-RFB-320_", "blazeface", "lprnet", "mnet_plate", "mobilenet_v1_0.25")
WEIGHTS = {".prototxt": ".caffemodel", ".cfg": ".weights", ".param": ".bin"}
BACKENDS = {".param": "ncnn", ".tflite": "litert"}


def agreements(own, other):
    """For each sure result of one frame, whether the other frame has it too."""
    for one in own["objects"]:
        if one["score"] >= 0.6:
            yield any(
                iou(one["box"], box["box"]) >= 0.8 and one.get("class") == box.get("class")
                for box in other["objects"]
            )
    if "classes" in own and own["classes"][0]["score"] >= 0.5:
        yield own["classes"][0]["index"] == other["classes"][0]["index"]
    for value in own.get("attributes", {}).values():
        (found,) = other["attributes"].values()
        if "text" in value:
            yield value["text"] == found["text"]
        elif "areas" in value:
            shares = {area["index"]: area["score"] for area in found["areas"]}
            for area in value["areas"]:
                yield abs(area["score"] - shares.get(area["index"], 0)) < 0.03
        else:
            for point, again in zip(value, found, strict=True):
                if point[2] >= 0.5:
                    yield np.hypot(*np.subtract(point, again)[:2]) < 0.02 * own["width"]


@pytest.mark.parametrize(
    "name",
    [
        name if any(part in name for part in IN_CI) else pytest.param(name, marks=pytest.mark.slow)
        for name in MODELS
    ],
)
def test_the_card_that_the_pictures_support_gives_the_publishers_results(assets, name):
    folder, input_keys, decoder_keys = MODELS[name]
    model, folder = assets / "models" / name, assets / "data" / folder
    need_backend(BACKENDS.get(model.suffix, "onnxruntime"))
    # The search takes fewer pictures for a model that seems slow, as one does whose threads wait for
    # each other on a busy machine. These models are quick on one core.
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    prefix = one_core if any(part in name for part in IN_CI) else []
    run(*prefix, "gst-npu", "info", model, "--images", folder, "-o", "found.yaml")
    weights = (
        f"weights: {model.with_suffix(WEIGHTS[model.suffix])}" if model.suffix in WEIGHTS else ""
    )
    Path("right.yaml").write_text(
        f"file: {model}\n{weights}\ninput: {{{input_keys}}}\ndecoder: {{type: {decoder_keys}}}\n"
    )
    pictures = sorted(path for path in folder.rglob("*") if path.suffix in (".jpg", ".JPEG"))[:64]
    right, found = (
        frames_of_pictures(pictures, f"npuinfer model={card} timeout=0 ! npupostproc")
        for card in ("right.yaml", "found.yaml")
    )
    same = [agrees for pair in zip(right, found, strict=True) for agrees in agreements(*pair)]
    assert np.mean(same) >= 0.9, Path("found.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "folder", "cause"),
    [
        ("ssd/face_mask_detection.prototxt", FACES, "anchors of its own"),
        ("antispoof/MiniFASNetV2_2.7_80x80.onnx", "lfw", "no card fits"),
        ("quality/face-quality-assessment.onnx", "lfw", "no card fits"),
        ("attributes/ssrnet_age.onnx", "lfw", "cannot confirm a card for regression"),
        ("ssd/version-RFB-320.onnx", "aerial", "no card fits"),
    ],
)
def test_no_card_is_guessed_where_the_pictures_support_none(assets, name, folder, cause):
    arguments = ["--images", assets / "data" / folder, "-o", "card.yaml"]
    assert cause in tool("info", assets / "models" / name, *arguments, status=1)["error"]
    assert not Path("card.yaml").exists()


def test_it_says_what_it_tried_and_draws_the_result(assets):
    shutil.copy(assets / "models/ssd/version-RFB-320.onnx", "my model.onnx")
    Path("names.txt").write_text("0 face\n")
    pictures = ["--images", assets / "data/lfw", "--count", 12]
    result = tool("info", "my model.onnx", *pictures, "--draw", "look.png", "-o", "my model.yaml")
    assert result["confidence"] == "sure"
    assert len({card["input"] for card in result["tried"]}) >= 10
    assert "  labels: names.txt\n" in result["proposed_card"]
    assert Image.open("look.png").size == (1920, 960)
    (frame,) = frames_of_pictures(
        [assets / "data/demo/two_people.jpg"], "npuinfer model='my model.onnx' ! npupostproc"
    )
    assert [face["label"] for face in frame["objects"]] == ["face", "face"]
