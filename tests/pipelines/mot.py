"""The second halves of MOT17 sequences, clipped to the frame, and their scores by TrackEval."""

import configparser
import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / ".deps/python"))


class Sequence:
    def __init__(self, folder):
        config = configparser.ConfigParser()
        config.read(folder / "seqinfo.ini")
        self.folder, self.name = folder, folder.name
        self.length, self.rate, *self.size = (
            int(config["Sequence"][key])
            for key in ("seqLength", "frameRate", "imWidth", "imHeight")
        )
        self.frames = range(self.length // 2 + 2, self.length + 1)

    def read(self, name):
        rows = np.loadtxt(self.folder / name, delimiter=",")
        low, high = (
            np.clip(at, 0, self.size) for at in (rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6])
        )
        rows[:, 2:6] = np.hstack([low, high - low])
        return rows[(rows[:, 0] >= self.frames.start) & (rows[:, 4:6] > 0).all(axis=1)]


def sequences(folder):
    return [Sequence(path) for path in sorted(folder.glob("MOT17-*"))]


def score(chosen, results):
    """Scores the files NAME.txt in `results`."""
    import trackeval

    with tempfile.TemporaryDirectory() as labels, contextlib.redirect_stdout(io.StringIO()):
        for sequence in chosen:
            np.savetxt(f"{labels}/{sequence.name}", sequence.read("gt.txt.gz"), "%.10g", ",")
        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "GT_FOLDER": labels,
                "GT_LOC_FORMAT": "{gt_folder}/{seq}",
                "TRACKERS_FOLDER": str(results.parent),
                "TRACKERS_TO_EVAL": [results.name],
                "TRACKER_SUB_FOLDER": "",
                "SKIP_SPLIT_FOL": True,
                "SEQ_INFO": {sequence.name: sequence.length for sequence in chosen},
            }
        )
        quiet = ("OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES", "LOG_ON_ERROR")
        metrics = [
            trackeval.metrics.HOTA(),
            trackeval.metrics.CLEAR(),
            trackeval.metrics.Identity(),
        ]
        scores, _ = trackeval.Evaluator(dict.fromkeys(quiet)).evaluate([dataset], metrics)
    total = scores["MotChallenge2DBox"][results.name]["COMBINED_SEQ"]["pedestrian"]
    return {
        "hota": float(total["HOTA"]["HOTA"].mean()),
        "idf1": float(total["Identity"]["IDF1"]),
        "mota": float(total["CLEAR"]["MOTA"]),
        "switches": int(total["CLEAR"]["IDSW"]),
    }
