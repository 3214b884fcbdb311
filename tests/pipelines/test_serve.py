"""`gst-npu serve`: its file, its events and what it keeps."""

import io
import json
import os
import re
import resource
import shutil
import socket
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import BLUE, RED, TINY_FLAGS, Camera, decoded, launch, portrait, run, tool
from servers import wait_for
from service import DETECT, MIDDLE, NAME, Service, check_metrics, walk

FAILS_SLOWLY = "npuinfer model=broken.onnx backend=scripted device=load=1500"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("version: 2\ncameras: {}", 1, "Upgrade it"),
        ("cameras:\n  door:\n    url: a.mp4", 3, "Did you mean 'uri'"),
        ("cameras:\n  door:\n    stall: 3", 2, "'uri' is missing"),
        ("cameras:\n  door:\n    uri: rtps://127.0.0.1/a", 3, "reads rtps://"),
        ("cameras:\n  door:\n    uri: a.mp4\n    pipeline: npudetekt", 4, "npudetekt"),
        ("cameras:\n  door:\n    uri: a.mp4\n    pipeline: npudetect model=nope", 4, "'nope'"),
        (f"cameras:\n  door:\n    uri: a.mp4\n    pipeline: {FAILS_SLOWLY}", 4, "broken.onnx"),
        ("cameras:\n  door:\n    uri: a.mp4\n    pipeline: npupyramid npumotion", 4, "! missing"),
        ("cameras:\n  door:\n    uri: ${NO_SUCH_VARIABLE}", 3, "is not set"),
        ("cameras:\n  ../door:\n    uri: a.mp4", 2, "no /"),
        ("cameras:\n  door: {uri: a.mp4}\n  door: {uri: b.mp4}", 3, "twice"),
        ("clips: true\ncameras:\n  door: {uri: a.mp4, blur: face}", 1, "would show"),
        (
            "clips: yes\ncameras:\n  a: {uri: a.mp4, pipeline: npuoverlay blur=face}",
            1,
            "would show",
        ),
        (
            "blur: face\ncameras:\n  a: {uri: a.mp4, pipeline: npuzones config=z.yaml}",
            1,
            "own zones",
        ),
        ("listen: 0.0.0.0:0\ncameras:\n  door: {uri: a.mp4}", 1, "needs a token"),
        ("listen: 127.0.0.1:http\ncameras:\n  door: {uri: a.mp4}", 1, "ADDRESS:PORT"),
        ("token: short\ncameras:\n  door: {uri: a.mp4}", 1, "16 characters"),
        ("mqtt: 127.0.0.1\ncameras:\n  door: {uri: a.mp4}", 1, "mqtt://HOST"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_before_anything_starts(text, line, cause):
    Path("site.yaml").write_text(text)
    Path("z.yaml").write_text(json.dumps(MIDDLE))
    shutil.copy(Path(os.environ["TINY_MODELS"], "squares.yaml"), "broken.yaml")
    Path("broken.onnx").write_text("cut short")
    said = run("gst-npu", "serve", "site.yaml", status=1).stderr
    assert f"site.yaml:{line}: " in said and cause in said
    assert not Path("site.data").exists()


def test_a_file_from_a_windows_editor_is_in_order():
    text = f"Version: 1\r\ncameras:\r\n  前门:\r\n    uri: a.mp4\r\n    pipeline: {DETECT}\r\n"
    Path("site.yaml").write_text(text, encoding="utf-16")
    assert tool("serve", "site.yaml", "--check") == {"cameras": 1}
    assert "前门: there is no file" in run("gst-npu", "serve", "site.yaml", "--check").stderr


def test_a_file_plays_in_real_time_and_its_events_are_those_of_npupublish():
    name = 'front "door" \\'
    cameras = {name: {"uri": walk(), "pipeline": DETECT}, "plain": {"uri": "walk.mp4"}}
    with Service(cameras=cameras) as service:
        wait_for(lambda: service.events("left"))
        events = service.events()[::-1]
        assert service.camera("plain")["frames"] > 0
        metrics = check_metrics(service)
        crop = Image.open(io.BytesIO(service.ask(events[1]["crop"]).body))
        assert service.json(f"/api/events?before={events[1]['id']}&limit=1")["events"] == events[:1]
        assert service.json("/api/events?camera=plain")["events"] == []
        service.interrupt()
    assert re.search(r'^gst_npu_frames_total\{camera="plain"\} [1-9]', metrics, re.M)
    assert 'gst_npu_pictures_total{camera="front \\"door\\" \\\\"} 0' in metrics
    assert crop.getpixel((crop.width // 2, crop.height // 2)) == pytest.approx(RED, abs=12)
    published = launch(
        f"{decoded('walk.mp4')} ! npupyramid ! {DETECT} ! npupublish mode=events ! fakesink"
    )
    for own, other in zip(events[:2], published, strict=True):
        assert own["source"] == name
        assert {key: own[key] for key in other if key != "time"} | {"time": other["time"]} == other
    first, last = (np.datetime64(event["time"][:-1]) for event in events[:2])
    assert last - first > np.timedelta64(700, "ms")


def entered(service):
    return service.camera("door").get("zones", {}).get("middle", {}).get("entered", 0)


def test_events_and_totals_outlast_a_kill_and_a_full_disk():
    config = {"cameras": {"door": {"uri": walk(), "pipeline": DETECT}}}
    with Service(**config) as service:
        service.wait_until_healthy().ask("/api/cameras/door/zones", "PUT", MIDDLE)
        wait_for(lambda: entered(service))
        shown = service.events()

    with Service(**config) as service:
        assert service.events()[-len(shown) :] == shown
        service.wait_until_healthy()
        before = service.events("entered")
        no_limit = resource.RLIM_INFINITY
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, no_limit))
        wait_for(lambda: service.json("/healthz")["parts"]["history"]["state"] == "failing")
        assert service.json("/healthz")["status"] == "degraded"
        stored, frames = service.events(), service.camera("door")["frames"]
        assert stored[-len(shown) :] == shown
        wait_for(lambda: service.camera("door")["frames"] > frames + 45)
        assert service.events() == stored
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (no_limit, no_limit))
        wait_for(lambda: service.json("/healthz")["status"] == "ok")
        # The visit that passed meanwhile has waited in memory.
        assert len(service.events("entered")) > len(before)
        wait_for(lambda: entered(service) == len(service.events("entered")))
        assert service.camera("door")["restarts"] == 0


