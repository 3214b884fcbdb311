sdks += {
  'ncnn': {
    'sources': files('graph.cpp', 'runtime.cpp'),
    'header': 'ncnn/net.h',
    'library': 'ncnn',
    'openmp': true,
  },
}
