# Modules that wrap other libraries. Each lists its library's pkg-config name. The first word of its
# name is its Meson option.
extensions = {
  'mqtt': ['libmosquitto', files('mqtt/address.cpp', 'mqtt/sink.cpp')],
  'pango': ['pangocairo', files('pango/text_renderer.cpp')],
  'postgresql': ['libpq', files('postgresql/connection.cpp', 'postgresql/gallery.cpp')],
  'sqlite': ['sqlite3', files('sqlite/database.cpp', 'sqlite/gallery.cpp')],
}
if get_option('tools')
  extensions += {'sqlite-history': ['sqlite3', files('sqlite/database.cpp', 'sqlite/history.cpp')]}
endif

foreach name, module : extensions
  library = dependency(module[0], required: get_option(name.split('-')[0]), kwargs: system)
  summary(name, library.found(), section: 'Modules over other libraries', bool_yn: true)
  if library.found()
    modules += shared_module('npu-' + name, module[1], dependencies: [core, glib, library], kwargs: module_defaults)
  endif
endforeach

# ONNX files on OpenCV, or with external data or input.reshape, need this module. libonnx has no pkg-config file.
needs_onnx = get_option('onnxruntime').enabled() or get_option('openvino').enabled() or get_option('opencv').enabled()
libonnx = cxx.find_library('onnx_proto', required: needs_onnx)
summary('onnx', libonnx.found(), section: 'Modules over other libraries', bool_yn: true)
if libonnx.found()
  modules += shared_module(
    'npu-onnx',
    files('onnx/files.cpp', 'onnx/open_size.cpp'),
    cpp_args: ['-DONNX_ML', '-DONNX_NAMESPACE=onnx'],
    dependencies: [core, libonnx, dependency('protobuf', kwargs: system)],
    kwargs: module_defaults,
  )
endif
