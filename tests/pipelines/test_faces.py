"""The real face models, against an independent implementation and against LFW."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from product import assert_finds_the_reference_faces, faces_in, iou, recognise, reference, tool


def clipped(box, image):
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], image["width"]), min(box[1] + box[3], image["height"])
    return [left, top, right - left, bottom - top]


def test_boxes_landmarks_and_embeddings_match_the_reference(assets, record_property):
    overlaps, cosines, slips = [], [], []
    for image in reference(assets):
        # The reference has a square input.
        found = faces_in(assets / image["image"], recognise("retinaface reshape=false"))
        for expected in (face for face in image["objects"] if face["score"] >= 0.9):
            box = clipped(expected["box"], image)
            face = max(found, key=lambda face, box=box: iou(face["box"], box))
            overlaps.append(iou(face["box"], box))
            cosines.append(np.dot(face["embedding"], expected["embedding"]))
            if expected["box"][2] >= 80:
                apart = np.subtract(face["landmarks"], expected["landmarks"])
                slips.append(np.linalg.norm(apart, axis=1).max() / expected["box"][2])
    record_property("worst", (len(overlaps), min(overlaps), min(cosines), max(slips)))
    assert min(overlaps) >= 0.97
    assert min(cosines) >= 0.985
    assert max(slips) <= 0.01


@pytest.mark.parametrize(
    "detector",
    ["retinaface backend=opencv", "retinaface-caffe", "yunet", "yunet backend=opencv", "maps.yaml"],
)
def test_every_detector_finds_the_same_two_faces(assets, tmp_path, detector):
    card = "file: mnet.25_resize.onnx\ninput: {fit: letterbox}\ndecoder: {type: retinaface}\n"
    (tmp_path / "maps.yaml").write_text(card)
    assert_finds_the_reference_faces(assets, recognise(detector), 0.8, 0.7)


@pytest.mark.parametrize("embedder", ["mobilefacenet", "mobilefacenet backend=opencv"])
def test_a_face_turned_20_degrees_is_the_same_person(assets, embedder):
    def embedding(name, degrees):
        image = ImageOps.expand(Image.open(assets / "data/demo" / name).convert("RGB"), 60)
        image.rotate(degrees, Image.BICUBIC).save("turned.png")
        return faces_in("turned.png", recognise(embedder=embedder))[0]["embedding"]

    upright = embedding("lin-manuel-miranda.png", 0)
    for degrees in (20, -20):
        assert np.dot(embedding("lin-manuel-miranda.png", degrees), upright) > 0.9
    assert np.dot(embedding("alex-lacamoire.png", 20), upright) < 0.4


@pytest.mark.slow
def test_lfw_on_three_folds(assets):
    result = tool("eval", "lfw", assets / "data/lfw")
    assert (result["pairs"], result["images_without_face"]) == (1800, 0)
    assert result["accuracy"] >= 0.993
