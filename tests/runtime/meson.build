test_backends = [
  shared_module('npu-scripted', 'scripted.cpp', dependencies: core, build_by_default: false),
  shared_module('npu-replay', 'replay.cpp', dependencies: core, build_by_default: false),
  shared_module('npu-outdated', 'outdated.cpp', dependencies: core, build_by_default: false),
]
