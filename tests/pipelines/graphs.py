"""Small ONNX models, written for a test."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def save_graph(path, nodes, inputs, outputs, constants, opset=13, metadata=None):
    """`inputs` and `outputs` map names to (dtype, shape), and `constants` map names to arrays."""

    def declared(tensors):
        return [
            helper.make_tensor_value_info(
                name, onnx.mapping.NP_TYPE_TO_TENSOR_TYPE[np.dtype(dtype)], shape
            )
            for name, (dtype, shape) in tensors.items()
        ]

    weights = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    ]
    graph = helper.make_graph(nodes, "net", declared(inputs), declared(outputs), weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=7)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def constant_model(path, outputs, size=(64, 64), metadata=None):
    """A model that gives those arrays for any picture."""
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["most"], keepdims=0),
        helper.make_node("Sub", ["most", "most"], ["zero"]),
    ]
    arrays = {f"output{number}": np.float32(array) for number, array in enumerate(outputs)}
    nodes += [helper.make_node("Add", [f"{name}.value", "zero"], [name]) for name in arrays]
    return save_graph(
        path,
        nodes,
        {"image": ("float32", [1, 3, size[1], size[0]])},
        {name: ("float32", array.shape) for name, array in arrays.items()},
        {f"{name}.value": array for name, array in arrays.items()},
        metadata=metadata,
    )
