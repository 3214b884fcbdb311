"""The file of `gst-npu serve`: all that it says is understood or refused."""

import json
import os
import shutil
from pathlib import Path

import pytest
from product import RED, TINY, run, tool
from servers import Mosquitto, Running, wait_for
from service import DETECT, MIDDLE, NAME, Service, enrol, name_of, walk

FAILS_SLOWLY = "npuinfer model=broken.onnx backend=scripted device=load=1500"
DOOR = "cameras:\n  door:\n    uri: a.mp4\n"
FACES = f"{DOOR}    pipeline: {DETECT}\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("version: 2\ncameras: {}", 1, "Upgrade it"),
        ("cameras:\n  door:\n    url: a.mp4", 3, "Did you mean 'uri'"),
        ("cameras:\n  door:\n    stall: 3", 2, "'uri' is missing"),
        ("cameras:\n  door:\n    uri: rtps://127.0.0.1/a", 3, "reads rtps://"),
        (f"{DOOR}    pipeline: npudetekt", 4, "npudetekt"),
        (f"{DOOR}    pipeline: npudetect model=nope", 4, "'nope'"),
        (f"{DOOR}    pipeline: {FAILS_SLOWLY}", 4, "broken.onnx"),
        (f"{DOOR}    pipeline: npupyramid npumotion", 4, "! missing"),
        (f"{DOOR}    pipeline: npuinfer model=squares.onnx", 4, "npupostproc"),
        (f"{DOOR}    pipeline: npumatch gallery=~/people.db", 4, "in full"),
        ("cameras:\n  door:\n    uri: ${NO_SUCH_VARIABLE}", 3, "is not set"),
        ("cameras:\n  ../door:\n    uri: a.mp4", 2, "no /"),
        ("cameras:\n  door: {uri: a.mp4}\n  door: {uri: b.mp4}", 3, "twice"),
        ("cameras:\n  broken: {uri: a.mp4}", 2, "broken.yaml:1: "),
        (f"clips: true\n{FACES}    blur: face", 1, "would show"),
        (f"clips: yes\n{DOOR}    pipeline: {DETECT} ! npuoverlay blur=face", 1, "would show"),
        (
            f"clips: yes\n{DOOR}    pipeline: {DETECT} ! ( ( npuoverlay blur=face name=o ) ) o.",
            1,
            "would show",
        ),
        (f"{DOOR}    pipeline: {DETECT} ! npuoverlay blur=faces", 4, "Did you mean 'face'"),
        (f"{DOOR}    pipeline: {DETECT} select=people", 4, "'people'"),
        (f"{FACES}    blur: faces", 5, "Did you mean 'face'"),
        (f"{FACES}    blur: ','", 5, "labels to hide"),
        (f"{FACES}    blur: on", 5, "labels to hide"),
        (f"blur: face\n{DOOR}", 1, "needs a detector"),
        (f"{FACES}---\nblur: face", 6, "---"),
        (f"{FACES}    count: [face, people]", 5, "'people'"),
        (f"count: people\n{FACES}", 1, "'people'"),
        (f"count: face, people\n{FACES}", 1, "'people'"),
        (f"{FACES}    embeddings: true", 5, "with a gallery"),
        (f"data: ${{HOME}}/npu\n{DOOR}", 1, "no variable"),
        (f"data: ''\n{DOOR}", 1, "a folder's path"),
        (f"hosts: [cameras.example:8750]\n{DOOR}", 1, "no scheme or port"),
        (f"listen: 0.0.0.0:0\n{DOOR}", 1, "needs a token"),
        (f"listen: 127.0.0.1:http\n{DOOR}", 1, "ADDRESS:PORT"),
        (f"token: short\n{DOOR}", 1, "16 characters"),
        (f"mqtt: 127.0.0.1\n{DOOR}", 1, "mqtt://HOST"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, line, cause):
    Path("site.yaml").write_text(text)
    shutil.copy(TINY / "squares.yaml", "broken.yaml")
    Path("broken.onnx").write_text("cut short")
    os.makedirs("site.data/zones")
    Path("site.data/zones/broken.yaml").write_text("zones: {porch: [[1, 2]]}")
    said = run("gst-npu", "serve", "site.yaml", "--check", status=1).stderr
    assert f"site.yaml:{line}: " in said and cause in said


def test_nothing_starts_from_a_bad_file():
    Path("site.yaml").write_text(f"{FACES}    stall: never")
    run("gst-npu", "serve", "site.yaml", status=1)
    assert not Path("site.data").exists()


def test_a_file_from_a_windows_editor_is_in_order():
    text = f"Version: 1\r\ncameras:\r\n  前门:\r\n    uri: a.mp4\r\n    pipeline: {DETECT}\r\n"
    Path("site.yaml").write_text(text, encoding="utf-16")
    assert tool("serve", "site.yaml", "--check") == {"cameras": 1}
    assert "前门: there is no file" in run("gst-npu", "serve", "site.yaml", "--check").stderr


def test_a_released_files_max_age_becomes_the_two_times():
    line = "npudetect model=squares.onnx max-age={} ! nputracker max-age = '-1' ! npuoverlay"
    Path("site.yaml").write_text(f"{DOOR}    pipeline: {line.format(9000)}")
    assert tool("serve", "site.yaml", "--check") == {"cameras": 1}

    # Nine frames are 0.3 seconds. The two seconds of the default would outlast the video.
    with Service(cameras={"door": {"uri": walk(), "pipeline": line.format(9)}}) as service:
        wait_for(lambda: service.events("left"))
        assert service.events("left")[-1]["frame"] in (33, 34)


