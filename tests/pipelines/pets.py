"""The labels of PETS09-S2L1, whose video is vtest.avi, and what is counted on it."""

import gzip
from collections import defaultdict
from xml.etree import ElementTree

import cv2
import numpy as np

ZONE = [[450, 200], [760, 200], [760, 420], [450, 380]]
LINE = [[360, 400], [360, 150]]
ZONES_FILE = f"anchor: bottom\nzones: {{lawn: {ZONE}}}\nlines: {{path: {LINE}}}\n"


def labelled_counts(assets):
    """The crossings of the line and the entries into the zone, by the labelled people's feet.

    Somebody who is in the zone when the video starts has not entered it.
    """
    paths = defaultdict(list)
    with gzip.open(f"{assets}/data/mot/PETS09-S2L1/gt.xml.gz") as file:
        labels = ElementTree.parse(file)
        at_start = {person.get("id") for person in labels.find("frame").iter("object")}
        for person in labels.iter("object"):
            box = {key: float(value) for key, value in person.find("box").items()}
            paths[person.get("id")].append((box["xc"], box["yc"] + box["h"] / 2))
    (x, bottom), (_, top) = LINE
    crossings = entries = 0
    for number, path in paths.items():
        steps = zip(path, path[1:], strict=False)
        crossings += sum((a[0] < x) != (b[0] < x) and top <= b[1] <= bottom for a, b in steps)
        inside = [cv2.pointPolygonTest(np.float32(ZONE), point, False) >= 0 for point in path]
        entries += int(np.sum(np.diff([int(number in at_start), *inside]) == 1))
    return crossings, entries
