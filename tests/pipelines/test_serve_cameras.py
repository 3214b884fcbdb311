"""`gst-npu serve` with the cameras that people really have."""

import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from network import logins_in, mjpeg_camera, red_jpeg, relay, web_server
from product import Camera, decoded, launch, portrait
from servers import own_certificate, wait_for
from service import DETECT, Service


def test_a_snapshot_address_and_a_stream_with_no_first_boundary_run_steadily():
    with web_server("image/jpeg", red_jpeg()) as snapshot, mjpeg_camera("boundary last") as stream:
        cameras = {"snapshot": {"uri": snapshot}, "stream": {"uri": stream}}
        with Service(cameras=cameras) as service:
            for name in cameras:
                service.wait_for_frames(name, 4)
                assert [service.camera(name)[key] for key in ("state", "restarts")] == [
                    "running",
                    0,
                ]


def test_the_second_between_a_folders_photographs_is_no_stall():
    for name in "a", "b":
        portrait(f"photos/{name}.png")
    uris = {"path": "photos", "address": Path("photos").resolve().as_uri()}
    with Service(stall=0.5, cameras={name: {"uri": uri} for name, uri in uris.items()}) as service:
        for name in uris:
            service.wait_for_frames(name, 2)
            assert service.camera(name)["restarts"] == 0


@pytest.mark.slow
def test_a_source_that_says_nothing_of_its_silence_is_restarted():
    launch(
        "videotestsrc num-buffers=2 ! video/x-raw,framerate=1/300 ! jpegenc ! matroskamux"
        " ! filesink location=gap.mkv"
    )
    with Service(stall=0.5, cameras={"door": {"uri": "gap.mkv"}}) as service:
        wait_for(lambda: service.camera("door")["restarts"] > 0, 60)
        assert "has given no frame" in service.log()


def test_a_wrong_password_waits_for_a_reload():
    with Camera("red", "--password", "a@b#c") as camera, relay(camera) as (address, sent):
        door = {"uri": address.replace("rtsp://", "rtspt://admin:wrong@")}
        with Service(cameras={"door": door}) as service:
            assert "password" in wait_for(lambda: service.camera("door").get("error"))
            # Any other failure is tried again twice in this time.
            time.sleep(2)
            assert logins_in(sent) == 1
            service.reload()
            wait_for(lambda: service.camera("door")["restarts"] == 2)
            door["uri"] = door["uri"].replace("wrong", "a@b#c")
            service.reload()
            service.wait_until_healthy()


def test_a_cameras_own_certificate_is_trusted_by_the_fingerprint_that_the_error_gives():
    with Camera("red", "--tls", *own_certificate()) as camera:
        door = {"uri": camera.address.replace("rtsp", "rtsps")}
        with Service(cameras={"door": door}) as service:
            error = wait_for(lambda: service.camera("door").get("error"))
            assert "certificate is not trusted" in error
            door["fingerprint"] = error.split()[-1]
            service.reload()
            service.wait_until_healthy()


def test_a_secret_in_a_query_reaches_the_camera_as_it_is(monkeypatch):
    monkeypatch.setenv("PASSWORD", password := "a&b #c+d%41;é")
    with Camera("red") as camera, relay(camera) as (address, sent):
        door = {"uri": address + "?password=${PASSWORD}&channel=1"}
        with Service(cameras={"door": door}):
            requested = wait_for(lambda: sent)[0].split()[1].decode()
    assert parse_qs(urlsplit(requested).query) == {"password": [password], "channel": ["1"]}


def test_the_clip_of_a_stream_with_b_frames_has_the_cameras_timing():
    with Camera("red", "--b-frames") as camera:
        door = {"uri": camera.address, "pipeline": DETECT, "clips": {"after": 4}}
        with Service(cameras={"door": door}) as service:
            (event,) = wait_for(lambda: [one for one in service.events() if "clip" in one])
            Path("clip.mp4").write_bytes(service.ask(event["clip"]).body)
    times = [frame["pts"] for frame in launch(f"{decoded('clip.mp4')} ! npupublish ! fakesink")]
    # The jitter buffer settles in the first two seconds, and the cut may lack the last B-frames.
    steps = np.diff(times[35:-3])
    assert len(steps) >= 10 and steps == pytest.approx(1 / 15, abs=0.02)
