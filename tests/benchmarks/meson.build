libyuv = cxx.find_library('yuv', has_headers: 'libyuv.h', required: false, disabler: true)

benchmarks = executable(
  'benchmarks',
  files('contest.cpp', 'elements.cpp', 'pyramid.cpp', 'resizer.cpp'),
  include_directories: test_headers,
  dependencies: [
    dependency('benchmark', required: false, disabler: true, kwargs: system),
    gst_check,
    gstnpu,
    json,
    libyuv,
    opencv.found() ? opencv : disabler(),
  ],
  build_by_default: false,
)

benchmark(
  'peers',
  benchmarks,
  args: meson.project_build_root() / 'benchmarks.json',
  env: test_env,
  depends: test_needs,
  timeout: 900,
  verbose: true,
)
