"""gst-npu gallery and eval."""

import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image
from product import (
    BLUE,
    GREEN,
    RED,
    TINY_FLAGS,
    decoded,
    faces_in,
    launch,
    launch_fault,
    portrait,
    recognise,
    run,
    tool,
)
from servers import Running

TINY_STAGES = recognise("squares.onnx", "colour.onnx")


def add(name, *arguments, status=0):
    result = tool("gallery", "add", "people.db", name, *arguments, *TINY_FLAGS, status=status)
    return [photograph["verdict"] for photograph in result["photographs"]]


def people():
    return {p["name"]: p["photographs"] for p in tool("gallery", "list", "people.db")["people"]}


def name_of(colour):
    picture = portrait("probe.png", (colour, 60, 60, 100))
    (face,) = faces_in(picture, f"{TINY_STAGES} ! npumatch gallery=people.db")
    return face.get("identity", {}).get("name")


def test_each_photograph_gets_a_verdict():
    Path("text.jpg").write_text("not a picture")
    good = portrait("good.png", (RED, 60, 60, 100), (BLUE, 250, 10, 20))
    verdicts = add(
        "red",
        portrait("empty.png"),
        good,
        portrait("two.png", (RED, 10, 10, 80), (GREEN, 200, 100, 90)),
        portrait("tiny.png", (RED, 60, 60, 20)),
        "text.jpg",
        "absent.jpg",
        good,
    )
    assert verdicts == [
        "no face",
        "enrolled",
        "several faces",
        "too small",
        "unreadable",
        "unreadable",
        "already enrolled",
    ]
    assert people() == {"red": 1}
    assert (name_of(RED), name_of(BLUE)) == ("red", None)


def test_enrolling_nobody_fails_and_makes_no_file():
    assert add("red", portrait("empty.png"), status=1) == ["no face"]
    assert not Path("people.db").exists()


@pytest.mark.parametrize(("pick", "colour"), [("1", BLUE), ("largest", GREEN), ("central", RED)])
def test_one_face_of_several_can_be_picked(pick, colour):
    group = portrait("group.png", (BLUE, 0, 0, 60), (RED, 130, 90, 60), (GREEN, 220, 140, 100))
    assert add("picked", group, "--face", pick) == ["enrolled"]
    assert name_of(colour) == "picked"


def test_another_model_is_refused_by_name():
    picture = portrait("red.png", (RED, 60, 60, 100))
    add("red", picture)
    other = ["--detector", "squares.onnx", "--embedder", "other-colour.onnx"]
    stages = recognise("squares.onnx", "other-colour.onnx")
    for fault in (
        tool("gallery", "add", "people.db", "red", picture, *other, status=1)["error"],
        launch_fault(f"{decoded(picture)} ! {stages} ! npumatch gallery=people.db ! fakesink"),
    ):
        assert "model colour" in fault and "from other-colour" in fault


def test_a_person_can_be_removed():
    add("红 色", portrait("red.png", (RED, 60, 60, 100)))
    assert "红 色" in run("gst-npu", "gallery", "list", "people.db").stdout
    assert "nobody called" in tool("gallery", "remove", "people.db", "blue", status=1)["error"]
    assert tool("gallery", "remove", "people.db", "红 色")["removed"] == 1
    assert people() == {} and name_of(RED) is None


def test_pictures_can_come_from_a_camera(tmp_path):
    launch(
        "videotestsrc num-buffers=60 pattern=ball foreground-color=0xffff0000"
        " ! video/x-raw,format=I420,width=128,height=96 ! jpegenc ! avimux ! filesink location=camera.avi"
    )
    verdicts = add(
        "red", "--camera", (tmp_path / "camera.avi").as_uri(), "--shots", 3, "--min-size", 30
    )
    assert len(verdicts) == 3 and verdicts[0] == "enrolled"
    assert name_of(RED) == "red"
    fault = tool("gallery", "add", "people.db", "red", "--camera", "nothing", *TINY_FLAGS, status=1)
    assert "nothing" in fault["error"]


