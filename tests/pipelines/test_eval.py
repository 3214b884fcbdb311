"""`gst-npu eval`, against pycocotools and against figures worked out by hand."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import ROOT, tool

from pycocotools.coco import COCO  # isort: skip
from pycocotools.cocoeval import COCOeval  # isort: skip

FIGURES = (
    "ap ap50 ap75 ap_small ap_medium ap_large ar1 ar10 ar100 ar_small ar_medium ar_large".split()
)


@pytest.mark.slow
def test_coco_figures_equal_pycocotools(assets, record_property):
    data = assets / "data/coco"
    ours = tool(
        "eval",
        "coco",
        data,
        "--model",
        "yolov8n-seg",
        "--coco-results",
        "found.json",
        "--save",
        "run.jsonl",
    )
    truth = COCO(str(data / "instances_train2017.json"))
    for key, kind in {"box": "bbox", "mask": "segm"}.items():
        theirs = COCOeval(truth, truth.loadRes("found.json"), kind)
        theirs.evaluate(), theirs.accumulate(), theirs.summarize()
        record_property(key, np.abs([ours[key][name] for name in FIGURES] - theirs.stats).max())
        assert [ours[key][name] for name in FIGURES] == pytest.approx(theirs.stats, abs=0.001)
        assert ours[key]["ap"] > 0.2
    assert tool("eval", "coco", data, "--results", "run.jsonl") == ours


def test_voc_and_wider_on_real_data(assets):
    assert tool("eval", "voc", assets / "data/voc")["map"] > 0.5
    assert 0.2 < tool("eval", "widerface", assets / "data/widerface")["ap"] < 0.9


def test_stages_get_the_tasks_threshold_and_the_back_end(assets):
    wider = ["eval", "widerface", assets / "data/widerface"]
    stages = ["--stages", "npuinfer model=retinaface ! npupostproc"]
    assert tool(*wider, *stages) == tool(*wider)
    assert "nonesuch" in tool(*wider, *stages, "--backend", "nonesuch", status=1)["error"]


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content) if isinstance(content, str) else content.save(path)


def recorded(*frames, size=100):
    lines = [
        {"frame": i, "width": size, "height": size, "objects": []} | frame
        for i, frame in enumerate(frames)
    ]
    save("board.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    return ["--results", "board.jsonl"]


def found(*objects, label="face"):
    return {
        "objects": [{"label": label, "score": score, "box": [x, 0, 10, 10]} for score, x in objects]
    }


BLANK = Image.new("RGB", (100, 100))


def test_voc_counts_doubles_as_wrong_and_passes_over_the_difficult():
    def box(x, difficult):
        corners = f"<xmin>{x + 1}</xmin><ymin>1</ymin><xmax>{x + 10}</xmax><ymax>10</ymax>"
        part = "<part><name>wing</name><bndbox><xmin>1</xmin></bndbox></part>"
        return f"<object><name>aeroplane</name><difficult>{difficult}</difficult><bndbox>{corners}</bndbox>{part}</object>"

    size = "<size><width>100</width><height>100</height></size>"
    for name in ("a", "not-in-the-split"):
        save(f"voc/JPEGImages/{name}.jpg", BLANK)
        save(
            f"voc/Annotations/{name}.xml",
            f"<annotation>{size}{box(0, 0)}{box(20, 0)}{box(40, 0)}{box(60, 1)}</annotation>",
        )
    save("voc/ImageSets/Main/val.txt", "a\r\n")
    lines = recorded(found((0.9, 0), (0.8, 1), (0.7, 60), (0.6, 20), label="airplane"))
    result = tool("eval", "voc", "voc", *lines)
    assert result["map"] == result["classes"]["aeroplane"] == pytest.approx((1 + 2 / 3) / 3)
    numbered = recorded(found((0.9, 0), label="4"))
    assert "decoder.labels" in tool("eval", "voc", "voc", *numbered, status=1)["error"]
    onto_the_list = ["--save", "voc/ImageSets/Main/val.txt"]
    assert "overwritten" in tool("eval", "voc", "voc", *onto_the_list, status=1)["error"]
    save("voc/Annotations/a.xml", "<annotation><size>")
    assert "a.xml is not XML" in tool("eval", "voc", "voc", *lines, status=1)["error"]


def test_coco_refuses_labels_that_are_none_of_its_classes():
    save("coco/a.jpg", BLANK)
    annotations = ["--annotations", ROOT / "tests/fuzz/seeds/annotations/coco.json"]
    lines = recorded(found((0.9, 0), label="dog"))
    assert "such as 'dog'" in tool("eval", "coco", "coco", *annotations, *lines, status=1)["error"]


def test_widers_own_list_and_lines_matched_by_source():
    for name in "ab":
        save(f"wider/WIDER_val/images/0--Parade/{name}.jpg", BLANK)
    save(
        "wider/wider_face_split/wider_face_val_bbx_gt.txt",
        "0--Parade/a.jpg\n2\n0 0 10 10 0 0 0 0 0 0 \n50 0 10 10 0 0 0 1 0 0 \n0--Parade/b.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n",
    )
    lines = recorded(found((0.9, 0)) | {"source": "b.jpg"}, found((0.8, 0)) | {"source": "a"})
    assert tool("eval", "widerface", "wider", *lines) == {"ap": 0.5, "recall": 1, "images": 2}
    strays = recorded({"source": "c"}, {"source": "a"})
    assert "'c' names none" in tool("eval", "widerface", "wider", *strays, status=1)["error"]
    assert "only 1 of the 2" in tool("eval", "widerface", "wider", *recorded({}), status=1)["error"]
    assert (
        "board.jsonl:2"
        in tool("eval", "widerface", "wider", *recorded({}, {"objects": 1}), status=1)["error"]
    )


def test_imagenet_in_a_folder_for_each_class():
    for name in ("n01/x", "n02/y", "n03/z"):
        save(f"val/{name}.JPEG", BLANK)
    ranks = [
        {"classes": [{"index": index} for index in order]} for order in ([0, 1], [0, 1], [0, 1])
    ]
    result = tool("eval", "imagenet", "val", *recorded(*ranks))
    assert (result["top1"], result["top5"]) == pytest.approx((1 / 3, 2 / 3))
    save("val/@eaDir/x.JPEG", BLANK)
    assert tool("eval", "imagenet", "val", *recorded(*ranks)) == result
    save("val/n02/x.JPEG", BLANK)
    assert "have one name" in tool("eval", "imagenet", "val", *recorded(*ranks), status=1)["error"]


@pytest.mark.parametrize("layout", ["voc", "cityscapes"])
def test_segmentation_on_label_images(layout):
    # Rows of the first class, of people, and of nothing that counts.
    rows = np.repeat([0, 15, 255] if layout == "voc" else [7, 24, 0], [40, 40, 20])
    labels = Image.fromarray(np.tile(rows.astype("u1")[:, None], 100))
    if layout == "voc":
        labels.putpalette([0, 0, 0] * 15 + [192, 128, 128] + [1, 2, 3] * 239 + [224, 224, 192])
        save("data/SegmentationClass/a.png", labels), save("data/JPEGImages/a.jpg", BLANK)
    else:
        (
            save("data/gtFine/val/ulm/a_gtFine_labelIds.png", labels),
            save("data/gtFine/val/ulm/a_gtFine_color.png", BLANK),
        )
        save("data/leftImg8bit/val/ulm/a_leftImg8bit.png", BLANK)
    said = {
        "areas": [{"index": 1, "label": "person"}],
        "mask": {"rect": [0, 0, 50, 50], "runs": [0, 500, 1, 2000]},
    }
    result = tool(
        "eval", "segmentation", "data", *recorded({"attributes": {"model": said}}, size=50)
    )
    assert result["classes"]["person"] == pytest.approx(2 / 3)
    assert (result["miou"], result["pixel_accuracy"]) == pytest.approx(((1 / 2 + 2 / 3) / 2, 0.75))


def test_segmentation_through_a_real_model(assets):
    save(
        "data/JPEGImages/a.jpg",
        Image.open(assets / "data/demo/lin-manuel-miranda.png").convert("RGB"),
    )
    save(
        "data/SegmentationClass/a.png", Image.new("L", Image.open("data/JPEGImages/a.jpg").size, 15)
    )
    assert (
        0.3 < tool("eval", "segmentation", "data", "--model", "selfie")["classes"]["person"] < 0.95
    )
