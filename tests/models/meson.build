tiny_models = custom_target(
  input: 'generate.py',
  output: 'squares.onnx',
  command: [system_python, '@INPUT@', '@OUTDIR@'],
  build_by_default: false,
)
