"""Random lines and zones, and how often labelled people cross and enter them."""

import cv2
import numpy as np


def random_places(seed, size, anchor="bottom", count=50):
    """The keys of a zones file with so many lines, and as many four-sided zones."""
    random = np.random.default_rng(seed)
    lines, zones = {}, {}
    for number in range(count):
        lines[f"line {number}"] = (random.uniform(0, 1, (2, 2)) * size).round().tolist()
        angles = (np.arange(4) + random.uniform(0.2, 0.8, 4)) * np.pi / 2
        corners = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(0.1, 0.35, 2)
        corners = np.clip(corners + random.uniform(0.15, 0.85, 2), 0, 1)
        zones[f"zone {number}"] = (corners * size).round().tolist()
    return {"anchor": anchor, "lines": lines, "zones": zones}


def is_right_of(start, end, point):
    along, towards = (end - start).T, (point - start).T
    return along[0] * towards[1] > along[1] * towards[0]


def crossings(path, line):
    (start, end), before, after = np.array(line), path[:-1], path[1:]
    changes_side = is_right_of(start, end, before) != is_right_of(start, end, after)
    passes_between = is_right_of(before, after, start) != is_right_of(before, after, end)
    return int(np.sum(changes_side & passes_between))


def entries(path, zone, was_inside):
    corners = np.float32(zone)
    inside = [cv2.pointPolygonTest(corners, point, False) >= 0 for point in path.tolist()]
    return int(np.sum(np.diff([int(was_inside), *inside]) == 1))


def labelled_counts(people, places, at_start=()):
    """The total of each line and zone. `people` has each person's boxes, in the order of time.

    Those `at_start` have not entered the zone in which they are first seen.
    """
    anchor = [0.5, 1 if places["anchor"] == "bottom" else 0.5]
    counts = dict.fromkeys([*places["lines"], *places["zones"]], 0)
    for person, boxes in people.items():
        path = np.array(boxes)[:, :2] + np.array(boxes)[:, 2:] * anchor
        for name, line in places["lines"].items():
            counts[name] += crossings(path, line)
        for name, zone in places["zones"].items():
            counts[name] += entries(path, zone, person in at_start)
    return counts


def compare(counted, labelled):
    """For lines and for zones: both totals, and how far the counts of 10 or more are off."""
    comparison = {}
    for kind in ("line", "zone"):
        names = [name for name in labelled if name.startswith(kind)]
        errors = [abs(counted[name] / labelled[name] - 1) for name in names if labelled[name] >= 10]
        comparison[kind] = {
            "counted": sum(counted[name] for name in names),
            "labelled": sum(labelled[name] for name in names),
            "large counts": len(errors),
            "over 25% off": sum(error > 0.25 for error in errors),
            "worst": round(max(errors, default=0), 3),
        }
    return comparison
