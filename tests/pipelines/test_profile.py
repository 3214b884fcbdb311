"""The npuprofile tracer, on delays that are known."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from product import by_name, launch, profile, run, tool

SMALL = "video/x-raw,format=NV12,width=64,height=48,framerate=30/1"


def frames(count, properties=""):
    return f"videotestsrc name=source pattern=red num-buffers={count} {properties} ! {SMALL}"


def slow(name, ms):
    return f"identity name={name} sleep-time={ms * 1000}"


def scripted(script, properties=""):
    return (
        f"npuinfer name=detector model=squares.onnx backend=scripted device={script} {properties}"
        " ! npupostproc"
    )


def about(ms):
    return pytest.approx(ms, rel=0.1)


def traced(parameters):
    return {**os.environ, "GST_TRACERS": f"npuprofile({parameters})"}


def test_work_is_told_from_queueing_and_blocking():
    result = profile(
        f"{frames(30)} ! {slow('first', 10)} ! queue name=q max-size-buffers=2"
        f" ! {slow('second', 30)} ! {slow('third', 10)} ! fakesink"
    )
    element = by_name(result)
    for name, ms in {"first": 10, "second": 30, "third": 10}.items():
        assert (element[name]["count"], element[name]["p50_ms"]) == (30, about(ms))
        assert element[name]["cpu_ms"] < 0.2 * element[name]["total_ms"]
    assert element["second"]["blocked"]["p50_ms"] == about(10)
    assert element["first"]["blocked"]["p50_ms"] == about(30)
    assert element["q"]["p50_ms"] < 1 and element["source"]["p50_ms"] < 1
    assert element["q"]["queued"]["p50_ms"] == about(110)
    assert result["end_to_end"]["p50_ms"] == about(160)
    assert result["sinks"][0]["fps"] == about(25)
    assert result["bottleneck"] == "second"
    assert max(step["depth"] for step in result["slowest"][0]["steps"]) == 2


def test_a_slow_runtime_is_charged_to_its_model_and_its_crops_are_counted():
    result = profile(
        f"{frames(20)} ! {scripted('delay=40', 'requests=1')} ! npuresizer"
        " ! npuinfer name=embedder model=colour.onnx ! npupostproc ! fakesink"
    )
    assert by_name(result)["detector"]["p50_ms"] == about(40)
    assert by_name(result)["embedder"]["p50_ms"] < 4
    model = {model["name"]: model for model in result["models"]}["squares"]
    assert model["running"]["p50_ms"] == about(40)
    assert model["waiting"]["p50_ms"] == about(80)
    assert 0 < model["preparing"]["p50_ms"] < 4 and model["decoding"]["count"] == 20
    assert model["busy"] > 0.8
    assert result["bottleneck"] == "detector"
    assert result["slowest"][0]["crops"] == 1


def test_a_card_that_gives_its_cost_gets_rates():
    Path("costly.yaml").write_text(
        "file: squares.onnx\ndecoder: {type: retinaface}\ncost: {gops: 2, megabytes: 50}\n"
    )
    result = profile(f"{frames(50)} ! npuinfer model=costly.yaml ! npupostproc ! fakesink")
    (model,) = result["models"]
    assert model["gops_per_second"] == pytest.approx(2 * 50 / result["seconds"], rel=0.02)
    assert model["megabytes_per_second"] == pytest.approx(25 * model["gops_per_second"], rel=0.01)


STALLING_APPLICATION = f"""
import time, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("{frames(200)} ! {slow("stalls", 2)} ! {slow("steady", 2)} ! fakesink")
stall = lambda _, buffer: time.sleep(0.1 if buffer.offset % 50 == 25 else 0)
pipeline.get_by_name("stalls").connect("handoff", stall)
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS)
pipeline.set_state(Gst.State.NULL)
"""


def test_a_stall_in_one_frame_of_fifty_shows_in_p99_and_explains_itself():
    run(sys.executable, "-c", STALLING_APPLICATION, env=traced("location=我的 run.json"))
    result = tool("report", "我的 run.json")
    element = by_name(result)
    assert element["stalls"]["p50_ms"] < 4 and element["stalls"]["p99_ms"] == about(102)
    assert element["steady"]["p99_ms"] < 50
    assert {round(frame["pts"] * 30) for frame in result["slowest"][:4]} == {25, 75, 125, 175}
    step = max(result["slowest"][0]["steps"], key=lambda step: step["own_ms"])
    assert result["elements"][step["element"]]["name"] == "stalls"
    assert step["cpu_ms"] < 0.2 * step["own_ms"]


@pytest.mark.parametrize("pushed", ["", "! queue"])
def test_a_demuxer_a_tee_a_compositor_a_bin_as_sink_and_an_unlinked_pad(pushed):
    launch(
        f"{frames(20)} ! x264enc bframes=2 b-adapt=false ! matroskamux name=m"
        " ! filesink location=talk.mkv audiotestsrc num-buffers=20 ! vorbisenc ! m."
    )
    result = profile(
        f"filesrc location=talk.mkv {pushed} ! matroskademux name=demuxer demuxer.video_0"
        " ! avdec_h264 name=decoder ! tee name=t"
        f" t. ! queue ! {slow('left', 10)} ! compositor name=mixer ! {slow('mixed', 15)}"
        " ! fakevideosink name=screen sync=false"
        f" t. ! queue ! {slow('right', 25)} ! mixer."
        " t. ! identity name=unlinked"
    )
    element = by_name(result)
    for name, ms in {"left": 10, "right": 25, "mixed": 15}.items():
        assert (element[name]["count"], element[name]["p50_ms"]) == (20, about(ms))
    for name in ("demuxer", "decoder", "t", "mixer", "unlinked", "sink"):
        assert element[name]["p50_ms"] < 3
    assert not any(one["dropped"] for one in element.values())
    assert [result["elements"][i]["name"] for i in element["mixed"]["feeds"]] == ["sink"]
    # All twenty leave the demuxer at once, so the last waits for the slower branch to pass them all.
    assert result["end_to_end"]["count"] == 20
    assert 0.8 * 515 <= result["end_to_end"]["max_ms"] <= 1000 * result["seconds"]
    visited = {
        result["elements"][step["element"]]["name"] for step in result["slowest"][0]["steps"]
    }
    assert visited >= {"decoder", "left", "right", "mixer", "sink"}


def test_age_counts_from_capture_and_leaky_bounds_it():
    def ages(properties):
        stage = scripted("delay=100", f"requests=1 {properties}")
        return profile(f"{frames(24, 'is-live=true')} ! {stage} ! fakesink")["end_to_end"]

    # The last frame is due at 23 / 30 s, and done at 2.4 s, though the source sends it late.
    assert ages("")["max_ms"] == about(2400 - 23 * 1000 / 30)
    assert 100 <= ages("leaky=true")["max_ms"] < 300


def test_waiting_for_the_clock_or_a_camera_is_not_work():
    for line in (
        f"{frames(15)} ! fakesink sync=true",
        f"{frames(15)} ! clocksync ! fakesink",
        f"{frames(15, 'is-live=true')} ! fakesink",
    ):
        assert all(element["p50_ms"] < 2 for element in profile(line)["elements"]), line


def test_drops_and_copies_are_counted_where_they_happen():
    element = by_name(
        profile(
            f"{frames(30, 'is-live=true')} ! npupyramid name=copier copy=always"
            f" ! queue name=leak leaky=downstream max-size-buffers=1 ! {slow('slow', 80)} ! fakesink"
        )
    )
    assert element["leak"]["dropped"] == 30 - element["slow"]["count"] > 10
    assert {name: one["copies"] for name, one in element.items() if one["copies"]} == {"copier": 30}
    late = (
        f"{frames(10)} ! {slow('slow', 80)} ! fakesink name=sink sync=true qos=true max-lateness=1"
    )
    assert by_name(profile(late))["sink"]["dropped"] >= 5


def test_a_killed_process_leaves_a_file_that_report_reads():
    command = ["gst-launch-1.0", "-q", "fakesrc", "!", "queue", "!", "fakesink"]
    for pause in (0, 0.013, 0.027):
        with subprocess.Popen(command, env=traced("location=run.json,interval=10")) as process:
            while not Path("run.json").exists():
                assert process.poll() is None
                time.sleep(0.01)
            time.sleep(0.05 + pause)
            process.send_signal(signal.SIGKILL)
        assert tool("report", "run.json")["end_to_end"]["count"] > 0
        assert json.loads(Path("run.json").read_text())["version"] == 1
        Path("run.json").unlink()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ("location=no/where.json", "no/where.json: No such file"),
        ("location=.", "not a plain file"),
        ("locaton=a", "Expected location=FILE"),
        ("interval=soon", "interval is 'soon'"),
    ],
)
def test_a_bad_parameter_is_named_and_the_pipeline_runs(parameters, cause):
    done = run(
        "gst-launch-1.0", "fakesrc", "num-buffers=3", "!", "fakesink", env=traced(parameters)
    )
    assert cause in done.stderr


def test_an_encoders_lookahead_counts_and_packets_are_not_frames():
    result = profile(
        f"{frames(30, 'is-live=true')} ! x264enc ! rtph264pay mtu=100 ! fakesink async=false"
    )
    assert result["end_to_end"]["count"] == 30
    assert result["end_to_end"]["max_ms"] == about(1000)


def test_drops_at_the_end_count_and_rule_out_keeping_up():
    line = f"{frames(30)} ! queue name=leak leaky=upstream max-size-buffers=2 ! {slow('slow', 200)} ! fakesink"
    element = by_name(profile(line, "-o", "run.json"))
    assert element["leak"]["dropped"] == 30 - element["slow"]["count"] > 20
    assert "keeps up" not in run("gst-npu", "report", "run.json").stdout


RESTLESS_APPLICATION = f"""
import time, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
def finish(pipeline):
    pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS)
    pipeline.set_state(Gst.State.NULL)
