"""Usage: detection.py FILE [CASE...]

Compares the cost of finding objects with that of the baseline: the model at its own square size, in
float32 on ONNX Runtime, on every frame. Both sides take turns, and the round with the median ratio is
reported. A cost is the CPU time of a whole gst-launch-1.0, less that of one which only decodes.
"""

import json
import sys
from pathlib import Path

from clips import DEMO, ONE_BY_ONE, ROUNDS, STREET, SURE, accuracy, baseline, detect

# The clip, the model, what is compared with the baseline, and the targets for the ratio and recall.
CASES = {
    "npuinfer-float32": (DEMO, "retinaface", "npuinfer precision=float32", 1.6, 0),
    "npuinfer": (DEMO, "retinaface", "npuinfer", 2.5, 0),
    "demo-float32": (DEMO, "retinaface", "npudetect precision=float32", 5, 0.95),
    "demo": (DEMO, "retinaface", "npudetect", 5, 0.95),
    "one-by-one": (ONE_BY_ONE, "yolox-nano", "npudetect", 8, 0.97),
    "street": (STREET, "yolox-nano", "npudetect", 1, 0.95),
}


def compare(clip, model, element, least_ratio, least_recall):
    tracks = element.startswith("npudetect")
    stages = f"{element} model={model}" + ("" if tracks else " ! npupostproc")
    rounds = []
    for _ in range(ROUNDS):
        baseline_ms, expected = detect(clip, baseline(model))
        ours_ms, found = detect(clip, stages)
        rounds.append((baseline_ms, ours_ms))
    baseline_ms, ours_ms = sorted(rounds, key=lambda pair: pair[0] / pair[1])[ROUNDS // 2]
    result = {"baseline_ms": baseline_ms, "ours_ms": ours_ms, "ratio": baseline_ms / ours_ms}
    result |= accuracy(expected, found, SURE[model])
    met = result["ratio"] >= least_ratio and result["recall"] >= least_recall
    if tracks:
        met &= result["false_share"] <= 0.02
        met &= result["newcomers_in_3_frames"] == result["newcomers"]
    return result | {"met": met}


if __name__ == "__main__":
    results = {}
    for name in sys.argv[2:] or CASES:
        results[name] = compare(*CASES[name])
        print(name, json.dumps(results[name]), flush=True)
    Path(sys.argv[1]).write_text(json.dumps(results, indent=2) + "\n")
