# pipelines/export_torchvision.py writes the file.
version: 1
description: An object's mask (the third part of Mask R-CNN)
licence: BSD-3-Clause (torchvision), and the terms of the training data
file: rcnn-mask.onnx
input:
  format: featuremap
decoder:
  type: rcnn
  stage: mask
