version: 1
name: colour
description: A crop's mean colour, as its embedding
licence: LGPL-2.1-or-later
file: colour.onnx
cost: {gops: 0.001, megabytes: 0.01}
input:
  format: rgb
  mean: 0
  std: [1, 1, 1]
  fit: align
  pad: 0
decoder:
  type: embedding
  threshold: 0.9
  top_k: 1
backends:
  opencv:
    input: {scale: 1}
