"""Usage: parity.py FILE [CLIP...]

Compares npudetect with detection on every frame, through `gst-npu eval video`, at each clip's own rate
and at 5 frames a second. A CLIP is one of the names below, or a video file of people or vehicles.
"""

import json
import subprocess
import sys
from pathlib import Path

from clips import BALL, BOTTLES, DEMO, ONE_BY_ONE, STREET

CLIPS = {"street": STREET, "room": ONE_BY_ONE, "stage": DEMO, "ball": BALL, "bottles": BOTTLES}


def compare(clip, *options):
    model = "retinaface" if clip == DEMO else "yolox-nano"
    command = "gst-npu", "eval", "video", clip, "--model", model, "--json", *options
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    pairs = {
        key: [result[side][key] for side in ("tested", "reference")]
        for key in ("tracks", "visits", "crossings", "cpu_ms")
    }
    (tracks, their_tracks), (crossings, their_crossings) = pairs["tracks"], pairs["crossings"]
    met = (
        result["sure_objects_found"] >= 0.97 * result["sure_objects"]
        and tracks <= 1.1 * their_tracks
        and abs(crossings - their_crossings) <= 0.05 * their_crossings
    )
    return {"recall": result["recall"], "false_share": result["false_share"], **pairs, "met": met}


if __name__ == "__main__":
    results = {}
    for name in sys.argv[2:] or CLIPS:
        for case, options in (name, []), (f"{name} at 5 fps", ["--condition", "fps=5"]):
            results[case] = compare(CLIPS.get(name, name), *options)
            print(case, json.dumps(results[case]), flush=True)
    Path(sys.argv[1]).write_text(json.dumps(results, indent=2) + "\n")
