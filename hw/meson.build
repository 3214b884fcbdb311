# Each is a module that the core loads by name, as libnpu-NAME.so.
backends = {}

onnxruntime_prefix = get_option('onnxruntime_prefix')
if onnxruntime_prefix == ''
  onnxruntime = dependency('libonnxruntime', 'onnxruntime', required: get_option('onnxruntime'), kwargs: system)
elif get_option('onnxruntime').allowed()
  header_folders = []
  foreach folder : ['include', 'include/onnxruntime', 'include/onnxruntime/core/session']
    if fs.is_dir(onnxruntime_prefix / folder)
      header_folders += ['-isystem', onnxruntime_prefix / folder]
    endif
  endforeach
  onnxruntime = declare_dependency(
    compile_args: header_folders,
    dependencies: cxx.find_library('onnxruntime', dirs: onnxruntime_prefix / 'lib'),
  )
else
  onnxruntime = dependency('', required: false)
endif
if onnxruntime.found()
  backends += {
    'onnxruntime': {
      'sources': files('onnxruntime/runtime.cpp'),
      'dependencies': [core, onnxruntime],
      'install_rpath': onnxruntime_prefix == '' ? '' : onnxruntime_prefix / 'lib',
    },
  }
endif

onnx_proto = cxx.find_library('onnx_proto', required: get_option('opencv'))
if opencv.found() and onnx_proto.found()
  backends += {
    'opencv': {
      'sources': files('opencv/onnx_input.cpp', 'opencv/runtime.cpp'),
      'dependencies': [core, opencv, onnx_proto, dependency('protobuf', kwargs: system)],
      'cpp_args': ['-DONNX_ML', '-DONNX_NAMESPACE=onnx'],
    },
  }
endif

libdrm = dependency('libdrm', required: get_option('dmabuf'), kwargs: system)
if libdrm.found()
  backends += {'dmabuf': {'sources': files('dmabuf/memory.cpp'), 'dependencies': [core, libdrm]}}
endif

backend_modules = []
foreach name, module : backends
  backend_modules += shared_module(
    'npu-' + name,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: get_option('libdir') / 'gst-npu',
    kwargs: module,
  )
endforeach
summary('Modules', backends.keys(), list_sep: ', ')
