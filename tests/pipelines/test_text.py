"""Plates and signs, on real weights."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from product import ROOT, frame_of, frames_of_pictures, launch, parse_lines, run, tool

READ_PLATES = (
    "npuinfer model=plate-detector ! npupostproc ! npuresizer ! npuinfer model=text-reader"
    " ! npupostproc"
)
CROPS = (
    "京PL3N67 皖A160R9 皖A373H7 皖A56384 皖A782U2 皖A933V2 皖AB003S 皖ACA352 皖AER805 皖AGG417 皖AJ2Z23"
    " 皖AL193R"
).split()


def texts_in(frame):
    """Without spaces and punctuation."""
    return [
        re.sub(r"\W", "", one["attributes"]["text-reader"]["text"])
        for one in frame["objects"]
        if "attributes" in one
    ]


def test_a_slanted_plate_is_straightened_and_read(text_models):
    frame = frame_of(text_models / "data/plates/street.jpg", READ_PLATES)
    assert texts_in(frame) == ["苏ED51712"]
    (plate,) = frame["objects"]
    assert np.allclose(
        plate["corners"], [(1757, 786), (1874, 748), (1873, 813), (1756, 852)], atol=9
    )
    assert plate["angle"] == pytest.approx(-20, abs=4)


def test_two_of_three_european_plates_are_read(text_models, record_property):
    plates = {"eu2": "GWAGEN", "eu4": "BIMMIAN", "eu6": "WOBVWMK4"}
    paths = [text_models / f"data/plates/eu/{name}.jpg" for name in plates]
    frames = frames_of_pictures(paths, READ_PLATES)
    read = sum(text in texts_in(frame) for text, frame in zip(plates.values(), frames, strict=True))
    record_property("read", read)
    assert read >= 2


def test_lprnet_reads_eleven_of_twelve_crops(assets):
    Path("lprnet.yaml").write_text(
        "file: lprnet_fixed.onnx\ninput: {format: bgr, mean: 127.5, std: 128}\n"
        "decoder: {type: ctc, labels: lprnet_chars.txt}"
    )
    paths = sorted((assets / "data/plates/cn").glob("*.jpg"))
    frames = frames_of_pictures(paths, "npuinfer model=lprnet.yaml ! npupostproc")
    read = [frame["attributes"]["lprnet"]["text"] for frame in frames]
    assert sum(text == right for text, right in zip(read, CROPS, strict=True)) >= 11


@pytest.mark.parametrize(
    ("script", "picture", "lines"),
    [
        ("text", "text/scenetext01.jpg", "NOTICE DOUBLE PARKING PROHIBITED ATALLTIMES"),
        ("text", "text/scenetext02.jpg", "SportsCentre ConferenceCentre CarParks"),
        ("text", "text/scenetext05.jpg", "NOPARKING NOPARKING"),
        ("plates", "plates/street.jpg", "苏ED51712"),
    ],
)
def test_the_scripts_read_from_the_top_down(text_models, script, picture, lines):
    done = run(ROOT / "pipelines" / script, "-o", "drawn.png", text_models / "data" / picture)
    (frame,) = parse_lines(done.stdout)
    assert [text for text in texts_in(frame) if text in lines.split()] == lines.split()


def sign(path, text, degrees=0):
    picture = np.full((480, 1280, 3), 255, np.uint8)
    cv2.putText(
        picture, text, (640 - 12 * len(text), 250), cv2.FONT_HERSHEY_DUPLEX, 1.2, (0, 0, 0), 2
    )
    turn = cv2.getRotationMatrix2D((640, 240), -degrees, 1)
    cv2.imwrite(path, cv2.warpAffine(picture, turn, (1280, 480), borderValue=(255, 255, 255)))
    return path


READ_SIGNS = READ_PLATES.replace("plate-detector", "text-detector")


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("EMERGENCY EXIT", 30),
        ("EMERGENCY EXIT", 90),
        ("Deliveries between seven and eleven only", -8),
    ],
)
def test_turned_and_long_lines_are_read(text_models, text, degrees):
    frame = frame_of(sign("sign.png", text, degrees), READ_SIGNS)
    assert texts_in(frame) == [text.replace(" ", "")]


def test_a_tracks_readings_outvote_a_wrong_one(text_models):
    for number, text in enumerate(["GATE 153", "GATE 153", "GATE 158", "GATE 153"]):
        sign(f"{number}.png", text)
    source = "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec ! videoconvert"

    def readings(stages):
        return list(
            map(texts_in, launch(f"{source} ! npupyramid ! {stages} ! npupublish ! fakesink"))
        )

    assert readings(READ_SIGNS)[2] == ["GATE158"]
    assert (
        readings(READ_SIGNS.replace("npuresizer", "nputracker ! npuresizer")) == [["GATE153"]] * 4
    )


@pytest.mark.parametrize(
    ("card", "folder", "decoder"),
    [
        ("text-reader", "plates/cn", "ctc"),
        pytest.param("text-detector", "text", "db", marks=pytest.mark.slow),
    ],
)
def test_info_finds_the_cards_of_pp_ocr(text_models, card, folder, decoder):
    Path("mine.onnx").symlink_to(tool("info", card)["file"])
    assert tool("info", "mine.onnx")["outputs"]
    result = tool("info", "mine.onnx", "--images", text_models / "data" / folder)
    assert f"type: {decoder}\n" in result["proposed_card"]
