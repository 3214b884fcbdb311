"""Somebody who stands in a zone enters it once, whatever happens to the camera or the service."""

import json
import threading
import time
from pathlib import Path

import pytest
from network import FRAMINGS, web_server
from product import GREEN, RED, launch_fault, parse_lines, portrait
from servers import Running, wait_for
from service import Service

SQUARES = "npuinfer model=squares.onnx ! npupostproc ! nputracker"
LEFT_HALF = {"size": [1, 1], "zones": {"hall": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}}


class Hall:
    """What a Motion JPEG camera sends, twenty times a second."""

    def __init__(self):
        self.hangs_up, self.runs = threading.Event(), threading.Event()
        self.runs.set()
        self.show((RED, 20, 20))

    def show(self, *people, scale=1):
        squares = [(colour, scale * x, scale * y, scale * 40) for colour, x, y in people]
        picture = Path(portrait("hall.jpg", *squares, size=(scale * 320, scale * 240))).read_bytes()
        part = FRAMINGS["well formed"].replace(b"SIZE", b"%d" % len(picture))
        self.part = part.replace(b"JPEG", picture)

    def parts(self):
        while self.runs.wait() and not self.hangs_up.is_set():
            yield self.part
            time.sleep(0.05)
        self.hangs_up.clear()

    def go_wrong(self, wait_for_frames):
        """A reconnection, a stall in which the person moves, and a change of size."""
        self.hangs_up.set()
        wait_for(lambda: not self.hangs_up.is_set())
        wait_for_frames()
        self.runs.clear()
        time.sleep(2)
        self.show((RED, 100, 180))
        self.runs.set()
        wait_for_frames()
        self.show((RED, 100, 180), scale=2)
        wait_for_frames()


@pytest.fixture
def hall():
    camera = Hall()
    with web_server("multipart/x-mixed-replace;boundary=cut", camera.parts) as camera.address:
        yield camera


def test_in_a_launch_line(hall):
    Path("zones.yaml").write_text(json.dumps(LEFT_HALF))
    line = (
        f"npusrc uri={hall.address} ! npupyramid ! {SQUARES} ! npuzones config=zones.yaml"
        " ! npupublish mode=events location=events.jsonl ! npupublish ! fakesink"
    )
    with Running.launch(line) as running:

        def wait_for_frames():
            count = len(running.frames())
            wait_for(lambda: len(running.frames()) >= count + 20)

        wait_for_frames()
        hall.go_wrong(wait_for_frames)
        wait_for(lambda: running.frames()[-1]["width"] == 640)
        running.interrupt()
    last = running.frames()[-1]
    assert last["zones"]["hall"] == {"count": 1, "entered": 1} and last["objects"][0]["track"] > 2
    events = [event["event"] for event in parse_lines(Path("events.jsonl").read_text())]
    assert (events.count("entered"), events.count("exited")) == (1, 1)


def test_in_the_service_and_over_its_own_restarts(hall):
    config = {"cameras": {"door": {"uri": hall.address, "pipeline": SQUARES, "stall": 1}}}

    def totals(service):
        """As they are once the newest visit is in the history."""
        visits = len(service.events("left"))
        service.wait_until_healthy().wait_for_frames("door", 30)
        wait_for(lambda: len(service.events("appeared")) > visits)
        return service.camera("door")["zones"]["hall"]

    with Service(**config) as service:
        service.wait_until_healthy().ask("/api/cameras/door/zones", "PUT", LEFT_HALF)
        wait_for(lambda: service.events("entered"))
        hall.go_wrong(lambda: service.wait_for_frames("door", 20))
        assert service.camera("door")["restarts"] >= 2
        assert totals(service) == {"count": 1, "entered": 1}
        service.interrupt()
    # This one is killed.
    with Service(**config) as service:
        assert totals(service) == {"count": 1, "entered": 1}
    hall.show((RED, 100, 180), (GREEN, 20, 20))
    with Service(**config) as service:
        wait_for(lambda: len(service.events("entered")) > 1)
        assert totals(service) == {"count": 2, "entered": 2}


@pytest.mark.parametrize(("value", "cause"), [("2", "occupied"), ("hall:\\ -1", "hall")])
def test_a_bad_number_of_earlier_objects_is_refused(value, cause):
    Path("zones.yaml").write_text(json.dumps(LEFT_HALF))
    line = f"videotestsrc num-buffers=1 ! npuzones config=zones.yaml occupied={value} ! fakesink"
    assert cause in launch_fault(line)
