#!/usr/bin/env python3
"""Exports torchvision's models as the built-in cards of the same names expect them.

The files go to the current folder. The weights are downloaded by torchvision. `rcnn` is Mask R-CNN in
three parts, each with fixed shapes and plain operators, as an NPU's compiler wants them.
"""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import onnx
import torch
import torchvision  # type: ignore[import-not-found]

ARCHITECTURES = {
    "mobilenet_v2": "mobilenet_v2",
    "lraspp": "lraspp_mobilenet_v3_large",
    "raft": "raft_small",
    "fasterrcnn": "fasterrcnn_resnet50_fpn",
    "maskrcnn": "maskrcnn_resnet50_fpn",
    "rcnn": "maskrcnn_resnet50_fpn",
}


class Part(torch.nn.Module):  # type: ignore[misc]
    """Some of a model, as a model."""

    def __init__(self, whole: Any, work: Callable[..., Any]) -> None:
        super().__init__()
        self.whole, self.work = whole, work

    def forward(self, *inputs: Any) -> Any:
        return self.work(*inputs)


def save(
    name: str,
    part: Part,
    shapes: Sequence[Sequence[int]],
    labels: Sequence[str] = (),
    batched: bool = False,
) -> None:
    path, names = f"{name}.onnx", [f"input{i}" for i in range(len(shapes))]
    # Later releases default to another exporter, which cannot trace an R-CNN.
    tracing = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    axes = {names[0]: {0: "batch"}} if batched else None
    # RAFT needs 16, in which older releases export ROIAlign half a cell out.
    opset = 16 if name == "raft" else 15
    inputs = tuple(torch.rand(*shape) for shape in shapes)
    torch.onnx.export(
        part.eval(),
        inputs,
        path,
        input_names=names,
        dynamic_axes=axes,
        opset_version=opset,
        **tracing,
    )
    model = onnx.load(path)
    if labels:
        model.metadata_props.add(key="names", value=str(dict(enumerate(labels))))
    onnx.save(model, path)


def export_whole_rcnn(name: str, model: Any, side: int, labels: Sequence[str]) -> None:
    # The picture arrives at its final size.
    model.transform.min_size, model.transform.max_size = (side,), side
    save(
        name,
        Part(model, lambda image: tuple(model([image])[0].values())),
        [(3, side, side)],
        labels,
    )


def export_split_rcnn(model: Any, side: int, labels: Sequence[str]) -> None:
    heads, channels = model.roi_heads, model.backbone.out_channels

    def propose(image: Any) -> tuple[Any, ...]:
        maps = model.backbone(model.transform.normalize(image[0])[None])
        scores, offsets = model.rpn.head(list(maps.values()))
        return (*(maps[key] for key in heads.box_roi_pool.featmap_names), *scores, *offsets)

    save("rcnn-proposals", Part(model, propose), [(1, 3, side, side)])
    head = Part(model, lambda pooled: heads.box_predictor(heads.box_head(pooled)))
    save("rcnn-head", head, [(1, channels, *heads.box_roi_pool.output_size)], labels, batched=True)
    mask = Part(model, lambda pooled: heads.mask_predictor(heads.mask_head(pooled)))
    save("rcnn-mask", mask, [(1, channels, *heads.mask_roi_pool.output_size)], batched=True)


def export(name: str, trained: bool = True) -> Any:
    """Returns the model that it exported."""
    weights = torchvision.models.get_model_weights(ARCHITECTURES[name]).DEFAULT
    has_backbone = name not in ("mobilenet_v2", "raft")
    options = (
        {"weights": weights} if trained else {"weights_backbone": None} if has_backbone else {}
    )
    model = torchvision.models.get_model(ARCHITECTURES[name], **options).eval()
    labels = weights.meta.get("categories", ())
    if name == "mobilenet_v2":
        save(name, Part(model, model), [(1, 3, 224, 224)], batched=True)
    elif name == "lraspp":
        save(name, Part(model, lambda image: model(image)["out"]), [(1, 3, 384, 512)], labels)
    elif name == "raft":
        save(name, Part(model, lambda a, b: model(a, b, 6)[-1]), [(1, 3, 192, 320)] * 2)
    elif name == "rcnn":
        export_split_rcnn(model, 1344, labels)
    else:
        export_whole_rcnn(name, model, 1344, labels)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=ARCHITECTURES)
    parser.add_argument("--untrained", action="store_true", help="random weights, for timing")
    arguments = parser.parse_args()
    for chosen in arguments.names:
        export(chosen, not arguments.untrained)
