"""The labels of PETS09-S2L1, whose video is vtest.avi, and what is counted on it."""

import gzip
from collections import defaultdict
from xml.etree import ElementTree

import places

SIZE, RATE = (768, 576), 10
PLACES = {
    "anchor": "bottom",
    "zones": {"lawn": [[450, 200], [760, 200], [760, 420], [450, 380]]},
    "lines": {"path": [[360, 400], [360, 150]]},
}


def labels(assets):
    """For each frame, each person's left, top, width and height."""
    with gzip.open(f"{assets}/data/mot/PETS09-S2L1/gt.xml.gz") as file:
        frames = list(ElementTree.parse(file).iter("frame"))

    def box_of(person):
        x, y, width, height = (float(person.find("box").get(key)) for key in ("xc", "yc", "w", "h"))
        return [x - width / 2, y - height / 2, width, height]

    return [{int(one.get("id")): box_of(one) for one in frame.iter("object")} for frame in frames]


def labelled_counts(assets, chosen=PLACES):
    """Somebody who is in a zone when the video starts has not entered it."""
    frames, people = labels(assets), defaultdict(list)
    for frame in frames:
        for person, box in frame.items():
            people[person].append(box)
    return places.labelled_counts(people, chosen, at_start=frames[0])
