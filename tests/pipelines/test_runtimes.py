"""The runtimes that run here for real."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from product import (
    GREEN,
    TINY,
    assert_finds_the_reference_faces,
    faces_in,
    launch,
    launch_fault,
    need_backend,
    portrait,
    recognise,
    run,
    tool,
)

CARD = "decoder: {type: embedding}\n"


def colour_for_ncnn(int8=False):
    """A 1x1 convolution that passes the picture on, then its mean. The first layer works in place."""
    Path("colour.param").write_text(
        "7767517\n4 4\nInput in 0 1 data 0=30 1=30 2=3\nBinaryOp half 1 1 data halved 0=2 1=1 2=0.5\n"
        f"Convolution same 1 1 halved passed 0=3 1=1 6=9 8={int(int8)}\nPooling mean 1 1 passed colour 0=1 4=1\n"
    )
    # An int8 layer has its weights' scales after them, and then its input's.
    as_int8 = struct.pack("<I", 0x000D4B38) + (127 * np.eye(3, dtype="i1")).tobytes() + bytes(3)
    as_float = bytes(4) + np.eye(3, dtype="<f4").tobytes()
    Path("colour.bin").write_bytes(
        as_int8 + struct.pack("<4f", 127, 127, 127, 0.99) if int8 else as_float
    )
    Path("colour.yaml").write_text(CARD)
    return "colour.param"


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("model", ["squares.onnx", "colour-fixed-batch.onnx", "echo-planes.onnx"])
def test_onnx_runtimes_conform(backend, model):
    need_backend(backend)
    assert tool("doctor", "--model", model, "--backend", backend)["conforms"]


@pytest.mark.parametrize("backend", ["onnxruntime", "opencv", "openvino", "ncnn"])
def test_real_models_conform(assets, backend):
    need_backend(backend)
    assert tool("doctor", "--model", "mobilefacenet", "--backend", backend)["conforms"]


def test_openvino_finds_the_right_faces(assets):
    need_backend("openvino")
    stages = recognise("retinaface backend=openvino", "mobilefacenet backend=openvino device=cpu")
    assert_finds_the_reference_faces(assets, stages, 0.97, 0.985)
    assert "no device 'NPU' here" in launch_fault(
        "videotestsrc ! npuinfer model=retinaface backend=openvino device=NPU ! fakesink"
    )


def test_ncnn_finds_the_right_faces_and_tells_them_apart(assets):
    need_backend("ncnn")
    stages = recognise("retinaface backend=ncnn", "mobilefacenet backend=ncnn")
    assert_finds_the_reference_faces(assets, stages, 0.8, None)
    result = tool(
        "eval", "lfw", assets / "data/lfw", "--backend", "ncnn", "--pairs", few_pairs(assets)
    )
    assert result["accuracy"] >= 0.98


def few_pairs(assets):
    lines = (assets / "data/lfw/pairs.txt").read_text().splitlines()[1:]
    chosen = [line for start in range(0, 1200, 300) for line in lines[start : start + 15]]
    Path("pairs.txt").write_text("\n".join(["2 15", *chosen]))
    return "pairs.txt"


def test_ncnn_refuses_an_input_that_its_weights_do_not_fit(assets):
    need_backend("ncnn")
    for keys in ("width: 224, height: 224", "width: 112, height: 112, format: gray"):
        Path("net.yaml").write_text(f"file: mobilefacenet.param\ninput: {{{keys}}}")
        assert "but has weights for" in launch_fault(
            "videotestsrc ! npuinfer model=net.yaml ! fakesink"
        )


def through_window(window, width, height, name="data", outputs="out"):
    """A launch line for an ncnn graph of a 1x1 convolution, and then `window`."""
    need_backend("ncnn")
    kind, values = window.split(" ", 1)
    Path("net.param").write_text(
        "7767517\n3 3\nInput in 0 1 data\nConvolution mix 1 1 data mixed 0=3 1=1 6=9\n"
        f"{kind} window 1 1 mixed out {values}\n"
    )
    Path("net.bin").write_bytes(bytes(40 if kind == "Pooling" else 80))
    Path("net.yaml").write_text(
        f"input: {{name: {name}, width: {width}, height: {height}}}\n"
        f"decoder: {{outputs: [{outputs}]}}"
    )
    return "videotestsrc num-buffers=1 ! npuinfer model=net.param ! fakesink"


@pytest.mark.parametrize(
    ("window", "width", "height"),
    [
        ("Convolution 0=1 1=3 11=1 2=4 4=1 14=0 6=9", 7, 1),
        ("Convolution 0=1 1=1 11=3 12=4 4=0 14=1 15=0 16=2 6=9", 1, 6),
        ("Convolution 0=1 1=3 11=1 4=-233 6=9", 1, 1),
        ("ConvolutionDepthWise 0=3 1=1 11=3 3=2 7=3 6=9", 1, 3),
        ("Pooling 1=7 11=5 2=2 5=1", 7, 5),
        ("Pooling 1=9 11=7 2=2 12=3", 8, 5),
        ("Pooling 1=9 3=1 14=2 13=3 15=0 5=1", 6, 6),
        ("Pooling 1=7 5=2", 1, 1),
        ("Pooling 1=7 4=1", 1, 1),
        ("Pooling 1=7 7=1 8=1", 1, 1),
    ],
)
def test_ncnn_takes_the_least_input_that_a_window_fits_and_no_less(window, width, height):
    launch(through_window(window, width, height))
    for less in [(width - 1, height), (width, height - 1)]:
        if min(less) > 0:
            assert f"needs at least {width}x{height}" in launch_fault(through_window(window, *less))


def test_ncnn_asks_nothing_of_layers_that_do_not_run():
    launch(through_window("Pooling 1=7", 2, 2, outputs="mixed"))
    launch(through_window("Pooling 1=7", 8, 8, name="mixed"))


@pytest.mark.parametrize("int8", [False, True])
def test_ncnn_runs_float_and_int8(int8):
    need_backend("ncnn")
    assert tool("doctor", "--model", colour_for_ncnn(int8))["conforms"]
    (face,) = faces_in(
        portrait("a.png", (GREEN, 40, 40, 100)), recognise("squares.onnx", "colour.param")
    )
    assert face["embedding"] == pytest.approx([0, 1, 0], abs=0.05)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        (
            "colour.yaml",
            lambda _: b"decoder: {outputs: [prob]}",
            "no such blob. Inputs: data. Outputs: colour.",
        ),
        ("colour.yaml", lambda _: b"input: {name: dta}", "input.name is 'dta'"),
        ("colour.bin", lambda data: data[:20], "it has 20 bytes, and the graph takes 40"),
        ("colour.param", lambda data: data[: data.index(b"Pooling")], "promises 4 layers"),
        ("colour.param", lambda data: data.replace(b"Pooling", b"Pool9"), "of type Pool9"),
        ("colour.param", lambda data: data[3:], "7767517"),
        (
            "colour.param",
            lambda data: data.replace(b"1 data halved", b"1 dta halved"),
            "mean 'data'",
        ),
        ("colour.param", lambda data: data.replace(b"6=9", b"6=2"), "same has 2 weights"),
    ],
)
def test_ncnn_names_what_is_wrong(file, change, cause):
    need_backend("ncnn")
    colour_for_ncnn()
    Path(file).write_bytes(change(Path(file).read_bytes()))
    assert cause in launch_fault("videotestsrc ! npuinfer model=colour.param ! fakesink")


FROM_MEMORY = """
import ctypes, os, pathlib, sys, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
provide = ctypes.CDLL(os.environ["BUILD"] + "/gst-libs/gst/npu/libgstnpu-1.0.so").gst_npu_provide_file
files = {name: pathlib.Path(name).read_bytes() for name in sys.argv[1:]}
for name, data in files.items():
    provide(name.encode(), data, ctypes.c_size_t(len(data)))
    os.remove(name)
