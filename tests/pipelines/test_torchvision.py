"""R-CNN, against torchvision on the same input. No weights are trained."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from product import ROOT, frame_of, pixels_of, run
from torchvision import ops
from torchvision.models import detection

import export_torchvision  # isort: skip

pytestmark = pytest.mark.filterwarnings("ignore")
SIDE = 256
ANCHORS = (
    "[{stride: 8, sizes: 64, ratios: [0.5, 1, 2]}, {stride: 16, sizes: 200, ratios: [0.5, 1, 2]}]"
)
LABELS = ["background", "one", "two", "three"]


class Backbone(torch.nn.Module):
    out_channels = 8

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = torch.nn.Conv2d(3, 8, 8, 8), torch.nn.Conv2d(8, 8, 2, 2)

    def forward(self, image):
        fine = self.fine(image)
        return {"0": fine, "1": self.coarse(fine)}


@pytest.fixture
def picture():
    noise = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    Image.fromarray(noise).resize((SIDE, SIDE), Image.BICUBIC).save("noise.png")
    return "noise.png"


@pytest.fixture
def rcnn():
    torch.manual_seed(0)
    model = detection.MaskRCNN(
        Backbone(), box_predictor=detection.faster_rcnn.FastRCNNPredictor(1024, len(LABELS)),
        min_size=SIDE, max_size=SIDE,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((64,), (200,)), ((0.5, 1, 2),) * 2),
        box_roi_pool=ops.MultiScaleRoIAlign(["0", "1"], 7, 2),
        mask_roi_pool=ops.MultiScaleRoIAlign(["0", "1"], 14, 2),
        mask_head=detection.mask_rcnn.MaskRCNNHeads(8, (8,), 1),
        mask_predictor=detection.mask_rcnn.MaskRCNNPredictor(8, 8, len(LABELS)),
        rpn_post_nms_top_n_test=40, box_score_thresh=0.3, box_detections_per_img=12,
    ).eval()  # fmt: skip
    # As it starts, every score is alike, every box stays put, and masks are a fine chequer.
    for part in (model.rpn.head, model.roi_heads.box_predictor):
        for weights in part.parameters():
            weights.data *= 9
    spread = model.roi_heads.mask_predictor.conv5_mask.weight.data
    spread[:] = spread[..., :1, :1].clone()
    return model


def card(name, input_keys, decoder_keys):
    Path(f"{name}.yaml").write_text(
        f"input: {{{input_keys}}}\ndecoder: {{type: rcnn, {decoder_keys}}}"
    )
    return f"{name}.onnx"


def dumped(name, number=0, frame=0):
    return torch.from_numpy(np.load(f"{name}-{frame:06}-0-input{number}.npy"))


def assert_as_torchvision(frame, expected, agreement):
    assert len(frame["objects"]) == len(expected["boxes"]) >= 5
    shares = []
    for i, ours in enumerate(frame["objects"]):
        assert ours["label"] == LABELS[expected["labels"][i]] and "parent" not in ours
        assert ours["score"] == pytest.approx(expected["scores"][i].item(), abs=1e-3)
        assert ours["box"] == pytest.approx(
            ops.box_convert(expected["boxes"][i], "xyxy", "xywh").tolist(), abs=0.05
        )
        x, y, width, height = ours["mask"]["rect"]
        theirs = expected["masks"][i, 0].detach().numpy() > 0.5
        shares.append(
            (pixels_of(ours["mask"], frame) == theirs)[y : y + height, x : x + width].mean()
        )
    assert (
        0.1
        < np.mean(
            [
                pixels_of(one["mask"], frame).sum() / one["box"][2] / one["box"][3]
                for one in frame["objects"]
            ]
        )
        < 0.9
    )
    assert np.mean(shares) > agreement


def test_a_whole_mask_rcnn(rcnn, picture):
    export_torchvision.export_whole_rcnn("whole", rcnn, SIDE, LABELS)
    frame = frame_of(
        picture,
        f"npuinfer model={card('whole', 'std: 255', 'threshold: 0.3')} dump-dir=. ! npupostproc",
        "masks=true",
    )
    assert_as_torchvision(frame, rcnn.eval()(dumped("whole"))[0], 0.99)


def test_a_mask_rcnn_in_three_parts(rcnn, picture):
    export_torchvision.export_split_rcnn(rcnn, SIDE, LABELS)
    first = card(
        "rcnn-proposals",
        "std: 255",
        f"stage: proposals, nms-threshold: 0.7, top-k: 40, anchors: {ANCHORS}",
    )
    head = card(
        "rcnn-head",
        "format: featuremap",
        "stage: head, threshold: 0.3, nms-threshold: 0.5, top-k: 12",
    )
    mask = card("rcnn-mask", "format: featuremap", "stage: mask")
    pooled = "npupostproc ! npuresizer mode=roi-align ! npuinfer"
    stages = f"npuinfer model={first} dump-dir=. ! {pooled} model={head} batch-size=16 ! {pooled} model={mask} ! npupostproc"
    # torchvision pastes a mask on whole pixels, and we do not.
    assert_as_torchvision(
        frame_of(picture, stages, "masks=true"), rcnn.eval()(dumped("rcnn-proposals"))[0], 0.93
    )
    assert (
        '"class"'
        in run(ROOT / "pipelines/rcnn", "-p", first, "-d", head, "-m", mask, picture).stdout
    )


@pytest.mark.parametrize(
    ("mode", "ratio", "pool"),
    [
        ("roi-pool", 2, lambda *given: ops.roi_pool(*given)),
        ("roi-align-centred", 0, lambda *given: ops.roi_align(*given, 0, True)),
    ],
)
def test_the_other_ways_to_pool(rcnn, picture, mode, ratio, pool):
    export_torchvision.export_split_rcnn(rcnn, SIDE, LABELS)
    first = card("rcnn-proposals", "std: 255", f"stage: proposals, anchors: {ANCHORS}")
    head = card("rcnn-head", f"format: featuremap, sampling-ratio: {ratio}", "")
    frame_of(
        picture,
        f"npuinfer model={first} dump-dir=. ! npupostproc ! npuresizer mode={mode} roi=20,36,100,70 ! npuinfer model={head} dump-dir=.",
    )
    features = torch.from_numpy(np.load("rcnn-proposals-000000-0-output0.npy"))
    assert np.allclose(
        dumped("rcnn-head"),
        pool(features, [torch.tensor([[20.0, 36, 120, 106]])], 7, 1 / 8),
        atol=1e-4,
    )


@pytest.fixture(autouse=True)
def finds_exports(monkeypatch, tmp_path, isolated):
    monkeypatch.setenv("GST_NPU_MODEL_PATH", str(tmp_path))
