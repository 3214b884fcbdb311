"""Usage: profiler.py FILE. Measures what npuprofile costs, beside GStreamer's latency tracer, and
how closely it measures delays that are known."""

import json
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1] / "pipelines"))
import known_delays  # noqa: E402
from product import by_name  # noqa: E402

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


def about(expected):
    return 0.9 * expected, 1.1 * expected


def delays():
    """Yields a name, what the tracer measured, and the range in which that should lie."""

    def own_times(case, result, ranges):
        for name, bounds in ranges.items():
            yield f"{case}: {name}", by_name(result)[name]["p50_ms"], bounds

    result = known_delays.around_a_queue()
    element = by_name(result)
    yield from own_times(
        "queue",
        result,
        {
            "first": about(10),
            "second": about(30),
            "third": about(10),
            "q": (0, 1),
            "source": (0, 1),
        },
    )
    yield "queue: first blocked", element["first"]["blocked"]["p50_ms"], about(30)
    yield "queue: second blocked", element["second"]["blocked"]["p50_ms"], about(10)
    yield "queue: queued", element["q"]["queued"]["p50_ms"], about(110)
    yield "queue: end to end", result["end_to_end"]["p50_ms"], about(160)
    yield "queue: frames a second", result["sinks"][0]["fps"], about(25)

    result = known_delays.slow_runtime()
    model = {model["name"]: model for model in result["models"]}["squares"]
    yield from own_times("runtime", result, {"detector": about(40), "embedder": (0, 4)})
    for part, bounds in {"running": about(40), "waiting": about(80), "preparing": (0, 4)}.items():
        yield f"runtime: {part}", model[part]["p50_ms"], bounds
    yield "runtime: share busy", model["busy"], (0.8, 1)

    element = by_name(known_delays.rare_stalls())
    yield "stalls: median", element["stalls"]["p50_ms"], (0, 4)
    yield "stalls: p99", element["stalls"]["p99_ms"], about(102)
    yield "stalls: neighbour's p99", element["steady"]["p99_ms"], (0, 50)

    ranges = {"left": about(10), "right": about(25), "mixed": about(15)}
    ranges |= dict.fromkeys(("demuxer", "decoder", "t", "mixer", "unlinked", "sink"), (0, 3))
    yield from own_times("branches", known_delays.branches(), ranges)
    yield from own_times("pushed branches", known_delays.branches("! queue"), ranges)

    for name, result, bounds in (
        ("late camera", known_delays.late_camera(), about(2400 - 23 * 1000 / 30)),
        ("leaky stage", known_delays.late_camera("leaky=true"), (100, 300)),
        ("encoder", known_delays.encoder_that_looks_ahead(), about(1000)),
    ):
        yield f"{name}: greatest age", result["end_to_end"]["max_ms"], bounds
    waits = [one for result in known_delays.waits_for_the_clock() for one in result["elements"]]
    yield "clock: work", max(one["p50_ms"] for one in waits), (0, 2)
    ages = {
        sink["age"]["count"]: sink["age"] for sink in known_delays.restless_application()["sinks"]
    }
    yield "pause: greatest age", ages[10]["max_ms"], (30, 300)


def accuracy():
    os.environ["GST_NPU_MODEL_PATH"] = os.environ["TINY_MODELS"]
    os.chdir(folder.name)
    figures = list(delays())
    missed = [name for name, figure, (low, high) in figures if not low <= figure <= high]
    measured = {name: figure for name, figure, _ in figures}
    return {"measured": measured, "missed": missed, "met": not missed}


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


output = Path(sys.argv[1]).resolve()
results = {"per-element": per_element(), "memory": memory()}
if assets := os.environ.get("GST_NPU_ASSETS"):
    results["faces"] = faces(assets)
results["known-delays"] = accuracy()
print(json.dumps(results, indent=2))
output.write_text(json.dumps(results, indent=2) + "\n")
