"""Usage: faces.py FILE

Compares the whole job of detecting and naming faces with the pipelines in face_peer.py, which
`scripts/runtimes face-peers` installs. All take turns, and each one's median is reported.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from clips import (
    DEMO,
    ONE_BY_ONE,
    ROUNDS,
    SURE,
    accuracy,
    assets,
    baseline,
    detect,
    enrol_portraits,
    naming,
)

HERE = Path(__file__).resolve().parent
PYTHON = HERE.parents[1] / ".deps/face-peers/bin/python"


def run_peer(peer, clip):
    words = [PYTHON, HERE / "face_peer.py", peer, f"{assets}/models", clip]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def compare(clip, gallery):
    runners = {
        peer: partial(run_peer, peer, clip) for peer in ("insightface", "opencv", "mediapipe")
    }
    for model in "retinaface", "scrfd", "yunet":
        runners[model] = partial(detect, clip, f"npudetect model={model} ! {naming(gallery)}")
    runners["yunet, detection only"] = partial(detect, clip, "npudetect model=yunet")
    expected = detect(clip, baseline("retinaface"))[1]
    rounds = [{name: run() for name, run in runners.items()} for _ in range(ROUNDS)]
    return {
        name: {
            "fps_for_each_core": 1000 / statistics.median(one[name][0] for one in rounds),
            "recall": accuracy(expected, rounds[0][name][1], SURE["retinaface"])["recall"],
        }
        for name in runners
    }


if __name__ == "__main__":
    if not PYTHON.exists():
        print("Skipped: run `scripts/runtimes face-peers` first.")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as folder:
        gallery = enrol_portraits(folder)
        results = {"demo": compare(DEMO, gallery), "one-by-one": compare(ONE_BY_ONE, gallery)}
    print(text := json.dumps(results, indent=2))
    Path(sys.argv[1]).write_text(text + "\n")
