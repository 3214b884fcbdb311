"""Profiles of pipelines whose delays are known. The tests check what the tracer counts and whom it
blames, and the benchmark `profiler` how closely it measures the times."""

import os
import sys

from product import launch, profile, run, tool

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


def traced(parameters):
    return {**os.environ, "GST_TRACERS": f"npuprofile({parameters})"}


def around_a_queue():
    return profile(
        f"{frames(30)} ! {slow('first', 10)} ! queue name=q max-size-buffers=2"
        f" ! {slow('second', 30)} ! {slow('third', 10)} ! fakesink"
    )


def slow_runtime():
    return profile(
        f"{frames(20)} ! {scripted('delay=40', 'requests=1')} ! npuresizer"
        " ! npuinfer name=embedder model=colour.onnx ! npupostproc ! fakesink"
    )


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


def rare_stalls():
    run(sys.executable, "-c", STALLING_APPLICATION, env=traced("location=我的 run.json"))
    return tool("report", "我的 run.json")


def branches(pushed=""):
    launch(
        f"{frames(20)} ! x264enc bframes=2 b-adapt=false ! matroskamux name=m"
        " ! filesink location=talk.mkv audiotestsrc num-buffers=20 ! vorbisenc ! m."
    )
    return profile(
        f"filesrc location=talk.mkv {pushed} ! matroskademux name=demuxer demuxer.video_0"
        " ! avdec_h264 name=decoder ! tee name=t"
        f" t. ! queue ! {slow('left', 10)} ! compositor name=mixer ! {slow('mixed', 15)}"
        " ! fakevideosink name=screen sync=false"
        f" t. ! queue ! {slow('right', 25)} ! mixer."
        " t. ! identity name=unlinked"
    )


def late_camera(properties=""):
    """The last frame is due at 23 / 30 s. If none is dropped, it is done at 2.4 s."""
    stage = scripted("delay=100", f"requests=1 {properties}")
    return profile(f"{frames(24, 'is-live=true')} ! {stage} ! fakesink")


def waits_for_the_clock():
    """Each of the three waits for 33 ms on every frame."""
    return [
        profile(f"{frames(15)} ! fakesink sync=true"),
        profile(f"{frames(15)} ! clocksync ! fakesink"),
        profile(f"{frames(15, 'is-live=true')} ! fakesink"),
    ]


def encoder_that_looks_ahead():
    return profile(
        f"{frames(30, 'is-live=true')} ! x264enc ! rtph264pay mtu=100 ! fakesink async=false"
    )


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


def restless_application():
    """Its main pipeline has 10 frames of 30 ms each, and is paused for a second."""
    run(sys.executable, "-c", RESTLESS_APPLICATION, env=traced("location=run.json"))
    return tool("report", "run.json")
