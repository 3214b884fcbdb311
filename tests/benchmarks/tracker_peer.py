"""Usage: tracker_peer.py TRACKER FRAME_RATE FILE

Runs a tracker of the `trackers` package, with its defaults, on each frame's boxes in a JSON file.
Prints the milliseconds for each frame, and each frame's tracks.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import supervision
import trackers

tracker = getattr(trackers, sys.argv[1] + "Tracker")(frame_rate=float(sys.argv[2]))
frames = []
for boxes in json.loads(Path(sys.argv[3]).read_text()):
    rows = np.array(boxes).reshape(-1, 5)
    corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
    frames.append(supervision.Detections(corners, confidence=rows[:, 4]))
start = time.perf_counter()
results = [tracker.update(frame) for frame in frames]
ms = 1000 * (time.perf_counter() - start) / len(frames)
tracks = [
    [
        [int(track) + 1, *map(float, (*box[:2], *(box[2:] - box[:2])))]
        for box, track in zip(found.xyxy, found.tracker_id, strict=True)
        if track >= 0
    ]
    for found in results
]
print(json.dumps({"ms": ms, "frames": tracks}))
