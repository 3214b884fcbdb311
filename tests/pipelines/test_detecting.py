"""Reshaped inputs, precisions, npumotion and npudetect, on real models and clips."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from product import (
    Camera,
    decoded,
    faces_in,
    frame_of,
    iou,
    launch,
    launch_fault,
    names_in,
    profile,
    recognise,
    run,
    tool,
)

CLIP = "data/demo/short_hamilton_clip.mp4"
WIDE = "videoscale ! video/x-raw,width=1280,height=720,pixel-aspect-ratio=1/1"


def input_shapes():
    return [np.load(path).shape for path in sorted(Path("dump").glob("*input0.npy"))]


def need_bfloat16():
    if not next(one for one in tool("doctor")["precisions"] if one["name"] == "bfloat16")["works"]:
        pytest.skip("needs a processor with bfloat16, and OpenVINO")


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("retinaface", (384, 640)),
        ("yunet", (384, 640)),
        ("scrfd", (384, 640)),
        ("yolox-nano", (256, 416)),
    ],
)
def test_a_reshaped_model_finds_what_its_letterbox_finds(assets, model, shape):
    source = f"{decoded(assets / 'data/demo/two_people.jpg')} ! {WIDE}"
    square, reshaped = (
        launch(
            f"{source} ! npupyramid ! npuinfer model={model} precision=float32 {properties}"
            " ! npupostproc threshold=0.6 ! npupublish ! fakesink"
        )[0]["objects"]
        for properties in ("reshape=false", "dump-dir=dump")
    )
    assert input_shapes() == [(1, 3, *shape)]
    assert len(square) >= 2
    assert all(max(iou(one["box"], other["box"]) for other in reshaped) > 0.9 for one in square)


def test_a_card_without_the_key_keeps_its_size_and_one_that_cannot_reshape_warns(assets):
    photo = assets / "data/demo/two_people.jpg"
    Path("plain.yaml").write_text(
        "file: yunet_s_640_640.onnx\ninput: {format: bgr, fit: letterbox}\ndecoder: {type: yunet}"
    )
    frame_of(photo, "npuinfer model=plain.yaml dump-dir=dump ! npupostproc")
    assert input_shapes() == [(1, 3, 640, 640)]
    Path("anchored.yaml").write_text(
        "file: yolov8n_320_int8.onnx\ninput: {std: 255, reshape: yes}\ndecoder: {type: yolov8}"
    )
    line = (
        f"{decoded(photo)} ! npupyramid ! npuinfer model=anchored.yaml ! npupostproc ! npupublish"
    )
    done = run("gst-launch-1.0", *line.replace("'", "").split(), "!", "fakesink")
    assert "runs at its own size" in done.stdout + done.stderr
    assert done.stdout.count('"label":"person"') == 2


def test_crops_of_different_proportions_share_a_reshaped_model(assets):
    stages = "npuresizer roi=0,0,560,660;560,0,560,300 ! npuinfer model=yunet batch-size=1"
    frame = frame_of(assets / "data/demo/two_people.jpg", f"{stages} dump-dir=dump ! npupostproc")
    assert input_shapes() == [(1, 3, 640, 544), (1, 3, 352, 640)]
    assert len(frame["objects"]) == 2


def test_bfloat16_is_chosen_and_shares_galleries_with_float32(assets, monkeypatch):
    monkeypatch.delenv("GST_NPU_PRECISION")
    need_bfloat16()
    photo = assets / "data/demo/two_people.jpg"
    tool("gallery", "add", "people.db", "left", photo, "--face", 1, "--backend", "onnxruntime")
    exact, fast = (
        faces_in(
            photo,
            recognise(f"retinaface {word}", f"mobilefacenet {word}")
            + " ! npumatch gallery=people.db",
        )
        for word in ("precision=float32", "")
    )
    cosines = [np.dot(a["embedding"], b["embedding"]) for a, b in itertools.product(exact, fast)]
    assert all(0.99 < cosine < 0.99999 for cosine in sorted(cosines)[2:])
    assert names_in({"objects": fast}) == ["left"]


def test_int8_runs_the_cards_quantised_file_in_the_same_space(assets):
    photo = assets / "data/demo/two_people.jpg"
    tool(
        "quantize",
        "mobilefacenet",
        "--images",
        assets / "data/lfw",
        "--count",
        8,
        "--method",
        "max",
        "-o",
        "small.onnx",
    )
    card = (Path(__file__).parents[2] / "pipelines/cards/mobilefacenet.yaml").read_text()
    Path("both.yaml").write_text(card + "int8-file: small.onnx\n")
    tool("gallery", "add", "people.db", "left", photo, "--face", 1)
    stages = recognise(embedder="both.yaml precision=int8") + " ! npumatch gallery=people.db"
    (named,) = (face for face in faces_in(photo, stages) if "identity" in face)
    assert 0.95 < named["identity"]["similarity"] < 0.999


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("precision=int8", "has no int8-file"),
        ("precision=bfloat16 backend=onnxruntime", "cannot run in bfloat16"),
    ],
)
def test_a_precision_that_cannot_be_had_is_an_error(properties, message):
    assert message in launch_fault(
        f"videotestsrc ! npuinfer model=squares.onnx {properties} ! fakesink"
    )


def test_npudetect_finds_the_sure_faces_of_a_clip_with_cuts_and_a_moving_camera(assets):
    expected, found = (
        launch(f"{decoded(assets / CLIP)} ! npupyramid ! {stages} ! npupublish ! fakesink")
        for stages in ("npuinfer model=retinaface ! npupostproc", "npudetect model=retinaface")
    )
    hits = [
        any(iou(face["box"], other["box"]) >= 0.5 for other in ours["objects"])
        for frame, ours in zip(expected, found, strict=True)
        for face in frame["objects"]
        if face["score"] >= 0.8
    ]
    assert sum(hits) >= 0.95 * len(hits) > 500
    assert sum(not frame["inferred"] for frame in found) > 20


def test_npumotion_sees_a_streets_walkers_and_no_moving_camera(assets):
    clip = f"{decoded(assets / 'data/video/vtest.avi')} ! identity eos-after=100"
    frames = launch(f"{clip} ! npupyramid ! npumotion ! npupublish ! fakesink")
    assert frames[0]["motion"] == [] and not any("camera_moved" in frame for frame in frames)
    shares = [sum(w * h for _, _, w, h in frame["motion"]) / (768 * 576) for frame in frames[1:]]
    assert min(shares) > 0.005 and max(shares) < 0.25


def test_a_film_inside_an_exclusion_is_neither_motion_nor_a_moving_camera(assets):
    screen = f"{decoded(assets / CLIP)} ! videobox right=-160 ! videoconvert"
    frames = launch(f"{screen} ! npumotion exclude=0,0,660,360 ! npupublish ! fakesink")
    assert len(frames) == 275 and not any(frame["motion"] for frame in frames)


def test_the_profile_tells_scans_from_windows(assets):
    clip = f'filesrc location="{assets / CLIP}" ! decodebin ! identity eos-after=30'
    models = profile(f"{clip} ! npupyramid ! npudetect model=yunet ! fakesink")["models"]
    assert [model["name"] for model in models] == ["yunet scans", "yunet windows"]


def test_the_profile_blames_a_cameras_jitter_buffer_for_the_latency():
    with Camera("red") as camera:
        line = (
            f"rtspsrc name=camera location={camera.address} latency=1800 ! decodebin ! npupyramid"
            " ! npuinfer name=detector model=squares.onnx backend=scripted device=delay=30"
            " ! npupostproc ! fakesink sync=true"
        )
        result = profile(line, "--seconds", 4, "-o", "run.json")
    assert (result["main_delay"], result["bottleneck"]) == ("camera", "detector")
    assert "the most is added by the source camera" in run("gst-npu", "report", "run.json").stdout
