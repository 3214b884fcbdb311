"""Usage: tracking.py FILE TRACKER_SPEED

Scores the tracker on MOT17 and times it on 100 objects, beside the peers that
`scripts/runtimes tracker-peers` installs. TrackEval scores them all.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from clips import ROUNDS, assets

HERE = Path(__file__).resolve().parent
PYTHON = HERE.parents[1] / ".deps/tracker-peers/bin/python"
sys.path.append(str(HERE.parent / "pipelines"))

import mot  # noqa: E402


def output_of(*words):
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def run_peer(name, rate, file):
    return output_of(PYTHON, HERE / "tracker_peer.py", name, str(rate), file)


def scores(folder):
    sequences = mot.sequences(Path(assets, "data/mot"))
    (folder / "mot").mkdir()
    for sequence in sequences:
        (folder / "mot" / sequence.name).symlink_to(sequence.folder)
    options = "--second-half", "--save", folder / "gst-npu", "--json"
    output_of("gst-npu", "eval", "mot", folder / "mot", *options)
    peers = "ByteTrack", "BoTSORT", "OCSORT", "CBIoU", "SORT"
    for sequence in sequences:
        rows = sequence.read("det_yolox.txt.gz")
        boxes = [
            rows[(rows[:, 0] == n) & (rows[:, 6] >= 0.1), 2:7].tolist() for n in sequence.frames
        ]
        (folder / "boxes.json").write_text(json.dumps(boxes))
        for peer in peers:
            frames = run_peer(peer, sequence.rate, folder / "boxes.json")["frames"]
            numbered = zip(sequence.frames, frames, strict=True)
            lines = [[n, *track, 1, -1, -1, -1] for n, tracks in numbered for track in tracks]
            (folder / peer).mkdir(exist_ok=True)
            np.savetxt(folder / peer / f"{sequence.name}.txt", lines, "%.10g", ",")
    return {name: mot.score(sequences, folder / name) for name in ("gst-npu", *peers)}


def speeds(folder):
    """A hundred people walk to and fro in a 1080p frame, and their boxes tremble."""
    random = np.random.default_rng(1)
    homes, phases = (
        random.uniform([200, 200], [1660, 730], (100, 2)),
        random.uniform(0, 7, (100, 2)),
    )
    frames = [
        np.hstack([homes + 150 * np.sin(phases + n / 60), np.tile([60, 150, 0.9], (100, 1))])
        + random.normal(0, [1.5, 1.5, 1.5, 1.5, 0.02], (100, 5))
        for n in range(300)
    ]
    (file := folder / "crowd.json").write_text(json.dumps(np.array(frames).tolist()))
    rounds = [
        (output_of(sys.argv[2], file), run_peer("ByteTrack", 30, file)) for _ in range(ROUNDS)
    ]
    return {
        "gst-npu ms": statistics.median(ours["ms"] for ours, _ in rounds),
        "gst-npu tracks": rounds[0][0]["tracks"],
        "ByteTrack ms": statistics.median(peer["ms"] for _, peer in rounds),
    }


if __name__ == "__main__":
    if not PYTHON.exists():
        print("Skipped: run `scripts/runtimes tracker-peers` first.")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as folder:
        results = {"MOT17": scores(Path(folder)), "100 objects": speeds(Path(folder))}
    print(text := json.dumps(results, indent=2))
    Path(sys.argv[1]).write_text(text + "\n")
