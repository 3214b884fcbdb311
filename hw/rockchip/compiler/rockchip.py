"""Rockchip's RKNN-Toolkit2.

Its simulator cannot load an .rknn file, and runs only a graph that was built in the same process.
So a model is built in the toolkit's two steps. The first step's files are kept as a zip archive,
from which the simulator repeats the second step. A float16 model needs no calibration, so its
archive holds the ONNX file and the configuration.
"""

# mypy: disable-error-code="import-not-found"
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
    toolkit's own error lines if the block fails, or if the chip cannot run a layer, which the
    toolkit only prints."""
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
    start = r"\] \d+ +(\w+) +\w+ +(NPU|CPU|GPU) "
    # Some chips' tables have more columns between the cycles and the name. A layer that the
    # compiler has added may have no name.
    row = re.compile(start + r".*? \d+/\d+/(\d+) (?:.* \w+:(\S*))?")
    rows = [found.groups("") for line in lines if (found := row.search(line))]
    if not rows or len(rows) != sum(bool(re.search(start, line)) for line in lines):
        raise RuntimeError("the compiler's table of layers has a form that gst-npu does not read")
    nodes = [
        placement(name, kind, unit == "NPU")
        for kind, unit, _, name in rows
        if kind not in ("InputOperator", "OutputOperator")
    ]
    return nodes, sum(int(cycles) for _, _, cycles, _ in rows)


def shape_of(port: Any) -> list[int]:
    return [side.dim_value for side in port.type.tensor_type.shape.dim]


def check(chip: str) -> list[Json]:
    import onnx

    graph = onnx.load("model.onnx").graph
    weights = {constant.name for constant in graph.initializer}
    names: list[str] = []
    for port in (port for port in graph.input if port.name not in weights):
        names.append(f"sample{len(names)}.npy")
        kind = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        values = numpy.random.default_rng(0).random(shape_of(port), "float32")
        numpy.save(names[-1], values if kind.kind == "f" else values.astype(kind))
    Path("samples.txt").write_text(" ".join(names) + "\n")
    with printed_lines() as lines:
        rknn = toolkit(verbose=True)
        rknn.config(target_platform=chip)
        require(rknn.load_onnx("model.onnx"))
        require(rknn.build(dataset="samples.txt"))
    return layers_in(lines)[0]


def describe_output(output: Any, lines: list[str]) -> Json:
    import yaml

    row = re.compile(rf"OutputOperator +{output.name} +(\w+) +\w+ +\([\d,]+\) +\(([\d,]+)\)")
    kind, stored = next(found.groups() for line in lines if (found := row.search(line)))
    known = tensor(output.name, kind.lower(), shape_of(output))
    known["stored_shape"] = json.loads(f"[{stored}]")
    if kind.startswith("INT"):
        ranges = yaml.safe_load(Path(STEP_FILES[2]).read_text())["quantize_parameters"]
        own = ranges.get(f"{output.name}_{kind.lower()}") or ranges[output.name]
        known |= {"scales": own["scale"], "zero_points": own["zero_point"]}
    return known


def configured(settings: Json, verbose: bool = False) -> Any:
    rknn = toolkit(verbose)
    rknn.config(**settings)
    require(rknn.load_onnx("graph.onnx"))
    return rknn


def built(float_settings: Json | None, verbose: bool = False) -> Any:
    """Builds a float16 model with those settings, or else from the first step's files."""
    if float_settings:
        rknn = configured(float_settings, verbose)
        require(rknn.build(do_quantization=False))
    else:
        rknn = toolkit(verbose)
        require(rknn.hybrid_quantization_step2(*STEP_FILES))
    return rknn


def compile_folder(chip: str, stem: str) -> Compiled:
    import onnx
    import yaml

    given = yaml.safe_load(Path("rknn_convert.yml").read_text())["models"]
    settings = given["configs"] | {"target_platform": chip}
    float_settings = None if given["quantize"] else settings
    Path(given["model_file_path"]).rename("graph.onnx")
    if given["quantize"]:
        progress("Calibrating")
        with printed_lines():
            require(configured(settings).hybrid_quantization_step1(given["dataset"]))
    progress("Compiling")
    with printed_lines() as lines:
        require(built(float_settings, verbose=True).export_rknn("model.rknn"))

    graph = onnx.load("graph.onnx").graph
    _, channels, height, width = shape_of(graph.input[0])
    known = {
        "version": SIMULATION_VERSION,
        "input": tensor(graph.input[0].name, "uint8", [1, height, width, channels]),
        "outputs": [describe_output(output, lines) for output in graph.output],
        "float_settings": float_settings,
    }
    with zipfile.ZipFile("simulation", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(known))
        for name in ["graph.onnx"] if float_settings else STEP_FILES:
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
        known = json.loads(archive.read("model.json"))
        if known["version"] > SIMULATION_VERSION:
            raise Refusal("its simulation file is from a later gst-npu")
        if not known["float_settings"]:
            PlainUnpickler(io.BytesIO(archive.read("graph.data"))).load()
        archive.extractall(members=["graph.onnx"] if known["float_settings"] else STEP_FILES)
    with printed_lines():
        rknn = built(known["float_settings"])
        require(rknn.init_runtime())

    def as_on_chip(real: Any, output: Json) -> Any:
        """The simulator gives float32, whatever the chip would."""
        if "scales" in output:
            real = numpy.rint(real / output["scales"][0] + output["zero_points"][0])
        return real.astype(output["type"])

    def run(levels: Any) -> list[Any]:
        return list(map(as_on_chip, rknn.inference([levels], data_format="nhwc"), known["outputs"]))

    return Simulator(known["input"], run, known["outputs"], {"layout": "nhwc"})
