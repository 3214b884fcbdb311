backend_names += 'opencv'
opencv = dependency('', required: false)
if get_option('opencv').allowed()
  opencv = dependency('opencv4', method: 'pkg-config', required: false, kwargs: system)
  # Debian keeps OpenCV's pkg-config file in a package that pulls in every module, so the few that
  # are needed are found by name.
  if not opencv.found() and not meson.is_cross_build() and fs.exists('/usr/include/opencv4/opencv2/dnn.hpp')
    opencv = declare_dependency(
      include_directories: include_directories('/usr/include/opencv4', is_system: true),
      dependencies: [cxx.find_library('opencv_core'), cxx.find_library('opencv_imgproc'), cxx.find_library('opencv_dnn')],
    )
  endif
endif
get_option('opencv').require(opencv.found(), error_message: 'OpenCV was not found')
if opencv.found()
  backends += {'opencv': {'sources': files('runtime.cpp'), 'dependencies': [core, opencv]}}
endif
