gst_video = dependency('gstreamer-video-1.0', version: gst_version, kwargs: system)

gst_allocators = dependency('gstreamer-allocators-1.0', kwargs: system)

gstnpu_library = shared_library(
  'gstnpu-1.0',
  files('allocation.cpp', 'allocator.cpp', 'frame.cpp', 'frame_pool.cpp', 'metas.cpp', 'queries.cpp', 'regions_of_interest.cpp'),
  dependencies: [core, gst, gst_allocators, gst_video],
  version: meson.project_version(),
  install: true,
)

gstnpu = declare_dependency(link_with: gstnpu_library, dependencies: [core, gst, gst_video])
