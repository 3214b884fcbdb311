sdks += {
  'openvino': {
    'sources': files('runtime.cpp', '../tflite/packed_files.cpp'),
    'header': 'openvino/openvino.hpp',
    'library': 'openvino',
    'dependencies': [json, dependency('libzip', required: get_option('openvino').enabled(), kwargs: system)],
  },
}
