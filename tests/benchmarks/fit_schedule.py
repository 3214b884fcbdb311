"""Usage: fit_schedule.py

Fits the defaults of npudetect's schedule on three clips, and prints them. The least work wins, as long as
npudetect keeps the bounds of parity.py with some room. The other two clips are left for that benchmark.
"""

import json
import math
import tempfile
from pathlib import Path

import gi
from clips import DEMO, ONE_BY_ONE, STREET, accuracy
from fit import search

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

CLIPS = {STREET: "yolox-nano", ONE_BY_ONE: "yolox-nano", DEMO: "retinaface"}
FRAMES = 400
START = {"follow-seconds": 0.4, "follow-threshold": 0.6}


def play(clip, properties):
    """Each frame's objects, and the number of pixels that the model has run on."""
    with tempfile.NamedTemporaryFile() as file:
        pipeline = Gst.parse_launch(
            f'npusrc uri="{clip}" ! identity eos-after={FRAMES} ! npupyramid'
            f" ! npudetect name=detector model={CLIPS[clip]} precision=float32 {properties}"
            f" ! npupublish location={file.name} ! fakesink"
        )
        pipeline.set_state(Gst.State.PLAYING)
        ending = Gst.MessageType.EOS | Gst.MessageType.ERROR
        message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ending)
        assert message.type == Gst.MessageType.EOS, message.parse_error()
        pixels = pipeline.get_by_name("detector").props.stats.get_value("pixels")
        pipeline.set_state(Gst.State.NULL)
        lines = Path(file.name).read_text().splitlines()
    return [json.loads(line)["objects"] for line in lines], pixels


def tracks_in(frames):
    return len({one["track"] for frame in frames for one in frame if "track" in one})


def score(constants, references):
    """The mean of the logarithms of how many times less work npudetect does."""
    if constants["follow-threshold"] > 1:
        return -math.inf
    savings = []
    for clip, (expected, all_pixels) in references.items():
        found, pixels = play(clip, " ".join(f"{name}={value}" for name, value in constants.items()))
        result = accuracy(expected, found, 0.8 if clip == DEMO else 0.6)
        if (
            result["recall"] < 0.985
            or result["false_share"] > 0.02
            or result["newcomers_in_3_frames"] < result["newcomers"]
            or tracks_in(found) > 1.05 * tracks_in(expected)
        ):
            return -math.inf
        savings.append(math.log(all_pixels / pixels))
    return sum(savings) / len(savings)


if __name__ == "__main__":
    Gst.init(None)
    every_frame = {clip: play(clip, "scan-interval=1") for clip in CLIPS}
    best = search(START, lambda constants: score(constants, every_frame), min_gain=0.05)
    assert math.isfinite(score(best, every_frame)), "none of the values tried keeps the bounds"
    print(best)
