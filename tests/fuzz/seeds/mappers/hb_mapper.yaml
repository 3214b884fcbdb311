model_parameters:
  onnx_model: './net.onnx'  # 模型
  output_model_file_prefix: "net_nv12"
input_parameters:
  input_name: ""
  input_type_train: 'bgr'
  input_layout_train: 'NCHW'
  norm_type: 'data_mean_and_scale'
  mean_value: 100 110 120
  scale_value: 0.0166666667
  input_shape: 1x3x32x32
