"""Tracks, zones and lines give the counts that a person would, and `eval mot` scores them."""

import json
import sys
from collections import Counter
from pathlib import Path

import mot
import numpy as np
import pets
import places
import pytest
import road
from PIL import Image
from product import (
    GREEN,
    RED,
    TINY_FLAGS,
    decoded,
    launch,
    launch_fault,
    parse_lines,
    portrait,
    run,
    tool,
)

SQUARES = "npupyramid ! npuinfer model=squares.onnx ! npupostproc"


def events_in_case(assets, name):
    case = assets / "cases" / name
    events = launch(
        f"{decoded(case / 'clip.mp4')} ! npupyramid ! npuinfer model={case}/blob.yaml ! npupostproc"
        f" ! nputracker ! npuzones config={case}/zones.yaml ! npupublish mode=events ! fakesink"
    )
    return events, Counter(event["event"] for event in events)


@pytest.mark.parametrize(("name", "label"), [("class-flip", "car"), ("low-frame-rate", "person")])
def test_an_object_that_flickers_or_leaps_crosses_once(assets, name, label):
    events, counts = events_in_case(assets, name)
    assert counts == {"appeared": 1, "crossed": 1, "left": 1}
    assert (events[1]["direction"], events[2]["label"]) == ("forward", label)


@pytest.mark.parametrize("name", ["night-switch", "parked-hidden"])
def test_a_parked_car_stays_one_visit_in_the_dark_and_while_hidden(assets, name):
    counts = events_in_case(assets, name)[1]
    assert (counts["appeared"], counts["entered"]) == (1, name == "night-switch")


def test_wobbling_on_a_zones_edge_is_one_entry_at_most(assets):
    counts = events_in_case(assets, "zone-edge")[1]
    assert counts["appeared"] == 1 and counts["entered"] <= 1


@pytest.mark.parametrize("stamps", ["even", "back", "ahead", "none", "some"])
def test_durations_survive_bad_timestamps(assets, stamps):
    case = assets / "cases/timestamps"
    said = run(sys.executable, case / "feed.py", stamps, case / "blob.yaml", case / "zones.yaml")
    (visit,) = parse_lines(said.stdout)
    (last,) = parse_lines(Path("frames.jsonl").read_text())[-1]["objects"]
    assert [visit["seconds"], *last["dwell"].values()] == pytest.approx([3.9, 3.9], abs=0.15)


def film(*places):
    """A source of ten frames a second, with a red square at each x, or none."""
    for number, x in enumerate(places):
        portrait(f"{number}.png", *([] if x is None else [(RED, x, 100, 40)]))
    return "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec ! videoconvert"


def test_a_zone_with_a_least_dwell_ignores_who_passes_through():
    Path("zones.yaml").write_text("zones: {till: [[100, 0], [200, 0], [200, 240], [100, 240]]}")
    line = f"{film(*range(20, 260, 10))} ! {SQUARES} ! nputracker ! npuzones config=zones.yaml"
    assert launch(f"{line} ! npupublish ! fakesink")[-1]["zones"]["till"]["entered"] == 1
    with Path("zones.yaml").open("a") as file:
        file.write("\nmin-dwell: 2")
    assert launch(f"{line} ! npupublish ! fakesink")[-1]["zones"]["till"]["entered"] == 0


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ({"bow": [[0, 0], [100, 100], [100, 0], [0, 100]]}, "edges cross"),
        ({f"z{i}": [[0, 0], [300, i % 9], [150, 200]] for i in range(2000)}, "limit of 256"),
        ({f"z{i}": [[i, 0], [i + 1, 0], [i, 9]] for i in range(4097)}, "limit of 4096"),
    ],
)
def test_zones_that_cross_themselves_or_pass_a_limit_are_refused(zones, cause):
    Path("zones.yaml").write_text(json.dumps({"zones": zones}))
    line = f"videotestsrc num-buffers=1 ! {SQUARES} ! npuzones config=zones.yaml ! fakesink"
    assert cause in launch_fault(line)


def test_two_thousand_zones_side_by_side_are_read():
    corners = np.array([[0, 0], [6, 0], [6, 6], [0, 6]])
    bays = {f"{x}-{y}": (corners + [6 * x, 6 * y]).tolist() for x in range(50) for y in range(40)}
    Path("zones.yaml").write_text(json.dumps({"zones": bays}))
    line = f"{film(103)} ! {SQUARES} ! npuzones config=zones.yaml ! npupublish ! fakesink"
    (frame,) = launch(line)
    assert len(frame["zones"]) == 2000
    assert len(frame["objects"][0]["zones"]) == 1


