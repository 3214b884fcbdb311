// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

namespace npu {

class LineSinkFactory;
class DeviceMemory;
class GalleryServer;
class TextRenderer;
class PyramidDevice;
class Runtime;

/// What a module's one entry point, gst_npu_module, returns: a maker for what it offers. The
/// interfaces are C++ and not stable, so a module must come from the same release as the core.
struct Module {
  const char* version;
  Runtime* (*runtime)() = nullptr;
  DeviceMemory* (*memory)() = nullptr;
  PyramidDevice* (*pyramid)() = nullptr;
  TextRenderer* (*text_renderer)() = nullptr;
  GalleryServer* (*gallery)() = nullptr;
  LineSinkFactory* (*broker)() = nullptr;
};

/// Loads libnpu-NAME.so, and never unloads it. Null if there is no such file; throws if it is
/// unusable.
const Module* load_module(const std::string& name);

/// The same, but it throws if there is no such file.
const Module& require_module(const std::string& name);

}  // namespace npu

/// `NPU_DEFINE_MODULE(runtime, MyRuntime)`.
#define NPU_DEFINE_MODULE(offer, Class)                                                   \
  extern "C" __attribute__((visibility("default"))) const npu::Module* gst_npu_module() { \
    using Interface = std::invoke_result_t<decltype(npu::Module::offer)>;                 \
    static constexpr npu::Module module{.version = GST_NPU_VERSION,                       \
                                        .offer = [] { return Interface{new (Class)}; }};  \
    return &module;                                                                       \
  }
