"""Each family's decoding, written again in NumPy. Boxes are corners, in the input's pixels."""

import cv2
import numpy as np


def corners(centres, sizes):
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def cells(side, stride, repeats=1):
    ys, xs = np.mgrid[: -(-side[1] // stride), : -(-side[0] // stride)]
    return np.repeat(np.stack([xs.ravel(), ys.ravel()], 1), repeats, 0)


def suppress(boxes, scores, threshold, overlap):
    """The rows that survive, with their classes. `scores` has a column for each class."""
    kinds, best = scores.argmax(1), scores.max(1)
    apart = np.hstack([boxes[:, :2] + 9999.0 * kinds[:, None], boxes[:, 2:] - boxes[:, :2]])
    rows = np.array(
        cv2.dnn.NMSBoxes(apart.tolist(), best.tolist(), threshold, overlap), int
    ).ravel()
    return rows, boxes[rows], best[rows], kinds[rows]


def yolov5(outputs):
    table = outputs[0][0].astype(float)
    return suppress(corners(table[:, :2], table[:, 2:4]), table[:, 4:5] * table[:, 5:], 0.25, 0.45)


def yolox(outputs):
    table = outputs[0][0]
    grid = np.vstack([cells((416, 416), stride) for stride in (8, 16, 32)])
    strides = np.vstack([np.full(((416 // stride) ** 2, 1), stride) for stride in (8, 16, 32)])
    boxes = corners((table[:, :2] + grid) * strides, np.exp(table[:, 2:4]) * strides)
    return suppress(boxes, table[:, 4:5] * table[:, 5:], 0.25, 0.45)


def yolov8(outputs):
    table = outputs[0][0].T
    return suppress(corners(table[:, :2], table[:, 2:4]), table[:, 4:84], 0.25, 0.7)


def yolov8_maps(outputs):
    boxes, scores = [], []
    for stride in (8, 16, 32):
        maps = [output[0] for output in outputs if output.shape[2] == 320 // stride]
        edges, classes = (one.reshape(len(one), -1).T for one in sorted(maps, key=len))
        shares = np.exp(edges.reshape(-1, 4, 16))
        reach = shares @ np.arange(16) / shares.sum(2)
        points = cells((320, 320), stride) + 0.5
        boxes.append(np.hstack([points - reach[:, :2], points + reach[:, 2:]]) * stride)
        scores.append(1 / (1 + np.exp(-classes)))
    return suppress(np.vstack(boxes), np.vstack(scores), 0.25, 0.7)


def nanodet(outputs):
    boxes = []
    for stride, edges in zip((8, 16, 32), outputs[3:], strict=True):
        shares = np.exp(edges.reshape(-1, 4, 8))
        reach = shares @ np.arange(8) / shares.sum(2)
        points = cells((320, 320), stride) + 0.5
        boxes.append(np.hstack([points - reach[:, :2], points + reach[:, 2:]]) * stride)
    return suppress(np.vstack(boxes), np.vstack([scores[0] for scores in outputs[:3]]), 0.35, 0.6)


def scrfd(outputs):
    def stacked(columns):
        tables = [output[0] for output in outputs if output.shape[2] == columns]
        return np.vstack(sorted(tables, key=len, reverse=True))

    points = np.vstack([cells((640, 640), stride, 2) for stride in (8, 16, 32)])
    strides = np.vstack([np.full((2 * (640 // stride) ** 2, 1), stride) for stride in (8, 16, 32)])
    boxes = np.hstack([points - stacked(4)[:, :2], points + stacked(4)[:, 2:]]) * strides
    return suppress(boxes, stacked(1), 0.5, 0.4)


def ultraface(outputs):
    return suppress(outputs[1][0] * [320, 240, 320, 240], outputs[0][0][:, 1:], 0.7, 0.3)


def face_mask(outputs):
    offsets, scores = sorted((output[0] for output in outputs), key=lambda table: -table.shape[1])
    priors = []
    for grid, (small, large) in zip(
        (33, 17, 9, 5, 3),
        [(0.04, 0.056), (0.08, 0.11), (0.16, 0.22), (0.32, 0.45), (0.64, 0.72)],
        strict=True,
    ):
        sizes = [(small, small), (large, large)] + [
            (small * r**0.5, small / r**0.5) for r in (0.62, 0.42)
        ]
        priors += [
            (*((cell + 0.5) / grid), *size) for cell in cells((grid, grid), 1) for size in sizes
        ]
    centres, sizes = np.hsplit(np.array(priors) * 260, 2)
    boxes = corners(centres + 0.1 * offsets[:, :2] * sizes, sizes * np.exp(0.2 * offsets[:, 2:]))
    return suppress(boxes, scores, 0.5, 0.4)
