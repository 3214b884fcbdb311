# The maker publishes only PyTorch weights, so the file is another's export.
version: 1
description: An embedding of a person's figure and clothes, 512 values (OSNet x0.25, MSMT17)
role: person
maker: https://github.com/KaiyangZhou/deep-person-reid
licence: MIT; this copy states none
training-data: MSMT17 (terms not found)
file:
  name: osnet_x0_25_msmt17.onnx
  url: https://github.com/czqosu/person_tracking/raw/ccce98f6196f07f644c3df85b254357896620275/models/osnet_x0_25_msmt17.onnx
  sha256: dddd73c80b78e24ef982f9c352c1947b42d67433887011e8eb33a00313edef5e
input:
  format: rgb
  mean: [123.675, 116.28, 103.53]
  std: [58.395, 57.12, 57.375]
decoder:
  type: embedding
  threshold: 0.6
  # scripts/calibrate_figures.py measured these on the first half of PETS09-S2L1.
  impostors: {0.5: 0.470, 0.1: 0.607, 0.01: 0.720, 0.001: 0.773}
