check_tests = executable(
  'check',
  files(
    'frames_test.cpp',
    'ipu_test.cpp',
    'lifecycle_test.cpp',
    'main.cpp',
    'rig.cpp',
    'stages_test.cpp',
  ),
  include_directories: test_headers,
  dependencies: [
    gst_check,
    gstnpu,
    gtest,
  ],
  override_options: quick_to_compile,
  build_by_default: false,
)

test(
  'check',
  check_tests,
  args: '--gtest_output=xml:' + reports / 'check.xml',
  env: test_env,
  depends: test_needs,
  timeout: 600,
  priority: 1,
)
