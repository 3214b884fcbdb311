# pipelines/export_torchvision.py writes the file.
version: 1
description: Optical flow (RAFT small)
licence: BSD-3-Clause (torchvision), and the terms of the training data
file:
  name: [raft.onnx, raft_small_256x384.onnx]
input:
  frames: 2
  mean: 127.5
  std: 127.5
decoder:
  type: flow
