"""Qualcomm's QNN, as a plug-in provider of ONNX Runtime. On a PC it emulates the HTP."""

# mypy: disable-error-code="import-not-found"
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import numpy
from driver import Compiled, Json, Refusal, Simulator, placement, progress, tensor

# The HTP that is emulated, unless the options name another: the Snapdragon 8 Gen 3's.
EMULATED = {"backend_type": "htp", "soc_model": "57", "htp_arch": "75"}


def version() -> str:
    import onnxruntime_qnn  # noqa: F401

    return "onnxruntime-qnn " + importlib.metadata.version("onnxruntime-qnn")


def open_session(path: str, options: dict[str, str], compiled_path: str = "") -> Any:
    import onnxruntime
    import onnxruntime_qnn

    name = onnxruntime_qnn.get_ep_name()
    onnxruntime.register_execution_provider_library(name, onnxruntime_qnn.get_library_path())
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == name]
    settings = onnxruntime.SessionOptions()
    settings.add_provider_for_devices(devices, EMULATED | options)
    if compiled_path:
        settings.add_session_config_entry("ep.context_enable", "1")
        settings.add_session_config_entry("ep.context_file_path", compiled_path)
    return onnxruntime.InferenceSession(path, settings, enable_fallback=False)


def check(chip: str) -> list[Json]:
    """The compiled graph has one node for each part on the HTP, and the rest are on the CPU."""
    import onnx

    open_session("model.onnx", {}, "compiled.onnx")
    if not Path("compiled.onnx").exists():
        raise Refusal("no part of the model runs on the HTP")
    left = {node.name for node in onnx.load("compiled.onnx").graph.node}
    return [
        placement(node.name, node.op_type, node.name not in left)
        for node in onnx.load("model.onnx").graph.node
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear")
    ]


def compile_folder(chip: str, stem: str) -> Compiled:
    import onnx
    from onnxruntime import quantization
    from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

    source = f"{stem}-npu.onnx"
    model = onnx.load(source)
    name = model.graph.input[0].name
    # A scale for each channel needs opset 13.
    if next(opset.version for opset in model.opset_import if not opset.domain) < 13:
        model.ir_version = max(model.ir_version, 7)
        onnx.save(onnx.version_converter.convert_version(model, 13), source)
    given = json.loads(Path("settings.json").read_text())
    mean, scale = (numpy.float32(given[key]).reshape(-1, 1, 1) for key in ("mean", "scale"))

    class Samples:
        paths = iter(sorted(Path("calibration").iterdir()))

        def get_next(self) -> Json | None:
            path = next(self.paths, None)
            return {name: (numpy.load(path) - mean) * scale} if path else None

    progress("Calibrating")
    kinds = quantization.QuantType
    settings = get_qnn_qdq_config(
        source,
        Samples(),
        activation_type=kinds.QUInt16 if given["bits"] == 16 else kinds.QUInt8,
        weight_type=kinds.QInt8,
        per_channel=True,
    )
    quantization.quantize(source, "model.onnx", settings)
    progress("Compiling")
    card = {"device": "qnn", "options": {"backend_type": "htp"}}
    return Compiled(Path("model.onnx"), check(chip), card=card)


def load(options: dict[str, str]) -> Simulator:
    session = open_session("model", {key: options[key] for key in options if key != "library"})
    port = session.get_inputs()[0]
    kind = port.type.removeprefix("tensor(").removesuffix(")")
    return Simulator(
        tensor(port.name, "float32" if kind == "float" else kind, port.shape),
        lambda array: session.run(None, {port.name: array}),
        [{"name": output.name} for output in session.get_outputs()],
    )
