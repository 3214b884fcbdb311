"""Recorded detections and their labels, as clips that tracker-replay tracks and counts."""

import json
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "pipelines"))

import mot  # noqa: E402
import pets  # noqa: E402
import places  # noqa: E402


def clip_of(size, rate, detections, labels):
    """Each frame is a list of rows: the id, the box, the score and the class."""
    return {"size": size, "rate": rate, "detections": detections, "labels": labels, "zones": None}


def mot_clip(folder):
    """The second half of a sequence. The detector was trained on the first."""
    sequence = mot.Sequence(folder)
    detections, labels = sequence.read("det_yolox.txt.gz"), sequence.read("gt.txt.gz")
    detections = detections[detections[:, 6] >= 0.1]
    frames = [
        [rows[rows[:, 0] == number, 1:8].tolist() for number in sequence.frames]
        for rows in (detections, labels)
    ]
    return clip_of(sequence.size, sequence.rate, *frames)


def pets_clip(assets):
    """With the benchmark's own detections, by Faster R-CNN."""
    rows = np.loadtxt(f"{assets}/data/mot/PETS09-S2L1/det_frcnn.txt.gz", delimiter=",")
    labels = [[[who, *box, 1, 1] for who, box in frame.items()] for frame in pets.labels(assets)]
    detections = [rows[rows[:, 0] == index + 1, 1:8].tolist() for index in range(len(labels))]
    return clip_of(pets.SIZE, pets.RATE, detections, labels)


def slowed(clip, rate):
    """The clips that a camera of about that rate would give: one for each frame it may start on."""
    step = round(clip["rate"] / rate)
    detections, labels = clip["detections"], clip["labels"]
    return [
        clip_of(clip["size"], clip["rate"] / step, detections[first::step], labels[first::step])
        for first in range(step)
    ]


def detected_people(clip):
    """Each labelled person's boxes, where a detection could begin a track. MOT17 also labels people
    who are wholly hidden, and a fit to those would make up for them by counting others twice."""
    people = defaultdict(list)
    for detections, labels in zip(clip["detections"], clip["labels"], strict=True):
        sure = np.array([row[1:5] for row in detections if row[5] >= 0.6]).reshape(-1, 4)
        for person, *box, _, kind in labels:
            sides = np.minimum(sure[:, :2] + sure[:, 2:], np.add(box[:2], box[2:]))
            shared = np.clip(sides - np.maximum(sure[:, :2], box[:2]), 0, None).prod(axis=1)
            overlaps = shared / (sure[:, 2:].prod(axis=1) + box[2] * box[3] - shared)
            # These classes are people who walk, ride or stay still.
            if kind in (1, 2, 7) and overlaps.max(initial=0) >= 0.5:
                people[person].append(box)
    return people


def without_wobble(boxes):
    """Leaves out the steps that are shorter than the default margin, which is meant to hide them."""
    kept = boxes[:1]
    for box in boxes[1:]:
        if math.dist(box[:2], kept[-1][:2]) >= 0.2 * min(box[2:]):
            kept.append(box)
    return kept


def with_random_places(clip, seed):
    """The clip for counting, and the labels' counts."""
    chosen = places.random_places(seed, clip["size"], ("bottom", "center")[seed % 2])
    people = {who: without_wobble(boxes) for who, boxes in detected_people(clip).items()}
    counts = places.labelled_counts(people, chosen)
    return clip | {"labels": [], "zones": json.dumps(chosen)}, counts


class Replay:
    """A running tracker-replay. Call it with the constants, for the scores and the totals."""

    def __init__(self, program, clips):
        self.file = tempfile.NamedTemporaryFile("w", suffix=".json")  # noqa: SIM115
        print(json.dumps(clips), file=self.file, flush=True)
        self.process = subprocess.Popen(
            [program, self.file.name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        self.file.close()

    def __call__(self, **constants):
        values = {part: list(named.values()) for part, named in constants.items()}
        print(json.dumps(values), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())
