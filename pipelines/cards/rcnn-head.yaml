# pipelines/export_torchvision.py writes the file.
version: 1
description: COCO's objects from proposals (the second part of Mask R-CNN)
licence: BSD-3-Clause (torchvision), and the terms of the training data
file: rcnn-head.onnx
input:
  format: featuremap
decoder:
  type: rcnn
  stage: head
  nms-threshold: 0.5
