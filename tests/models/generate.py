"""Usage: generate.py FOLDER. Writes the tiny models, and their cards, that the tests run.

They really look at their input. `squares` finds a red, a green and a blue rectangle and answers in
RetinaFace's form; `colour` gives a crop's mean colour as its embedding. So a colour is a person.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.shape_inference
from onnx import TensorProto, helper, numpy_helper

SIDE = 256
TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


class Graph:
    def __init__(self):
        self.nodes, self.constants = [], []

    def constant(self, value, dtype=np.float32):
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def __call__(self, operator, *inputs, name=None, **attributes):
        inputs = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def save(self, path, shape, outputs, card, element=TensorProto.FLOAT, more_inputs=()):
        inputs = [("image", shape), *more_inputs]
        graph = helper.make_graph(
            self.nodes,
            path.stem,
            [helper.make_tensor_value_info(name, element, sides) for name, sides in inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
        onnx.save(onnx.shape_inference.infer_shapes(model), str(path.with_suffix(".onnx")))
        path.with_suffix(".yaml").write_text(card)


def squares(path, outputs=("boxes", "scores", "landmarks"), fit="letterbox", poison=0.0):
    g = Graph()
    excess = g("Sub", g("Mul", "image", 2), g("ReduceSum", "image", axes=[1]))
    mask = g("Cast", g("Greater", excess, 127), to=TensorProto.FLOAT)
    sizes, centres = [], []
    for across in (2, 3):
        profile = g("ReduceMax", mask, axes=[across], keepdims=0)
        count = g("ReduceSum", profile, axes=[2])
        sizes.append(g("Max", count, 1))
        moment = g("ReduceSum", g("Mul", profile, np.arange(SIDE) + 0.5), axes=[2])
        centres.append(g("Div", moment, sizes[-1]))
    size, centre = g("Concat", *sizes, axis=2), g("Concat", *centres, axis=2)

    # The three colours answer through the first three priors.
    prior_centre, prior_side = np.array([[4, 4], [4, 4], [12, 4]]), np.array([[16], [32], [16]])

    def offset(point):
        return g("Div", g("Sub", point, prior_centre), 0.1 * prior_side)

    extent = g("Div", g("Log", g("Div", size, prior_side)), 0.2)
    points = [offset(g("Add", centre, g("Mul", size, point / 112 - 0.5))) for point in TEMPLATE]
    score = g("Add", g("Mul", g("Min", count, 1), [[0.99], [0.98], [0.97]]), poison)
    tables = {
        "boxes": g("Concat", offset(centre), extent, axis=2),
        "scores": g("Concat", g("Sub", 1, score), score, axis=2),
        "landmarks": g("Concat", *points, axis=2),
    }
    anchors = sum(2 * (SIDE // stride) ** 2 for stride in (8, 16, 32))
    for name, table in tables.items():
        g("Pad", table, g.constant([0, 0, 0, 0, anchors - 3, 0], np.int64), name=name)
    card = f"input: {{format: rgb, fit: {fit}}}\ndecoder: {{type: retinaface}}\n"
    g.save(path, ["batch", 3, SIDE, SIDE], outputs, card)


def colour(path, gain=1.0, shape=("batch", 3, 32, 32)):
    g = Graph()
    g("Mul", g("Flatten", g("GlobalAveragePool", "image")), gain, name="embedding")
    card = "input: {format: rgb, fit: align}\ndecoder: {type: embedding, threshold: 0.9}\n"
    g.save(path, shape, ["embedding"], card)


def even_sides(path):
    """Joins two scales, as a detector's neck does, so that an odd side fails only when it runs."""
    g = Graph()
    half = g("MaxPool", "image", kernel_shape=[2, 2], strides=[2, 2])
    g("Concat", "image", g("Resize", half, [], [1, 1, 2, 2]), axis=1, name="both")
    g.save(path, [1, 3, "height", "width"], ["both"], "input: {width: 33, height: 32}\n")


def echo(path, shape, card, element=TensorProto.FLOAT, more_inputs=()):
    """Gives back its inputs, as float32."""
    g = Graph()
    names = ["image", *(name for name, _ in more_inputs)]
    outputs = [g("Cast", name, to=TensorProto.FLOAT) for name in names]
    g.save(path, shape, outputs, f"input: {{{card}}}\n", element, more_inputs)


folder = Path(sys.argv[1])
colour(folder / "colour")
colour(folder / "other-colour", gain=[1, 0.9, 0.8])
colour(folder / "colour-fixed-batch", shape=(2, 3, 32, 32))
colour(folder / "colour-open", shape=("batch", 3, "height", "width"))
even_sides(folder / "even-sides")
for name, gain in {"nan": np.nan, "infinity": np.inf, "zeros": 0}.items():
    colour(folder / name, gain)
echo(folder / "echo-rgb", [1, 3, 48, 64], "format: rgb")
echo(folder / "echo-bgr", [1, 3, 48, 64], "format: bgr")
echo(folder / "echo-half", [1, 48, 64, 3], "format: rgb, std: 255", TensorProto.FLOAT16)
echo(folder / "echo-yuv", [1, 48, 64, 3], "format: yuv444_128", TensorProto.INT8)
nv12 = "format: nv12, range: limited"
echo(folder / "echo-nv12", [1, 360, 320], nv12, TensorProto.UINT8)
echo(folder / "echo-camera", [1, 540, 640], nv12, TensorProto.UINT8)
echo(folder / "echo-planes", [1, 240, 320, 1], nv12, TensorProto.UINT8, [("uv", [1, 120, 160, 2])])
squares(folder / "squares-shuffled", outputs=("landmarks", "boxes", "scores"))
squares(folder / "squares-corner", fit="letterbox-corner")
squares(folder / "squares-nan", poison=np.nan)
squares(folder / "squares")
