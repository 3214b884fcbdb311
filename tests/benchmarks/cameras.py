"""Usage: cameras.py FILE [SCENE...]

Plays live 720p H.264 cameras at 15 fps, each in a pipeline of its own, and detects, tracks and names
their faces. For each kind of scene it reports sixteen cameras, and the most that keep up. The same
cameras are also played with decoding alone.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import gi
from clips import DEMO, ONE_BY_ONE, STREET, cpu_seconds, enrol_portraits, naming

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

# Each scene's clip and its speed. A clip of 10 fps is sped up, so that no frame is repeated.
SCENES = {"room": (ONE_BY_ONE, 1.5), "street": (STREET, 1.5), "stage": (DEMO, 1)}
SECONDS = 15


def record(clip, speed, folder):
    """Cuts the clip into recordings, so that the cameras do not all see the same."""
    cpu_seconds(
        clip,
        f"videorate rate={speed} ! videoscale add-borders=false"
        " ! video/x-raw,width=1280,height=720,framerate=15/1,pixel-aspect-ratio=1/1"
        " ! x264enc speed-preset=veryfast bitrate=2000 bframes=0 key-int-max=15 ! h264parse"
        f" ! tee name=t ! queue ! splitmuxsink location={folder}/%02d.mp4"
        f" max-size-time={SECONDS * Gst.SECOND + Gst.SECOND // 2} t. ! queue",
    )
    recordings = sorted(Path(folder).glob("*.mp4"))
    return recordings[:-1] or recordings  # The last is short.


def play(recordings, count, stages):
    Gst.init(None)
    cameras = [
        Gst.parse_launch(
            f"filesrc location={recordings[number % len(recordings)]} ! qtdemux ! h264parse"
            f" ! identity sync=true ! queue ! avdec_h264 max-threads=1 ! {stages}"
            " ! fakesink async=false"
        )
        for number in range(count)
    ]
    for camera in cameras:
        camera.set_state(Gst.State.PAUSED)
    time.sleep(2)  # The models load.
    start, cpu_start = time.monotonic(), time.process_time()
    for camera in cameras:
        camera.set_state(Gst.State.PLAYING)
        time.sleep(1 / 15 / count)  # Real cameras are not in step.
    for camera in cameras:
        ending = Gst.MessageType.EOS | Gst.MessageType.ERROR
        message = camera.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ending)
        assert message.type == Gst.MessageType.EOS, message.parse_error()
    seconds = time.monotonic() - start
    result = {
        "seconds": seconds,
        "cores": (time.process_time() - cpu_start) / seconds,
        "memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    if cameras[0].get_by_name("detector"):
        stats = [camera.get_by_name("detector").props.stats for camera in cameras]
        frames = sum(one.get_value("frames") for one in stats)
        for key in "scans", "mosaics", "skipped", "late":
            result[f"{key}_share"] = sum(one.get_value(key) for one in stats) / frames
    for camera in cameras:
        camera.set_state(Gst.State.NULL)
    return result


def in_own_process(*arguments):
    with multiprocessing.Pool(1) as pool:
        return pool.apply(play, arguments)


def compare(recordings, count, gallery):
    alone = in_own_process(recordings, count, "identity")
    with tempfile.NamedTemporaryFile() as file:
        stages = f"npupyramid ! npudetect name=detector model=retinaface ! {naming(gallery)}"
        ours = in_own_process(recordings, count, f"{stages} ! npupublish location={file.name}")
        faces = [len(json.loads(line)["objects"]) for line in file]
    return ours | {
        "cameras": count,
        "faces_in_a_frame": sum(faces) / len(faces),
        "decoding_cores": alone["cores"],
        "times_decoding": ours["cores"] * ours["seconds"] / (alone["cores"] * alone["seconds"]),
        "memory_beyond_decoding_mb": ours["memory_mb"] - alone["memory_mb"],
        # A late frame gets less attention, so a run with many does not count.
        "keeps_up": ours["seconds"] < alone["seconds"] + 0.5 and ours["late_share"] < 0.05,
    }


def measure(clip, speed):
    with tempfile.TemporaryDirectory() as folder:
        recordings, gallery = record(clip, speed, folder), enrol_portraits(folder)
        most = sixteen = compare(recordings, 16, gallery)
        for count in 12, 10, 8, 6, 4, 2, 1:
            if not most["keeps_up"]:
                most = compare(recordings, count, gallery)
    met = sixteen["keeps_up"] and sixteen["times_decoding"] <= 3
    met &= sixteen["memory_beyond_decoding_mb"] < 300
    return {"sixteen": sixteen, "most": most, "met": met}


if __name__ == "__main__":
    results = {}
    for name in sys.argv[2:] or SCENES:
        results[name] = measure(*SCENES[name])
        print(name, json.dumps(results[name]), flush=True)
    Path(sys.argv[1]).write_text(json.dumps(results, indent=2) + "\n")