def test_a_zone_that_selects_a_label_which_no_model_gives_is_an_error():
    Path("zones.yaml").write_text("zones: {all: [[0, 0], [300, 0], [150, 200]]}")
    line = f"{film(100)} ! {SQUARES} ! npuzones config=zones.yaml select=faces ! fakesink"
    assert "Did you mean 'face'?" in launch_fault(line)


@pytest.mark.parametrize("label", ["face", "Face"])
def test_the_next_face_in_the_same_place_is_another_track(label):
    Path("labels.txt").write_text(label)
    source = film(*[100] * 10, *[None] * 30, 100)
    frames = launch(
        f"{source} ! {SQUARES} labels=labels.txt ! nputracker cuts=false ! npupublish ! fakesink"
    )
    assert [frame["objects"][0]["track"] for frame in (frames[0], frames[-1])] == [1, 2]


def test_a_track_shorter_than_the_least_duration_has_no_events_and_no_crop():
    source = film(20, 20, *[None] * 10, *[250] * 8)
    publish = "npupublish mode=events min-duration=0.5 crops=crops"
    appeared, left = launch(f"{source} ! {SQUARES} ! nputracker cuts=false ! {publish} ! fakesink")
    assert (appeared["event"], appeared["track"], left["seconds"]) == ("appeared", 2, 0.7)
    (crop,) = Path("crops").iterdir()
    assert left["crop"] == str(crop) and crop.stat().st_mode & 0o077 == 0
    picture = Image.open(crop).convert("RGB")
    assert picture.getpixel((picture.width // 2, picture.height // 2)) == pytest.approx(RED, abs=8)
    assert max(picture.getpixel((2, 2))) < 8


def test_a_folder_for_crops_that_cannot_be_made_is_refused():
    Path("file").touch()
    line = f"videotestsrc num-buffers=1 ! {SQUARES} ! npupublish crops=file/crops ! fakesink"
    assert "file/crops" in launch_fault(line)


EVERY_FRAME = "npuinfer model=yolox-nano ! npupostproc {} ! nputracker"
DETECTORS = {"every frame": EVERY_FRAME, "npudetect": "npudetect model=yolox-nano {}"}


def watch(line, zones):
    """The frames, and the events."""
    Path("zones.yaml").write_text(zones)
    events = "npupublish mode=events location=events.jsonl"
    frames = launch(f"{line} ! npuzones config=zones.yaml ! {events} ! npupublish ! fakesink")
    return frames, parse_lines(Path("events.jsonl").read_text())


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_car_that_leaves_the_frame_crosses_a_line_near_its_edge(assets, detector):
    source = road.drive(assets, 25, [(220, top, 200) for top in range(60, 400, 8)])
    lines = "lines: {middle: [[0, 180], [640, 180]], low: [[0, 300], [640, 300]]}"
    frames, events = watch(f"{source} ! {DETECTORS[detector].format('')}", f"margin: 0.4\n{lines}")
    assert frames[-1]["lines"] == dict.fromkeys(["middle", "low"], {"forward": 1, "backward": 0})
    assert [event["line"] for event in events if event["event"] == "crossed"] == ["middle", "low"]


@pytest.mark.parametrize("metres_a_frame", [0.6, 0.9, 1.1, 1.3])
def test_a_car_that_nears_a_slow_camera_has_one_track_and_crosses_once(assets, metres_a_frame):
    source = road.approach(assets, metres_a_frame)
    gate = "lines: {gate: [[0, 250], [640, 250]]}"
    frames, events = watch(f"{source} ! {EVERY_FRAME.format('')}", gate)
    assert frames[-1]["lines"]["gate"] == {"forward": 1, "backward": 0}
    assert [event["event"] for event in events] == ["appeared", "crossed", "left"]


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_van_that_is_a_car_and_a_truck_counts_once(assets, detector):
    source = f"{decoded(assets / 'data/video/vtest.avi')} ! identity eos-after=30 ! npupyramid"
    bay = "zones: {bay: [[630, 20], [728, 20], [728, 120], [630, 120]]}"
    frames, _ = watch(f"{source} ! {DETECTORS[detector].format('select=car,truck')}", bay)
    assert [frame["zones"]["bay"] for frame in frames] == [{"count": 1, "entered": 1}] * len(frames)


def count_on_the_street(assets, detector, chosen):
    """The total of each line and zone on vtest.avi."""
    source = f"{decoded(assets / 'data/video/vtest.avi')} ! npupyramid"
    last = watch(f"{source} ! {detector.format('select=person')}", json.dumps(chosen))[0][-1]
    crossings = {name: sum(line.values()) for name, line in last["lines"].items()}
    return crossings | {name: zone["entered"] for name, zone in last["zones"].items()}


@pytest.mark.parametrize(("interval", "tolerance"), [(3, 0.1), (5, 0.2)])
def test_a_streets_counts_agree_with_its_labels_when_frames_are_skipped(
    assets, interval, tolerance
):
    detector = EVERY_FRAME.replace("nano", f"nano interval={interval}")
    counted = count_on_the_street(assets, detector, pets.PLACES)
    assert counted == pytest.approx(pets.labelled_counts(assets), rel=tolerance)


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_streets_counts_agree_with_its_labels_at_random_places(assets, detector, record_property):
    chosen = places.random_places(1, pets.SIZE)
    for kind in "lines", "zones":
        chosen[kind] |= pets.PLACES[kind]
    counted = count_on_the_street(assets, DETECTORS[detector], chosen)
    labelled = pets.labelled_counts(assets, chosen)
    for name in "path", "lawn":
        assert counted[name] == pytest.approx(labelled[name], rel=0.1)
    for kind, found in places.compare(counted, labelled).items():
        record_property(kind, found)
        assert found["counted"] == pytest.approx(found["labelled"], rel=0.1), kind
        assert found["large counts"] >= 15 and found["over 25% off"] == 0, kind


def test_the_tracker_reaches_its_scores_on_mot17_and_trackeval_agrees(assets):
    Path("mot").mkdir()
    for sequence in (assets / "data/mot").glob("MOT17-*"):
        Path("mot", sequence.name).symlink_to(sequence)
    ours = tool("eval", "mot", "mot", "--second-half", "--clip", "--save", "tracks")
    assert ours["hota"] >= 0.70 and ours["switches"] <= 150
    theirs = mot.score(mot.sequences(Path("mot")), Path("tracks"))
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=2e-4)


def test_eval_mot_counts_a_switch():
    Path("seq/gt").mkdir(parents=True)
    Path("seq/seqinfo.ini").write_text(
        "[Sequence]\nname=seq\nframeRate=10\nseqLength=4\nimWidth=320\nimHeight=240\n"
    )
    Path("seq/gt/gt.txt").write_text("".join(f"{n},1,9,9,40,80,1,1,1\n" for n in range(1, 5)))
    Path("seq.txt").write_text("".join(f"{n},{1 + n // 3},9,9,40,80,1\n" for n in range(1, 5)))
    scores = tool("eval", "mot", "seq", "--results", ".")
    del scores["sequences"]
    assert scores == pytest.approx({"hota": 0.5**0.5, "idf1": 0.5, "mota": 0.75, "switches": 1})
    for line, fault in ("1,1,,9,40,80,1", "is missing"), ("1;1;9,5;9;40;80", "decimal points"):
        Path("seq.txt").write_text(line)
        assert fault in tool("eval", "mot", "seq", "--results", ".", status=1)["error"]


def test_labels_may_be_a_json_list():
    Path("labels.json").write_text(json.dumps(["red, bright", "green", "blue"]))
    Path("card.yaml").write_text(
        "file: colour.onnx\ninput: {format: rgb, std: 255}\n"
        "decoder: {type: classification, labels: labels.json}"
    )
    (frame,) = launch(
        "videotestsrc num-buffers=1 pattern=red ! npupyramid ! npuinfer model=card.yaml"
        " ! npupostproc ! npupublish ! fakesink"
    )
    assert frame["classes"][0]["label"] == "red, bright"


@pytest.mark.parametrize(("passing", "is_named"), [(1, False), (3, True)])
def test_a_visit_is_named_only_after_several_views_that_pass(passing, is_named):
    Path("live.yaml").write_text(
        "file: colour.onnx\ninput: {format: rgb}\n"
        "decoder: {type: classification, labels: [real, fake, other]}\n"
    )
    for number in range(passing + 20):
        portrait(f"{number}.png", (RED if number < passing else GREEN, 100, 100, 80))
    tool("gallery", "add", "people.db", "Red", "0.png", *TINY_FLAGS)
    (visit,) = launch(
        "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec ! videoconvert"
        f" ! {SQUARES} ! nputracker cuts=false ! npuresizer ! npuinfer model=live.yaml ! npupostproc"
        " ! npuresizer ! npuinfer model=colour.onnx ! npupostproc"
        " ! npumatch gallery=people.db require=live.label=real ! npupublish mode=visits ! fakesink"
    )
    assert ("identity" in visit) == is_named
