test_backends = [
  shared_module('npu-scripted', 'scripted.cpp', dependencies: core, build_by_default: false),
  shared_module('npu-replay', 'replay.cpp', dependencies: core, build_by_default: false),
  shared_module('npu-outdated', 'outdated.cpp', dependencies: core, build_by_default: false),
]
if 'litert' in backends
  test_backends += shared_module(
    'delegate',
    'delegate.cpp',
    cpp_args: backends['litert']['cpp_args'],
    build_by_default: false,
  )
endif
