"""Loading models, and what is said when that fails."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from product import (
    RED,
    TINY,
    decoded,
    faces_in,
    launch,
    launch_fault,
    parse_lines,
    portrait,
    run,
    tool,
)

SOURCE = "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=NV12,width=320,height=240"


def fault_with(properties):
    return launch_fault(f"{SOURCE} ! npuinfer {properties} ! npupostproc ! fakesink")


@pytest.mark.parametrize("backend", ["onnxruntime", "opencv"])
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ((TINY / "squares.onnx").read_bytes()[:900], "net.onnx (900 bytes)"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page"),
        (b"", "empty"),
    ],
    ids=["truncated", "lfs", "html", "empty"],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(backend, contents, cause):
    Path("net.onnx").write_bytes(contents)
    shutil.copy(TINY / "squares.yaml", "net.yaml")
    assert cause in fault_with(f"model=net.onnx backend={backend}")


def test_the_wrong_decoder_names_both_shapes():
    fault = launch_fault(
        f"{SOURCE} ! npuinfer model=squares.onnx ! npupostproc decoder=yunet ! fakesink"
    )
    assert "1x1024x4" in fault and "boxes 1x2688x4" in fault


@pytest.mark.parametrize(
    ("properties", "advice"),
    [
        ("", "model=retinaface"),
        ("model=retinaface", "gst-npu models fetch"),
        ("model=lonely.onnx", "has no card"),
        ("model=squares.onnx backend=onnxrutime", "Did you mean 'onnxruntime'"),
        ("model=squares.onnx backend=outdated", "built for gst-npu 0.0.0"),
        ("model=squares.onnx device=abacus", "no device 'abacus'"),
        ("model=echo-rgb.onnx", "decoder.type is missing"),
    ],
)
def test_a_wrong_property_says_what_to_do(properties, advice):
    shutil.copy(TINY / "squares.onnx", "lonely.onnx")
    assert advice in fault_with(properties)


def test_open_dimensions_run_or_name_the_key_to_set():
    assert "Set input.width" in fault_with("model=colour-open.onnx")
    assert "at 33x32 (input.width and input.height;" in fault_with("model=even-sides.onnx")
    card = "file: colour-open.onnx\ninput: {width: 40, height: 24}\ndecoder: {type: embedding}\n"
    Path("sized.yaml").write_text(card)
    (frame,) = launch(
        f"{SOURCE} ! npuinfer model=sized.yaml ! npupostproc ! npupublish embeddings=true ! fakesink"
    )
    assert frame["embedding"] == pytest.approx([1, 0, 0], abs=0.01)


def test_a_real_detector_with_open_dimensions(assets):
    Path("wide.yaml").write_text(
        "file: yunet_n_dynamic.onnx\ninput: {format: bgr, fit: letterbox, width: 640, height: 384}\n"
        "decoder: {type: yunet}\n"
    )
    assert (
        len(faces_in(assets / "data/demo/two_people.jpg", "npuinfer model=wide.yaml ! npupostproc"))
        == 2
    )


def test_opencv_runs_onnx_without_the_assets():
    stages = "npuinfer model=squares.onnx ! npupostproc ! npuresizer ! npuinfer model=cv.yaml ! npupostproc"
    Path("cv.yaml").write_text("file: colour.onnx\nbackend: opencv\ndecoder: {type: embedding}")
    (face,) = faces_in(portrait("red.png", (RED, 40, 40, 100)), stages)
    assert face["embedding"] == pytest.approx([1, 0, 0], abs=0.02)


def test_opencv_runs_darknet(assets):
    Path("yolo.yaml").write_text(
        "file: yolo-fastest-1.1.cfg\nweights: yolo-fastest-1.1.weights\n"
        "input: {std: 255, width: 320, height: 320}\n"
    )
    zebra = assets / "data/coco/images/000000000034.jpg"
    launch(f"{decoded(zebra)} ! npuinfer model=yolo.yaml dump-dir=dump ! fakesink")
    classes = np.load("dump/yolo-000000-0-output0.npy")[:, 5:]
    labels = (assets / "models/yolo/coco_classes.txt").read_text().splitlines()
    assert labels[classes.max(axis=0).argmax()] == "zebra"


def test_every_simd_target_gives_the_same_tensor(monkeypatch):
    targets = [entry["name"] for entry in tool("doctor")["simd"] if entry["works"]]
    assert "scalar" in targets
    for target in targets:
        monkeypatch.setenv("GST_NPU_SIMD", target)
        launch(
            f"videotestsrc num-buffers=1 ! npupyramid ! npuinfer model=squares.onnx dump-dir={target} ! fakesink"
        )
    tensors = [np.load(f"{target}/squares-000000-0-input0.npy") for target in targets]
    assert tensors[0].shape == (1, 3, 256, 256) and tensors[0].max() == 255
    assert all(np.array_equal(tensor, tensors[0]) for tensor in tensors)
    monkeypatch.setenv("GST_NPU_SIMD", "mmx")
    assert "'mmx'" in fault_with("model=squares.onnx")


def test_cards_and_json_are_the_same_in_a_german_locale(tmp_path):
    run("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    german = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert run("/usr/bin/printf", "%.1f", "1", env=german).stdout == "1,0"
    Path("card.yaml").write_text(
        "file: squares.onnx\ninput: {scale: 0.75}\ndecoder: {type: retinaface, threshold: 0.5}"
    )
    picture = portrait("red.png", (RED, 41, 40, 101))
    line = f"{decoded(picture)} ! npuinfer model=card.yaml ! npupostproc ! npupublish ! fakesink"
    (there,) = parse_lines(
        run("gst-launch-1.0", "-qf", *line.replace("'", "").split(), env=german).stdout
    )
    assert there["objects"] and there["objects"] == launch(line)[0]["objects"]


def test_doctor_reports_the_back_ends():
    backends = {entry["name"]: entry for entry in tool("doctor")["backends"]}
    assert backends["onnxruntime"]["works"] and "cpu" in backends["onnxruntime"]["detail"]


@pytest.mark.parametrize(
    ("labels", "outcome"),
    [
        ("{0: r, 1: g, 2: b}", "g"),
        ("data.yaml", "g"),
        ("[background, r, g, b]", "If the first is the background"),
        ("{0: r, 2: g, 1: b}", "b"),
    ],
)
def test_labels_as_a_trainer_keeps_them(labels, outcome):
    Path("data.yaml").write_text("path: ../data\nnc: 3\nnames:\n  0: r\n  1: g\n  2: b\n")
    Path("own.yaml").write_text(
        f"file: colour.onnx\ndecoder: {{type: classification, labels: {labels}}}"
    )
    line = "videotestsrc num-buffers=1 pattern=green ! npuinfer model=own.yaml ! npupostproc ! npupublish ! fakesink"
    if len(outcome) == 1:
        assert launch(line)[0]["classes"][0]["label"] == outcome
    else:
        assert outcome in launch_fault(line)
