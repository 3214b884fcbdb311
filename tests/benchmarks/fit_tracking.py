"""Usage: fit_tracking.py TRACKER_REPLAY [--write]

Fits the constants of the tracker, and then those of counting, starting from their values in the
headers. With --write, it puts the results there. It prints the scores before and after, on the clips
that it fitted to and on others.
"""

import json
import sys
from pathlib import Path

import replay
from clips import assets
from fit import read_constants, search, write_constants

CORE = Path(__file__).resolve().parents[2] / "gst-libs/npu"
HEADERS = {"tracker": CORE / "track/tuning.h", "zones": CORE / "analytics/tuning.h"}
# Each half has a fixed camera and a moving one.
FITTED, HELD_OUT = ("MOT17-02", "MOT17-10"), ("MOT17-04", "MOT17-05")
# Small changes of the constants move either score by about this much, in either direction.
MIN_GAIN = 0.003


def at_several_rates(clips):
    """Each clip at about 15 frames a second, and twice at 5."""
    return [
        one for clip in clips for one in replay.slowed(clip, 15)[:1] + replay.slowed(clip, 5)[:2]
    ]


def fit_tracker(program, constants, clips):
    """HOTA hardly minds a track that splits, but counts do, so no step may add switches."""
    with replay.Replay(program, clips + at_several_rates(clips)) as run:
        switches = run(**constants)["switches"]

        def hota(values):
            scores = run(**constants | {"tracker": values})
            return scores["hota"] if scores["switches"] <= switches else 0

        return search(constants["tracker"], hota, MIN_GAIN)


def fit_zones(program, constants, clips):
    cases = [replay.with_random_places(clip, n) for n, clip in enumerate(at_several_rates(clips))]
    labelled = [counts for _, counts in cases]
    with replay.Replay(program, [clip for clip, _ in cases]) as run:

        def accuracy(values):
            pairs = zip(run(**constants | {"zones": values})["totals"], labelled, strict=True)
            errors = sum(abs(got[name] - right[name]) for got, right in pairs for name in right)
            return 1 - errors / sum(sum(right.values()) for right in labelled)

        return search(constants["zones"], accuracy, MIN_GAIN)


def main(program, *options):
    mot = {name: replay.mot_clip(Path(assets, "data/mot", name)) for name in FITTED + HELD_OUT}
    before = {part: read_constants(header) for part, header in HEADERS.items()}
    after = before | {"tracker": fit_tracker(program, before, [mot[name] for name in FITTED])}
    # Counts are reported on PETS09 alone, so all of MOT17 may be fitted to.
    after["zones"] = fit_zones(program, after, list(mot.values()))
    sets = {names: [mot[name] for name in names] for names in (FITTED, HELD_OUT)}
    sets["PETS09-S2L1",] = [replay.pets_clip(assets)]
    for names, clips in sets.items():
        slow = [one for clip in clips for one in replay.slowed(clip, 5)]
        for rate, chosen in ("own rate", clips), ("5 frames a second", slow):
            with replay.Replay(program, chosen) as run:
                scores = [round(100 * run(**values)["hota"], 2) for values in (before, after)]
            print(f"HOTA of {' and '.join(names)}, {rate}: {scores[0]} before, {scores[1]} after")
    print(json.dumps(after, indent=2))
    if "--write" in options:
        for part, header in HEADERS.items():
            write_constants(header, after[part])


if __name__ == "__main__":
    main(*sys.argv[1:])
