"""Usage: summarise_results.py FILE. Says who npupublish's lines saw, and at what frame rate."""

import json
import sys
from collections import Counter
from datetime import datetime


def summarise(path: str) -> None:
    names: Counter[str] = Counter()
    times: list[datetime] = []
    faces = 0
    with open(path, encoding="utf-8") as lines:
        for frame in map(json.loads, lines):
            times.append(datetime.fromisoformat(frame["time"].replace("Z", "+00:00")))
            faces += len(frame["objects"])
            names.update({o["identity"]["name"] for o in frame["objects"] if "identity" in o})
    if not times:
        sys.exit(f"{path} has no frames")

    frames = len(times)
    seconds = (times[-1] - times[0]).total_seconds()
    rate = f" at {(frames - 1) / seconds:.1f} fps" if seconds > 0 else ""
    print(f"Frames: {frames} of {frame['width']}x{frame['height']}{rate}. Faces: {faces}.")
    for name, count in names.most_common():
        print(f"  {name} is named in {count} of them")
    if not names:
        print("  Nobody in the gallery was seen.")


if __name__ == "__main__":
    summarise(sys.argv[1])
