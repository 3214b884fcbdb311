"""Rockchip's RKNN-Toolkit2.

Its simulator cannot load an .rknn file, and runs only a graph that was built in the same process.
So a model is built in the toolkit's two steps. The first step's files are kept as a zip archive,
from which the simulator repeats the second step.
"""

import contextlib
import importlib.metadata
import io
import json
import os
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
from driver import Compiled, Json, Refusal, Simulator, placement, progress, tensor

STEP_FILES = ["graph.model", "graph.data", "graph.quantization.cfg"]
SIMULATION_VERSION = 1


def version() -> str:
    from rknn.api import RKNN  # noqa: F401

    return "rknn-toolkit2 " + importlib.metadata.version("rknn-toolkit2")


@contextlib.contextmanager
def printed_lines() -> Iterator[list[str]]:
    """Collects what the toolkit's native code prints, and copies it to the log. Refuses with the
    toolkit's own error lines if the block fails, or if its registers cannot hold a layer, which it
    only prints."""
    lines: list[str] = []
    saved = os.dup(2)
    failure = None
    with open("printed.txt", "w+", errors="replace") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        except Exception as error:
            failure = error
        finally:
            sys.stderr.flush()
            os.dup2(saved, 1)
            os.dup2(saved, 2)
            os.close(saved)
        file.seek(0)
        lines += re.sub(r"\x1b\[[\d;]*m", "", file.read()).splitlines()
    print("\n".join(lines))
    errors = [re.sub(r"^E (RKNN: \[.*?\] )?", "", line) for line in lines if line.startswith("E ")]
    if failure:
        errors.append(str(failure).strip().splitlines()[-1])
    if failure or any("REGTASK" in error for error in errors):
        raise Refusal("\n".join([e for e in dict.fromkeys(errors) if "Traceback" not in e][:4]))


def toolkit(verbose: bool = False) -> Any:
    from rknn.api import RKNN

    return RKNN(verbose=verbose)


def require(status: int) -> None:
    if status != 0:
        raise Refusal(f"the toolkit has returned the status {status}")


def layers_in(lines: list[str]) -> tuple[list[Json], int]:
    """The rows of the compiler's table of layers, and the sum of their estimated cycles."""
    row = re.compile(r"\] \d+ +(\w+) +\w+ +(NPU|CPU|GPU) .* \d+/\d+/(\d+) +\d+ +\w+:(\S*)")
    rows = [found.groups() for line in lines if (found := row.search(line))]
    nodes = [
        placement(name, kind, unit == "NPU")
        for kind, unit, _, name in rows
        if kind not in ("InputOperator", "OutputOperator")
    ]
    return nodes, sum(int(cycles) for _, _, cycles, _ in rows)


def check(chip: str) -> list[Json]:
    import onnx

    shape = [side.dim_value for side in onnx.load("model.onnx").graph.input[0].type.tensor_type.shape.dim]
    numpy.save("sample.npy", numpy.random.default_rng(0).random(shape, "float32"))
    Path("samples.txt").write_text("sample.npy\n")
    with printed_lines() as lines:
        rknn = toolkit(verbose=True)
        rknn.config(target_platform=chip)
        require(rknn.load_onnx("model.onnx"))
        require(rknn.build(dataset="samples.txt"))
    return layers_in(lines)[0]


def describe(lines: list[str]) -> Json:
    """The input's shape, and each output's name, quantisation and shapes."""
    import onnx
    import yaml

    graph = onnx.load("graph.onnx").graph
    _, channels, height, width = (s.dim_value for s in graph.input[0].type.tensor_type.shape.dim)
    ranges = yaml.safe_load(Path(STEP_FILES[2]).read_text())["quantize_parameters"]
    row = re.compile(r"OutputOperator +(\S+) +(\w+) +(\w+) +\([\d,]+\) +\(([\d,]+)\)")
    native = {found[1]: found for line in lines if (found := row.search(line))}
    outputs = []
    for output in graph.output:
        known = next(ranges[key] for key in (output.name + "_int8", output.name + "_int16", output.name) if key in ranges)
        outputs.append(
            {
                "name": output.name,
                "type": known["dtype"],
                "scales": known["scale"],
                "zero_points": known["zero_point"],
                "shape": [side.dim_value for side in output.type.tensor_type.shape.dim],
                "stored_shape": json.loads(f"[{native[output.name][4]}]"),
            }
        )
    picture = tensor(graph.input[0].name, "uint8", [1, height, width, channels])
    return {"version": SIMULATION_VERSION, "input": picture, "outputs": outputs}


def compile_folder(chip: str, stem: str) -> Compiled:
    import yaml

    settings = yaml.safe_load(Path("rknn_convert.yml").read_text())["models"]
    Path(settings["model_file_path"]).rename("graph.onnx")
    progress("Calibrating")
    with printed_lines():
        rknn = toolkit()
        rknn.config(target_platform=chip, **settings["configs"])
        require(rknn.load_onnx("graph.onnx"))
        require(rknn.hybrid_quantization_step1(settings["dataset"]))
    progress("Compiling")
    with printed_lines() as lines:
        rknn = toolkit(verbose=True)
        require(rknn.hybrid_quantization_step2(*STEP_FILES))
        require(rknn.export_rknn("model.rknn"))
    with zipfile.ZipFile("simulation", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tensors.json", json.dumps(describe(lines)))
        for name in STEP_FILES:
            archive.write(name)
    nodes, cycles = layers_in(lines)
    return Compiled(Path("model.rknn"), nodes, {"cycles": cycles}, Path("simulation"))


class PlainUnpickler(pickle.Unpickler):
    """The toolkit unpickles graph.data, which could run any code. This takes only plain data."""

    def find_class(self, module: str, name: str) -> Any:
        plain = {"_reconstruct", "scalar", "ndarray", "dtype", "OrderedDict", "Namespace"}
        if name not in plain or module.split(".")[0] not in ("numpy", "collections", "argparse"):
            raise Refusal(f"its simulation file holds a {module}.{name}, which is not plain data")
        return super().find_class(module, name)


def load(options: dict[str, str]) -> Simulator:
    if not zipfile.is_zipfile("simulation"):
        raise Refusal(
            "Rockchip's simulator cannot run an .rknn file by itself. It needs the card's"
            " `simulation` file, which `gst-npu compile` writes."
        )
    with zipfile.ZipFile("simulation") as archive:
        known = json.loads(archive.read("tensors.json"))
        if known["version"] > SIMULATION_VERSION:
            raise Refusal("its simulation file is from a later gst-npu")
        PlainUnpickler(io.BytesIO(archive.read("graph.data"))).load()
        archive.extractall(members=STEP_FILES)
    with printed_lines():
        rknn = toolkit()
        require(rknn.hybrid_quantization_step2(*STEP_FILES))
        require(rknn.init_runtime())

    def run(levels: Any) -> list[Any]:
        """The simulator dequantises its outputs, and this gives back the chip's integers."""
        reals = rknn.inference([levels], data_format="nhwc")
        return [
            numpy.rint(real / output["scales"][0] + output["zero_points"][0]).astype(output["type"])
            for real, output in zip(reals, known["outputs"], strict=True)
        ]

    return Simulator(known["input"], run, known["outputs"], {"layout": "nhwc"})
