"""pipelines/apps/cameras.py, against real RTSP servers on loopback."""

import resource
import signal
import subprocess
import time
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from product import BLUE, RED, ROOT, TINY_FLAGS, Camera, names_in, parse_lines, portrait, run, tool
from servers import Running


def lines():
    text = Path("seen.jsonl").read_text() if Path("seen.jsonl").exists() else ""
    return parse_lines(text[: text.rfind("\n") + 1])


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline, Path("log").read_text()
        time.sleep(0.1)


def wait_for_frames(*cameras):
    before = Counter(line["source"] for line in lines())
    wait_until(
        lambda: all(
            Counter(line["source"] for line in lines())[name] > before[name] + 10
            for name in cameras
        )
    )


def test_a_missing_model_ends_the_application():
    command = [
        ROOT / "pipelines/apps/cameras.py",
        "door=file:///dev/null",
        *TINY_FLAGS,
        "--detector=nope",
    ]
    assert "no built-in model 'nope'" in run(*command, status=1).stderr


def test_a_disk_that_fills_later_is_waited_out():
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    with Camera("red") as camera:
        command = [ROOT / "pipelines/apps/cameras.py", f"door={camera.address}", *TINY_FLAGS]
        with Running(*command, "--retry=0.3", preexec_fn=cap) as app:
            app.until("File too large; trying again")
            Path("seen.jsonl").write_text("")
            app.until("door: running")


def test_a_camera_that_dies_or_stalls_comes_back_and_the_other_never_stops():
    for name, colour in {"red": RED, "blue": BLUE}.items():
        tool(
            "gallery",
            "add",
            "people.db",
            name,
            portrait("face.png", (colour, 60, 60, 100)),
            *TINY_FLAGS,
        )
    flaky = Camera("blue")
    with Camera("red") as steady, open("log", "w") as log:
        with flaky:
            cameras = [f"red={steady.address}", f"blue={flaky.address}"]
            command = [
                ROOT / "pipelines/apps/cameras.py",
                *cameras,
                *TINY_FLAGS,
                "--stall=3",
                "--retry=0.3",
            ]
            app = subprocess.Popen(command, stderr=log)
            try:
                wait_for_frames("red", "blue")
            except BaseException:
                app.kill()
                raise
        try:
            wait_until(lambda: f"blue: {flaky.address}: Could not open" in Path("log").read_text())
            with flaky:
                wait_for_frames("red", "blue")
                said = len(Path("log").read_text())
                flaky.server.send_signal(signal.SIGSTOP)
                wait_until(lambda: "no frame for 3 s" in Path("log").read_text()[said:])
                flaky.server.send_signal(signal.SIGCONT)
                wait_for_frames("red", "blue")
                app.send_signal(signal.SIGINT)
                assert app.wait(timeout=30) == 0
        finally:
            app.kill()

    assert [line for line in Path("log").read_text().splitlines() if line.startswith("red")] == [
        "red: running"
    ]
    frames = parse_lines(Path("seen.jsonl").read_text())
    red = [frame for frame in frames if frame["source"] == "red"]
    assert [frame["frame"] for frame in red] == list(range(len(red)))
    times = [datetime.fromisoformat(frame["time"].replace("Z", "+00:00")) for frame in red]
    assert max((after - before).total_seconds() for before, after in pairwise(times)) < 2
    # After an outage, a track has no name until the detector has seen it again.
    is_sure = True
    for before, frame in pairwise(frame for frame in frames if frame["source"] == "blue"):
        is_sure = frame["inferred"] or (is_sure and frame["pts"] - before["pts"] <= 1)
        assert names_in(frame) == (["blue"] if is_sure else [])
    assert all(names_in(frame) == ["red"] for frame in red)
