shared_module(
  'glib-locks',
  'glib_locks.cpp',
  dependencies: [glib, dependency('dl')],
  cpp_args: cxx.get_supported_arguments('-fno-sanitize=all'),
  build_by_default: false,
)
