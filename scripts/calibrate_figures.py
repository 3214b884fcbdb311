"""Usage: calibrate_figures.py VIDEO LABELS MODEL

Measures the `impostors` of an embedder of whole figures on the first half of PETS09-S2L1, prints
them, and says how they hold on the second half. LABELS is the sequence's gt.xml.gz.

The labels give a new number to somebody who comes back. Two numbers are therefore taken for two
people only if a frame shows both.
"""

import gzip
import sys
from collections.abc import Iterator
from xml.etree import ElementTree

import cv2
import numpy as np
from calibrate_faces import Array, embed

FRAME_STEP = 6
SHARES = 0.5, 0.1, 0.01, 0.001


def figures(video: str, labels: str) -> Iterator[tuple[int, int, Array]]:
    """The frame's number, the person's and the crop, for each figure that no other overlaps."""
    reader = cv2.VideoCapture(video)
    with gzip.open(labels) as file:
        frames = list(ElementTree.parse(file).iter("frame"))
    for number, frame in enumerate(frames):
        picture = reader.read()[1]
        if number % FRAME_STEP != 0:
            continue
        people = [int(person.attrib["id"]) for person in frame.iter("object")]
        boxes = np.array(
            [[box.attrib[key] for key in ("xc", "yc", "w", "h")] for box in frame.iter("box")],
            float,
        )
        for person, (x, y, width, height) in zip(people, boxes, strict=True):
            overlaps = 2 * abs(boxes[:, :2] - (x, y)) < boxes[:, 2:] + (width, height)
            if overlaps.all(1).sum() == 1:
                rows = slice(max(0, int(y - height / 2)), int(y + height / 2))
                columns = slice(max(0, int(x - width / 2)), int(x + width / 2))
                yield number, person, cv2.resize(picture[rows, columns], (128, 256))


def scores_of(frames: Array, people: Array, embeddings: Array) -> tuple[Array, Array]:
    """The similarities of different people, and of different views of one."""
    together = np.zeros((people.max() + 1,) * 2, bool)
    one, other = np.nonzero(frames[:, None] == frames)
    together[people[one], people[other]] = True
    scores, same = embeddings @ embeddings.T, people[:, None] == people
    return scores[together[people][:, people] & ~same], scores[same & (frames[:, None] != frames)]


def main(video: str, labels: str, model: str) -> None:
    frames, people, crops = map(np.array, zip(*figures(video, labels), strict=True))
    embeddings = embed(list(crops), model)
    early = frames < frames.max() / 2
    fitted, _ = scores_of(frames[early], people[early], embeddings[early])
    impostors, genuine = scores_of(frames[~early], people[~early], embeddings[~early])
    quantiles = {share: np.quantile(fitted, 1 - share) for share in SHARES}
    print(f"  impostors: {{{', '.join(f'{share}: {at:.3f}' for share, at in quantiles.items())}}}")
    for at in quantiles.values():
        print(
            f"# {at:.3f}: {np.mean(impostors >= at):.2%} of impostors, {np.mean(genuine >= at):.0%} of genuine pairs"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
