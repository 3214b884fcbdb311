unit_tests = executable(
  'unit',
  files(
    'arena_test.cpp',
    'card_test.cpp',
    'decoder_test.cpp',
    'families_test.cpp',
    'gallery_test.cpp',
    'hb_vio_test.cpp',
    'main.cpp',
    'profile_test.cpp',
    'pyramid_test.cpp',
    'resizer_test.cpp',
    'results_test.cpp',
    'scheduler_test.cpp',
    'tensor_test.cpp',
    'track_test.cpp',
  ),
  include_directories: [test_headers, include_directories('../../hw')],
  dependencies: [core, glib, gtest, sqlite],
  override_options: ['optimization=1'],
  build_by_default: false,
)

test(
  'unit',
  unit_tests,
  args: '--gtest_output=xml:' + reports / 'unit.xml',
  env: {'GST_NPU_BACKEND_PATH': meson.project_build_root() / 'tests/runtime'},
  depends: test_backends,
  timeout: 300,
  priority: 2,
)