pipeline = Gst.parse_launch(
    f"videotestsrc num-buffers=1 pattern=blue ! npuinfer model={sys.argv[1]} ! npupostproc"
    " ! npupublish embeddings=true ! fakesink"
)
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
"""


@pytest.mark.parametrize("backend", ["ncnn", "onnxruntime", "horizon"])
def test_a_model_and_its_card_load_from_memory(backend):
    need_backend(backend)
    Path("own.onnx").write_bytes((TINY / "colour.onnx").read_bytes())
    Path("own.bin").write_text(
        json.dumps([{"card": str(TINY / "colour.onnx"), "input": "rgb", "ranges": 255}])
    )
    Path("own.yaml").write_text(CARD)
    files = {
        "ncnn": [colour_for_ncnn(), "colour.bin", "colour.yaml"],
        "onnxruntime": ["own.onnx", "own.yaml"],
        "horizon": ["own.bin", "own.yaml"],
    }[backend]
    frame = json.loads(run(sys.executable, "-c", FROM_MEMORY, *files).stdout)
    assert frame["embedding"] == pytest.approx([0, 0, 1], abs=0.02)


@pytest.mark.parametrize(
    ("backend", "good", "bad", "cause"),
    [
        (
            "onnxruntime",
            "session.disable_prepacking=1",
            "session.load_model_format=ORT",
            "ORT model",
        ),
        ("onnxruntime", "session.disable_prepacking=1", "arena=1", "no option 'arena'"),
        ("openvino", "PERFORMANCE_HINT=LATENCY", "PERFORMANCE_HINT=HASTE", "HASTE"),
        ("opencv", "", "fast=1", "It takes none"),
    ],
)
def test_options_reach_the_runtime(backend, good, bad, cause):
    need_backend(backend)
    line = f"videotestsrc num-buffers=1 ! npuinfer model=colour.onnx backend={backend} options={{}} ! npupostproc ! npupublish ! fakesink"
    assert launch(line.format(good or ","))[0]["inferred"]
    assert cause in launch_fault(line.format(bad))