def test_a_folder_as_people_keep_it(assets):
    upright = Image.open(assets / "data/demo/lin-manuel-miranda.png").convert("RGB")
    folder = Path("my photos/miranda 米兰达")
    (folder / "2024").mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(folder / "IMG 0001.JPG", exif=exif)
    upright.convert("L").save(folder / "2024/grey.jpeg")
    # Another face lies under the transparent half, where no viewer shows it.
    cut_out = Image.new("RGBA", (1200, 612))
    cut_out.paste(Image.open(assets / "data/demo/alex-lacamoire.png"), (720, 0))
    cut_out.putalpha(0)
    cut_out.paste(upright)
    cut_out.save(folder / "cut out.png")
    for stray in (".DS_Store", "Thumbs.db", "notes.txt", "._IMG 0001.JPG", "../README"):
        (folder / stray).write_text("stray")

    result = tool("gallery", "import", "people.db", "my photos")
    assert [photograph["verdict"] for photograph in result["photographs"]] == ["enrolled"] * 3
    assert people() == {"miranda 米兰达": 3}
    for picture in ("IMG 0001.JPG", "2024/grey.jpeg", "cut out.png"):
        Path("one.db").unlink(missing_ok=True)
        tool("gallery", "add", "one.db", "miranda", folder / picture)
        stages = f"{recognise()} ! npumatch gallery=one.db"
        (face,) = faces_in(assets / "data/demo/lin-manuel-miranda.png", stages)
        assert face["identity"]["similarity"] > 0.85


def test_lfw_scores_each_fold_at_the_others_threshold():
    for name, colours in {"A": [RED, RED], "B": [GREEN, GREEN], "C": [BLUE, RED]}.items():
        for number, colour in enumerate(colours, 1):
            portrait(f"lfw/{name}/{name}_{number:04}.jpg", (colour, 100, 60, 100))
    pairs = "3 1\nA 1 2\nA 1 B 1\nB 1 2\nB 1 C 1\nC 1 2\nA 1 C 1\n"
    Path("lfw/pairs.txt").write_text(pairs)
    assert tool("eval", "lfw", "lfw", "--folds", 2, *TINY_FLAGS)["accuracy"] == 1
    assert tool("eval", "lfw", "lfw", *TINY_FLAGS)["folds"][2]["accuracy"] == 0.5

    Path("short.txt").write_text(pairs[:-8])
    assert "promises 6" in tool("eval", "lfw", "lfw", "--pairs", "short.txt", status=1)["error"]
    shutil.rmtree("lfw/C")
    assert "C_0001.jpg" in tool("eval", "lfw", "lfw", status=1)["error"]


@pytest.mark.parametrize("share", [0.001, 0.01])
def test_false_accepts_is_refused_for_a_model_that_cannot_keep_to_it(share):
    tool("gallery", "add", "people.db", "Red", portrait("a.png", (RED, 60, 60, 100)), *TINY_FLAGS)
    stages = recognise("squares.onnx", "colour.onnx")
    line = f"{decoded('a.png')} ! {stages} ! npumatch gallery=people.db false-accepts={share} ! fakesink"
    assert "has no impostors" in launch_fault(line)


SWAPPER = """
import sqlite3, sys, time, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(sys.argv[1])
pipeline.set_state(Gst.State.PLAYING)
busy = sqlite3.connect("new.db", isolation_level=None)
for line in sys.stdin:
    if line == "swap\\n":
        busy.execute("BEGIN EXCLUSIVE")
        pipeline.get_by_name("match").set_property("gallery", "new.db")
    elif line == "start another\\n":
        other = Gst.parse_launch("videotestsrc ! npumatch gallery=third.db ! fakesink")
        other.set_state(Gst.State.PLAYING)
        print("started", flush=True)
    else:
        busy.close()
"""


def test_no_camera_waits_while_a_new_gallery_is_read():
    for gallery, name in (("old.db", "Old"), ("new.db", "New")):
        tool("gallery", "add", gallery, name, portrait("a.png", (RED, 60, 60, 100)), *TINY_FLAGS)
    line = (
        f"videotestsrc is-live=true pattern=red ! {recognise('squares.onnx', 'colour.onnx')}"
        " ! npumatch name=match gallery=old.db ! npupublish ! fakesink"
    )
    with Running(sys.executable, "-c", SWAPPER, line) as application:
        application.until('"name":"Old"')
        application.type("swap")
        for _ in range(15):
            application.until('"name":"Old"')
        application.type("start another")
        application.until("started")
        application.type("unlock")
        application.until('"name":"New"')