def test_a_quoted_value_that_holds_max_age_stays_as_it_is():
    pipeline = 'npupublish location="a max-age=5.jsonl"'
    with Service(cameras={"door": {"uri": walk(), "pipeline": pipeline}}) as service:
        service.wait_until_healthy()
    assert [path.name for path in Path().glob("*.jsonl")] == ["a max-age=5.jsonl"]


def test_a_check_takes_a_pipeline_that_drops_its_blank_frame():
    Path("site.yaml").write_text(f"{DOOR}    pipeline: identity drop-probability=1 ! {DETECT}")
    assert tool("serve", "site.yaml", "--check") == {"cameras": 1}


def test_a_check_writes_nothing_and_takes_a_pipeline_that_needs_large_frames():
    Path("video.raw").write_text("{}\n")
    Path("site.yaml").write_text(
        f"{DOOR}    count: face\n    pipeline: npupyramid crop=1000,600,400,400 ! {DETECT}"
        " ! npupublish location=new.jsonl ! tee name=t ! queue ! filesink location=video.raw t. ! queue"
    )
    tool("serve", "site.yaml", "--check")
    assert Path("video.raw").read_text() == "{}\n"
    assert not Path("new.jsonl").exists() or Path("new.jsonl").read_text() == ""


def test_what_yaml_and_a_shell_allow_is_understood(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    os.mkdir("home")
    walk("home/walk.mp4")
    with Mosquitto() as broker:
        broker.start()
        text = f"""
            listen: 127.0.0.1:0
            data: ~/npu
            blur: face
            mqtt: {{address: "mqtt://127.0.0.1:{broker.port}", topic: site, discovery: no}}
            cameras:
              cam_1: &usual {{uri: ~/walk.mp4, pipeline: {DETECT}, count: Face}}
              cam-1: {{<<: *usual, blur: off, clips: true}}
              {json.dumps("🚪")}: *usual
            """
        client = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "#", "-v"]
        with Running(*client) as listener, Service(text=text) as service:
            health = service.wait_until_healthy().json("/healthz")
            listener.until("site/cameras/cam-1/availability online")
            service.interrupt()
    assert list(health["cameras"]) == ["cam_1", "cam-1", "🚪"]
    assert {line.split("/")[0] for line in listener.all} == {"site"}
    assert Path("home/npu/history.db").exists() and not Path("~").exists()

    os.mkdir("~")
    os.rename("home/npu", "~/npu")
    assert (
        "there is a history in ./~/npu" in tool("serve", "site.yaml", "--check", status=1)["error"]
    )


@pytest.mark.parametrize("usual", ["etc", "work"])
def test_a_service_finds_its_data_and_gallery_from_any_folder(usual, monkeypatch, tmp_path):
    for name in ("etc", "work", "elsewhere"):
        os.mkdir(name)
    file = tmp_path / "etc/site.yaml"
    monkeypatch.chdir(usual)
    enrol("people.db", "Ruby", RED)
    config = {"cameras": {"door": {"uri": walk(), "pipeline": NAME + "people.db"}}}
    with Service(file, **config) as service:
        service.wait_until_healthy().ask("/api/cameras/door/zones", "PUT", MIDDLE)
        shown = wait_for(service.events)
    monkeypatch.chdir(tmp_path / "elsewhere")
    with Service("../etc/site.yaml", **config) as service:
        assert service.events()[-len(shown) :] == shown
        assert list(service.json("/api/cameras/door/zones")["zones"]) == ["middle"]
        newest = service.events()[0]["id"]
        wait_for(lambda: any(name_of(one) and one["id"] > newest for one in service.events()))
        assert service.reload() == "reload: done\n"
    assert os.listdir() == []
    os.mkdir("site.data")
    assert "both" in tool("serve", file, "--check", status=1)["error"]


def test_under_systemd_paths_start_at_the_units_working_folder(monkeypatch, tmp_path):
    for name in ("etc", "state"):
        os.mkdir(name)
    enrol("etc/people.db", "Stray", RED)
    enrol("state/people.db", "Ruby", RED)
    monkeypatch.chdir("state")
    monkeypatch.setenv("STATE_DIRECTORY", os.getcwd())
    door = {"uri": "missing.mp4", "pipeline": NAME + "people.db"}
    with Service(tmp_path / "etc/serve.yaml", cameras={"door": door}) as service:
        assert wait_for(lambda: service.json("/api/people")["people"]) == ["Ruby"]
        assert service.events() == []
    assert Path("history.db").exists()
    assert sorted(os.listdir(tmp_path / "etc")) == ["people.db", "serve.yaml"]


def test_a_zones_file_that_was_written_by_hand_is_kept_when_the_page_saves():
    by_hand = (
        "# The mat, measured in May.\nzones:\n  mat: [[0, 0], [90, 0], [90, 90]]  # not the step\n"
    )
    os.makedirs("site.data/zones")
    Path("site.data/zones/door.yaml").write_text(by_hand)
    with Service(cameras={"door": {"uri": "missing.mp4"}}) as service:
        for zones in (service.json("/api/cameras/door/zones"), MIDDLE):
            assert service.ask("/api/cameras/door/zones", "PUT", zones).status == 200
    assert sorted(os.listdir("site.data/zones")) == ["door.yaml", "door.yaml.old1"]
    assert Path("site.data/zones/door.yaml.old1").read_text() == by_hand