main = Gst.parse_launch("{frames(10)} ! {slow("slow", 30)} ! fakesink name=main")
answer = lambda _, info: (
    Gst.PadProbeReturn.DROP if info.get_query().type == Gst.QueryType.ALLOCATION else Gst.PadProbeReturn.OK
)
main.get_by_name("main").sinkpads[0].add_probe(Gst.PadProbeType.QUERY_DOWNSTREAM, answer)
main.set_state(Gst.State.PAUSED)
time.sleep(1)
main.set_state(Gst.State.PLAYING)
for _ in range(20):
    job = Gst.parse_launch("fakesrc num-buffers=1 ! fakesink")
    job.set_state(Gst.State.PLAYING)
    finish(job)
    del job
    time.sleep(0.01)
finish(main)
"""


def test_pauses_probes_and_other_pipelines_disturb_nothing():
    run(sys.executable, "-c", RESTLESS_APPLICATION, env=traced("location=run.json"))
    result = tool("report", "run.json")
    assert len(result["elements"]) == 6
    assert by_name(result)["source"]["count"] == 10
    ages = sorted((sink["age"]["count"], sink["age"]["max_ms"]) for sink in result["sinks"])
    assert [count for count, _ in ages] == [10, 20] and 30 < ages[0][1] < 300


def test_an_element_can_be_removed_in_a_pad_probe(monkeypatch):
    monkeypatch.setenv("GST_TRACERS", "npuprofile(location=run.json)")
    monkeypatch.setenv("MALLOC_PERTURB_", "165")  # So that reading freed memory crashes.
    assert run(sys.executable, Path(__file__).with_name("remove_in_probe.py")).stdout == "eos\n"
    assert {"source", "sink"} < by_name(tool("report", "run.json")).keys()
