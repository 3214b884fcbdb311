"""ONNX Runtime's own quantiser, used as its manual advises, and the judge of both sides.

Usage: quantiser_peer.py quantise FLOAT OUT TENSORS METHOD BITS
       quantiser_peer.py cosine FLOAT INT8 TENSORS
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization as q


def feeds(model, folder):
    name = onnxruntime.InferenceSession(model).get_inputs()[0].name
    return ({name: np.load(path)} for path in sorted(Path(folder).glob("*/*input0.npy")))


def quantise(source, output, folder, method, bits):
    class Reader(q.CalibrationDataReader):
        samples = feeds(source, folder)

        def get_next(self):
            return next(self.samples, None)

    model = onnx.load(source)
    if model.opset_import[0].version < 13:
        model = onnx.version_converter.convert_version(model, 13)
    q.quant_pre_process(model, output, skip_symbolic_shape=True)
    methods = {"max": "MinMax", "percentile": "Percentile", "kl": "Entropy"}
    q.quantize_static(
        output,
        output,
        Reader(),
        per_channel=True,
        reduce_range=bits == "7",
        activation_type=q.QuantType.QUInt8,
        calibrate_method=q.CalibrationMethod[methods[method]],
    )


def cosine(first, second, folder):
    """The mean over samples and outputs."""
    sessions = [onnxruntime.InferenceSession(path) for path in (first, second)]
    all_cosines = [
        np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
        for feed in feeds(first, folder)
        for a, b in zip(*(session.run(None, feed) for session in sessions), strict=True)
    ]
    print(np.mean(all_cosines))


{"quantise": quantise, "cosine": cosine}[sys.argv[1]](*sys.argv[2:])
