"""Models see a picture as a person would: upright, and with square pixels."""

from pathlib import Path

import numpy as np
import pytest
from crowds import save, stored
from PIL import Image
from product import (
    BLUE,
    RED,
    ROOT,
    TINY_FLAGS,
    decoded,
    frame_of,
    launch,
    launch_fault,
    parse_lines,
    portrait,
    run,
    tool,
)

SQUARES = "npuinfer model=squares.onnx ! npupostproc"
TAGS = {
    2: "flip-rotate-0",
    3: "rotate-180",
    4: "flip-rotate-180",
    5: "flip-rotate-270",
    6: "rotate-90",
    7: "flip-rotate-90",
    8: "rotate-270",
}


def upright():
    return Image.open(portrait("upright.png", (RED, 40, 20, 60), (BLUE, 200, 120, 100)))


def tagged(orientation):
    stored(upright(), orientation).save("stored.png")
    return f"{decoded('stored.png')} ! taginject tags=image-orientation={TAGS[orientation]}"


def assert_upright(frame):
    assert (frame["width"], frame["height"]) == (320, 240)
    boxes = [face["box"] for face in frame["objects"]]
    assert np.allclose(boxes, [[40, 20, 60, 60], [200, 120, 100, 100]], atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_a_photograph_is_turned_as_its_exif_data_says(name, orientation):
    assert_upright(frame_of(save(upright(), name, orientation), SQUARES))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_its_tag_says(orientation):
    stored(upright(), orientation).save("a.tif", tiffinfo={274: orientation})
    Path("people/a").mkdir(parents=True)
    Path("people/b").mkdir()
    for copy in "a/1.tif", "a/2.tif", "b/1.tif":
        Path("people", copy).write_bytes(Path("a.tif").read_bytes())
    for uri in "a.tif", "people/b":
        assert_upright(*launch(f"npusrc uri={uri} ! {SQUARES} ! npupublish ! fakesink"))
    # The commands read photographs in another way. This condition changes nothing.
    unchanged = "--condition", "enlarged=100%", "--save-pictures", "read"
    tool("eval", "identify", "people", *unchanged, *TINY_FLAGS)
    assert np.array_equal(Image.open("read/enlarged=100%/b/1.tif.png"), upright())


@pytest.mark.parametrize("orientation", TAGS)
def test_turning_gives_the_bytes_that_videoflip_gives(orientation):
    source = (
        "videotestsrc num-buffers=1 pattern=colors ! video/x-raw,format=NV12,width=644,height=364"
    )
    source += f" ! taginject tags=image-orientation={TAGS[orientation]}"
    launch(f"{source} ! npupyramid ! filesink location=ours")
    launch(f"{source} ! videoflip video-direction=auto ! filesink location=theirs")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize(
    "before", ["videoflip video-direction=auto", "videoflip video-direction=90r", "npupyramid"]
)
def test_a_picture_that_is_already_turned_is_not_turned_again(before):
    (frame,) = launch(f"{tagged(6)} ! {before} ! npupyramid ! {SQUARES} ! npupublish ! fakesink")
    assert_upright(frame)


def test_a_mirror_before_the_pyramid_gives_the_mirror_image_of_the_upright_picture():
    mirror = "videoflip video-direction=horiz"
    for orientation in 3, 5, 6, 8:
        source = f"{tagged(orientation)} ! {mirror} ! npupyramid ! {mirror}"
        assert_upright(*launch(f"{source} ! {SQUARES} ! npupublish ! fakesink"))


@pytest.mark.parametrize("before", ["videoflip video-direction=auto", "identity"])
def test_videos_that_play_one_after_another_are_each_turned_once(before):
    branch = f"{tagged(6)} ! {before} ! c."
    line = f"concat name=c ! npupyramid ! {SQUARES} ! npupublish ! fakesink {branch} {branch}"
    first, second = launch(line)
    assert_upright(first)
    assert_upright(second)


def test_a_picture_that_is_mixed_in_sideways_is_an_error():
    line = f"compositor name=c ! videoconvert ! npupyramid ! {SQUARES} ! npupublish ! fakesink"
    branch = f"{decoded(save(upright(), 'a.jpg', 6))} ! {{}} ! c."
    assert "mixer" in launch_fault(
        f"{line} {branch.format('identity')} {branch.format('identity')}"
    )
    assert_upright(*launch(f"{line} {branch.format('npupyramid')} {branch.format('npupyramid')}"))


def test_caps_downstream_may_have_the_upright_size():
    source = decoded(save(upright(), "a.jpg", 6))
    line = f"{source} ! npupyramid ! video/x-raw,width=320,height=240 ! {SQUARES}"
    assert_upright(*launch(f"{line} ! npupublish ! fakesink"))


def test_a_videoflip_that_never_saw_the_exif_data_does_not_stop_the_turning():
    source = f"{decoded(save(upright(), 'a.jpg', 6))} ! videoflip video-direction=auto"
    assert_upright(*launch(f"{source} ! npupyramid ! {SQUARES} ! npupublish ! fakesink"))


def test_what_is_written_is_upright_and_has_no_tag_that_would_turn_it():
    source = f"filesrc location={save(upright(), 'a.jpg', 8)} ! jpegparse ! jpegdec"
    launch(f"{source} ! npupyramid ! jpegenc ! jifmux ! filesink location=out.jpg")
    written = Image.open("out.jpg")
    assert written.getexif().get(0x0112, 1) == 1
    assert np.abs(np.subtract(written, upright(), dtype=float)).mean() < 3


def test_a_crop_is_a_part_of_the_upright_picture():
    line = f"{decoded(save(upright(), 'a.jpg', 5))} ! npupyramid crop=160,80,160,160 scale=80x80 ! {SQUARES}"
    (frame,) = launch(f"{line} ! npupublish ! fakesink")
    assert np.allclose([face["box"] for face in frame["objects"]], [[20, 20, 50, 50]], atol=2)


@pytest.mark.parametrize("element", ["npuinfer", "npudetect"])
def test_a_turned_picture_without_a_pyramid_is_an_error(element):
    said = launch_fault(f"{tagged(3)} ! {element} model=squares.onnx ! fakesink")
    assert "Put an npupyramid before" in said


def test_a_video_with_a_rotation_tag_gives_the_same_in_the_scripts_and_in_a_line(assets):
    case = assets / "cases/rotation-tag"
    stages = f"npupyramid ! npuinfer model={case}/blob.yaml ! npupostproc"
    frames = launch(f"{decoded(case / 'clip.mp4')} ! {stages} ! npupublish ! fakesink")
    for clip in case / "clip.mp4", (case / "clip.mp4").as_uri():
        run(ROOT / "pipelines/detect", "-m", case / "blob.yaml", "-r", "out", clip)
        frames += parse_lines(Path("out").read_text())
    assert len(frames) == 9
    for frame in frames:
        assert frame["objects"][0]["box"] == pytest.approx([480, 260, 120, 60], abs=3)


SQUEEZE = "videoscale add-borders=false ! video/x-raw,width={},height={},pixel-aspect-ratio={}"


@pytest.mark.parametrize(
    "squeeze",
    [SQUEEZE.format(480, 564, "2/1"), SQUEEZE.format(960, 282, "1/2"), "npupyramid scale=480x564"],
)
@pytest.mark.parametrize(
    "detector", ["npuinfer model=retinaface ! npupostproc", "npudetect model=retinaface"]
)
def test_pixels_that_are_not_square_give_the_same_names(assets, squeeze, detector):
    photograph = assets / "data/demo/two_people.jpg"
    for number in "12":
        tool("gallery", "add", "people.db", number, photograph, "--face", number)
    stages = f"npupyramid ! {detector} ! npuresizer ! npuinfer model=mobilefacenet ! npupostproc"
    (frame,) = launch(
        f"{decoded(photograph)} ! {squeeze} ! {stages} ! npumatch gallery=people.db ! npupublish"
        " ! fakesink"
    )
    similarities = {
        face["identity"]["name"]: face["identity"]["similarity"] for face in frame["objects"]
    }
    assert similarities == pytest.approx({"1": 1, "2": 1}, abs=0.05)


def test_a_visitors_picture_has_square_pixels():
    source = (
        f"{decoded(portrait('a.png', (RED, 100, 60, 100)))} ! {SQUEEZE.format(160, 240, '2/1')}"
    )
    launch(
        f"{source} ! npupyramid ! {SQUARES} ! nputracker ! npupublish mode=visits crops=seen ! fakesink"
    )
    (crop,) = map(Image.open, Path("seen").iterdir())
    assert crop.width == pytest.approx(crop.height, abs=8)


@pytest.mark.parametrize(
    ("borders", "box"), [("true", [40, 140, 60, 60]), ("false", [40, 40, 60, 120])]
)
def test_boxes_follow_a_scaler_that_adds_borders_or_stretches(borders, box):
    scaler = f"videoscale add-borders={borders} ! video/x-raw,width=320,height=480,pixel-aspect-ratio=1/1"
    frame = frame_of(portrait("a.png", (RED, 40, 20, 60)), f"{SQUARES} ! queue ! {scaler}")
    assert frame["objects"][0]["box"] == pytest.approx(box, abs=3)