def test_a_history_keeps_to_its_age_and_size_and_a_newer_one_is_refused():
    config = {"cameras": {"door": {"uri": "missing.mp4"}}}
    with Service(**config) as service:
        wait_for(lambda: service.camera("door")["state"] == "reconnecting")
        assert "another service uses" in run("gst-npu", "serve", "site.yaml", status=1).stderr
    now = int(time.time() * 1000)
    with closing(sqlite3.connect("site.data/history.db", isolation_level=None)) as history:
        history.executemany(
            "INSERT INTO events (camera, visit, time, since, json, blur, crop)"
            " VALUES ('door', '', ?1, ?1, json_object('event', 'left'), '', zeroblob(5000))",
            [(now - 3 * 86_400_000,)] + [(now - 400 + number,) for number in range(400)],
        )
    with Service(keep={"days": 2}, **config) as service:
        wait_for(lambda: len(service.events()) == 400)
        service.config["keep"]["megabytes"] = 1
        service.reload()
        wait_for(lambda: len(service.events()) < 400)
        assert [event["id"] for event in service.events()] == list(range(401, 301, -1))
    assert os.path.getsize("site.data/history.db") <= 1 << 20
    with closing(sqlite3.connect("site.data/history.db")) as history:
        history.execute("PRAGMA user_version = 2")
    assert "Upgrade it" in run("gst-npu", "serve", "site.yaml", status=1).stderr


def test_a_reload_changes_only_what_changed_and_a_bad_file_nothing():
    with Camera("red") as camera:
        cameras = {name: {"uri": camera.address} for name in ("same", "changed", "gone")}
        with Service(pipeline=DETECT, cameras=cameras) as service:
            wait_for(lambda: len(service.events("appeared")) == 3)
            assert "site.yaml:2: " in service.reload("cameras:\n  same: {url: a}")
            assert service.json("/healthz")["parts"]["config"]["state"] == "failing"
            service.config["data"] = "elsewhere"
            assert "needs a restart" in service.reload()
            assert service.events("left") == []

            del service.config["data"]
            cameras["changed"]["stall"] = 9
            cameras["new"] = cameras.pop("gone")
            assert service.reload() == "reload: done\n"
            wait_for(
                lambda: len(service.events("appeared")) == 5 and len(service.events("left")) == 2
            )
            assert {event["source"] for event in service.events("left")} == {"changed", "gone"}
            health = service.json("/healthz")
            assert (health["status"], list(health["cameras"])) == ("ok", ["same", "changed", "new"])


