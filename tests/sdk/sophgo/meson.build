# Linked to nothing: the tests preload the real libcviruntime from Sophgo's toolchain.
test_backends += shared_module(
  'npu-sophgo',
  sdks['sophgo']['sources'],
  include_directories: sdk_headers,
  dependencies: [core, glib],
  gnu_symbol_visibility: 'hidden',
  override_options: quick_to_compile,
  build_by_default: false,
)
