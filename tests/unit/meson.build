unit_tests = executable(
  'unit',
  files(
    'card_test.cpp',
    'decoder_test.cpp',
    'gallery_test.cpp',
    'hb_vio_test.cpp',
    'main.cpp',
    'pyramid_test.cpp',
    'resizer_test.cpp',
    'results_test.cpp',
    'tensor_test.cpp',
  ),
  include_directories: test_headers,
  dependencies: [core, gtest, sqlite],
  override_options: ['optimization=1'],
  build_by_default: false,
)

test('unit', unit_tests, args: '--gtest_output=xml:' + reports / 'unit.xml', timeout: 900, priority: 2)