def test_a_warning_of_an_element_is_in_the_status():
    with Service(cameras={"door": {"uri": walk(), "pipeline": DETECT, "blur": "faces"}}) as service:
        assert "Did you mean 'face'" in wait_for(lambda: service.camera("door").get("last_warning"))


def test_no_visitor_who_can_be_enrolled_is_one_of_the_dark_faces_that_all_look_alike(assets):
    faces = "npudetect model=retinaface ! npuresizer refresh-interval=15 ! npuinfer model=mobilefacenet ! npupostproc"
    clip = decoded(assets / "data/demo/short_hamilton_clip.mp4")
    launch(
        f"{clip} ! {faces} ! npupublish mode=visits embeddings=true location=visits.jsonl ! fakesink"
    )
    visits = map(json.loads, Path("visits.jsonl").read_text().splitlines())
    good = np.array([one["embedding"] for one in visits if one.get("quality", 0) >= 0.6])
    # The singer has two visits, and nobody has more.
    assert len(good) >= 6 and (good @ good.T > 0.4).sum(axis=1).max() == 2


def test_a_tracker_is_put_in_and_no_start_empties_the_file_of_a_publisher():
    Path("npupostproc!.jsonl").write_text("earlier\n")
    pipeline = (
        'npupublish location="npupostproc!.jsonl" ! npuinfer model=squares.onnx ! npupostproc'
    )
    with Service(cameras={"door": {"uri": walk(), "pipeline": pipeline}}) as service:
        wait_for(lambda: len(service.events("appeared")) >= 2)
        tool("serve", "site.yaml", "--check")
    lines = Path("npupostproc!.jsonl").read_text().splitlines()
    assert lines[0] == "earlier" and len(lines) > 41


@pytest.mark.parametrize("live", [False, True])
def test_a_clip_is_cut_from_the_cameras_own_stream(live):
    with Camera("red") as camera:
        door = {"uri": camera.address if live else walk(), "clips": {"before": 1, "after": 1}}
        with Service(pipeline=DETECT, cameras={"door": door}) as service:
            event = wait_for(lambda: [one for one in service.events() if "clip" in one])[-1]
            clip = service.ask(event["clip"]).body
            assert service.ask(event["clip"], Range="bytes=4-7")[::2] == (206, b"ftyp")
    Path("clip.mp4").write_bytes(clip)
    frames = launch(f"{decoded('clip.mp4')} ! npupyramid ! {DETECT} ! npupublish ! fakesink")
    assert len(frames) >= 10 and any(frame["objects"] for frame in frames)
    if not live:
        assert clip[clip.index(b"mdat") + 1000 :][:300] in Path("walk.mp4").read_bytes()


def test_removing_a_person_erases_their_pictures_and_nobody_elses():
    for name, colour in {"Ruby": RED, "Sky": BLUE}.items():
        tool(
            "gallery",
            "add",
            "people.db",
            name,
            portrait("a.png", (colour, 60, 60, 100)),
            *TINY_FLAGS,
        )
    cameras = {"red": {"uri": walk()}, "blue": {"uri": walk("blue.mp4", BLUE)}}
    with Service(pipeline=NAME + "people.db", clips={"after": 0.5}, cameras=cameras) as service:

        def events_of(name):
            return [one for one in service.events() if one.get("identity", {}).get("name") == name]

        def pictures_of(name):
            return {
                key: one[key] for one in events_of(name) for key in ("crop", "clip") if key in one
            }

        wait_for(lambda: len(pictures_of("Ruby")) == len(pictures_of("Sky")) == 2)
        gone, kept = pictures_of("Ruby"), pictures_of("Sky")
        assert service.json("/api/people?name=Ruby", "DELETE") == {"name": "Ruby", "faces": 1}
        assert [service.ask(path).status for path in (*gone.values(), *kept.values())] == [
            404,
            404,
            200,
            200,
        ]
        assert "embedding" not in json.dumps(service.events())
        service.interrupt()
    # A new gallery has removed nobody, though it may get the old file's inode.
    os.mkdir("fresh")
    shutil.copy("people.db", "fresh")
    os.remove("people.db")
    tool("gallery", "add", "people.db", "Ruby", portrait("a.png", (RED, 60, 60, 100)), *TINY_FLAGS)
    with Service(pipeline=NAME + "people.db", cameras={"red": cameras["red"]}) as service:
        wait_for(lambda: len(events_of("Ruby")) >= 4)
        assert pictures_of("Sky").keys() == kept.keys()
    shutil.copy("fresh/people.db", "people.db")
    with Service(pipeline=NAME + "people.db", cameras=cameras) as service:
        newest = service.events()[0]["id"]
        wait_for(lambda: events_of("Sky")[0]["id"] > newest + 4)
    # The command's removal counts too, even while the service is stopped.
    tool("gallery", "remove", "people.db", "Sky")
    with Service(pipeline=NAME + "people.db", cameras=cameras) as service:
        wait_for(lambda: not events_of("Sky"))
        service.interrupt()
    assert not re.search(b"Ruby|Sky", Path("site.data/history.db").read_bytes())


