# For clang-tidy. The tests build it against the installed files.
executable(
  'door',
  '../../pipelines/apps/door.cpp',
  dependencies: [dependency('gstreamer-app-1.0', kwargs: system), gstnpu],
  build_by_default: false,
)

test(
  'pipelines',
  system_python,
  args: [
    ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
    '--override-ini=junit_family=xunit1',
    '--junitxml=' + reports / 'pipelines.xml',
  ],
  env: test_env + {'BUILD': meson.project_build_root()},
  depends: [test_needs, product],
  timeout: 1200,
)
