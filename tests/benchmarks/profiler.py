"""Usage: profiler.py FILE. Measures what npuprofile costs, beside GStreamer's latency tracer."""

import json
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

folder = tempfile.TemporaryDirectory()
OURS = {"GST_TRACERS": f"npuprofile(location={folder.name}/run.json)"}
# Its records are log lines, so it measures nothing unless they are written.
LATENCY = {
    "GST_TRACERS": "latency(flags=pipeline+element)",
    "GST_DEBUG": "GST_TRACER:7",
    "GST_DEBUG_FILE": os.devnull,
}


def play(line, variables):
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.monotonic()
    words = ["gst-launch-1.0", "-qf", *shlex.split(line)]
    _, status, usage = os.wait4(os.posix_spawnp(words[0], words, os.environ | variables), 0)
    assert status == 0, line
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def in_turns(line, contenders, rounds):
    runs = [[play(line, variables) for variables in contenders] for _ in range(rounds)]
    return list(zip(*runs, strict=True))


def per_element():
    buffers, elements = 20_000, 10
    line = f"fakesrc num-buffers={buffers} {'! identity ' * (elements - 1)} ! fakesink"
    bare, ours, latency = (
        median(wall for wall, _, _ in runs) * 1e6 / buffers / elements
        for runs in in_turns(line, [{}, OURS, LATENCY], 5)
    )
    return {"ours_us": ours - bare, "latency_tracer_us": latency - bare, "met": ours - bare < 2}


def memory():
    def peak(buffers):
        source = (
            f"videotestsrc pattern=black num-buffers={buffers} ! video/x-raw,width=16,height=16"
        )
        return play(f"{source} ! tee name=t ! queue ! fakesink t. ! queue ! fakesink", OURS)[2]

    few, many = peak(100_000), peak(1_000_000)
    return {"mb_at_100000_frames": few, "mb_at_1000000_frames": many, "met": many - few < 1}


def faces(assets):
    """The machine's speed drifts by more than the target, so the cost is also found apart.

    That is the same elements and hooks with frames and models so small that the tracer shows, and
    with the file written as often, for each frame, as the real pipeline has it written.
    """

    def stages(detector, embedder):
        return (
            f"videoconvert ! npupyramid ! npuinfer model={detector} ! npupostproc ! npuresizer"
            f" ! npuinfer model={embedder} ! npupostproc ! npumatch"
            " ! npupublish location=/dev/null ! npuoverlay ! fakesink"
        )

    os.environ["GST_NPU_MODEL_PATH"] = f"{assets}/models:{os.environ['TINY_MODELS']}"
    clip = f"filesrc location='{assets}/data/demo/short_hamilton_clip.mp4' ! decodebin"
    models = stages("retinaface reshape=false precision=float32", "mobilefacenet precision=float32")
    real = in_turns(f"{clip} ! {models}", [{}, OURS], 5)
    wall, cpu = (median(run[i] for run in real[0]) / 275 for i in (0, 1))

    count = 5000
    source = f"videotestsrc num-buffers={count} ! video/x-raw,format=NV12,width=32,height=32"
    line = f"{source} {'! identity ' * 8} ! {stages('colour.onnx', 'colour.onnx')}"
    line = line.replace("npuresizer", "npuresizer tiles=2x1")
    interval = max(10, round(1000 * play(line, {})[0] / count / wall))
    often = {"GST_TRACERS": OURS["GST_TRACERS"].replace(")", f",interval={interval})")}
    bare, ours = (median(run[1] for run in runs) / count for runs in in_turns(line, [{}, often], 5))
    return {
        "wall_ratios": sorted(b[0] / a[0] for a, b in zip(*real, strict=True)),
        "cpu_ms_a_frame": cpu * 1e3,
        "tracer_cpu_ms_a_frame": (ours - bare) * 1e3,
        "share": (ours - bare) / cpu,
        "met": ours - bare < 0.01 * cpu,
    }


results = {"per-element": per_element(), "memory": memory()}
if assets := os.environ.get("GST_NPU_ASSETS"):
    results["faces"] = faces(assets)
print(json.dumps(results, indent=2))
Path(sys.argv[1]).write_text(json.dumps(results, indent=2) + "\n")