def test_a_visitor_can_be_enrolled_again_after_a_removal_from_two_galleries():
    tool("gallery", "add", "more.db", "Ruby", portrait("a.png", (BLUE, 60, 60, 100)), *TINY_FLAGS)
    door = {"uri": walk(), "pipeline": NAME + "people.db ! npumatch gallery=more.db"}
    with Service(cameras={"door": door, "plain": {**door, "crops": False}}) as service:

        def visits(camera):
            return [one for one in service.events("left") if one["source"] == camera]

        def enrol(name, visit):
            return service.ask("/api/people", "POST", {"name": name, "event": visit["id"]}).status

        assert enrol("Ruby", wait_for(lambda: visits("plain"))[0]) == 400
        first, second = wait_for(lambda: len(visits("door")) >= 2 and visits("door"))[-2:]
        assert [enrol("Ruby", first), enrol("Rose", first)] == [201, 400]
        assert service.json("/api/people?name=Ruby", "DELETE")["faces"] == 2
        wait_for(lambda: service.json("/api/people")["people"] == [])
        assert enrol("Ruby", second) == 201
        frames = service.camera("door")["frames"]
        wait_for(lambda: service.camera("door")["frames"] > frames + 40)
        assert {one["id"]: one.get("enrolled_as") for one in visits("door")}[second["id"]] == "Ruby"


def test_blur_holds_in_every_picture_also_in_those_from_before_it():
    rows, columns = np.indices((240, 320))
    pixels = np.zeros((240, 320, 3), np.uint8)
    pixels[60:180, 100:220, 0] = np.where((rows // 4 + columns // 4) % 2, 255, 170)[60:180, 100:220]
    Image.fromarray(pixels).save("face.png")
    launch(
        f"{decoded('face.png')} ! imagefreeze num-buffers=15 ! video/x-raw,format=I420,framerate=15/1"
        " ! x264enc pass=quant quantizer=5 ! mp4mux ! filesink location=face.mp4"
    )

    def detail(path):
        answer = wait_for(lambda: (found := service.ask(path)).status == 200 and found)
        red = np.asarray(Image.open(io.BytesIO(answer.body)).convert("L"), float)
        y, x = (side // 2 for side in red.shape)
        return np.abs(np.diff(red[y - 16 : y + 16, x - 16 : x + 16])).mean()

    door = {"uri": "face.mp4", "pipeline": NAME + "people.db", "clips": {"after": 0.3}}
    with Service(cameras={"door": door}) as service:
        old = wait_for(lambda: service.events("left"))[-1]
        clip = wait_for(lambda: service.events("appeared")[-1].get("clip"))
        assert min(detail(old["crop"]), detail("/api/cameras/door/picture")) > 4
        door.update(blur="face", clips=False)
        service.reload()
        assert detail("/api/cameras/door/picture") < 1.5
        new = wait_for(lambda: [one for one in service.events("left") if "crop" in one])[0]
        assert detail(new["crop"]) < 1.5 and "can_enrol" not in new
        assert [service.ask(path).status for path in (old["crop"], clip)] == [404, 404]
        # An exclusion removes the object from the results, but must not show it.
        everything = {"size": [1, 1], "exclusions": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
        assert service.ask("/api/cameras/door/zones", "PUT", everything).status == 200
        wait_for(lambda: service.camera("door")["objects"] == 0)
        assert detail("/api/cameras/door/picture") < 1.5
        service.config["cameras"] = {"renamed": door}
        service.reload()
        assert [service.ask(path).status for path in (old["crop"], clip)] == [404, 404]


def test_systemd_hears_of_readiness_life_and_the_end(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        address = f"gst-npu-test-{os.getpid()}"
        systemd.bind("\0" + address)
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + address)
        with Service(cameras={"door": {"uri": "missing.mp4"}}) as service:
            assert [systemd.recv(100) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
            service.process.terminate()
            wait_for(lambda: systemd.recv(100) == b"STOPPING=1")
            assert service.process.wait(30) == 0
