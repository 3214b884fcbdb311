sdks += {
  'onnxruntime': {
    'sources': files('runtime.cpp'),
    'header': 'onnxruntime_cxx_api.h',
    'include_folders': ['include/onnxruntime', 'include/onnxruntime/core/session'],
    'library': 'onnxruntime',
  },
}
