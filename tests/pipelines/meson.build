test(
  'pipelines',
  system_python,
  args: [
    ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
    '--override-ini=junit_family=xunit1',
    '--junitxml=' + reports / 'pipelines.xml',
  ],
  env: test_env + {'BUILD': meson.project_build_root()},
  depends: test_needs,
  timeout: 1200,
)
