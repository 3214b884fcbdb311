sdks += {
  'litert': {
    'sources': files('runtime.cpp', '../tflite/packed_files.cpp'),
    'header': 'tensorflow/lite/c/c_api.h',
    'library': 'tensorflowlite_c',
    'fallback_library': 'tensorflow-lite',
    'dependencies': [json, dependency('dl'), dependency('libzip', required: get_option('litert').enabled(), kwargs: system)],
  },
}
