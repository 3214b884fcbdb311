// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/modules.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> module_folders() {
  const char* variable = std::getenv("GST_NPU_BACKEND_PATH");
  std::vector<std::string> folders = split(variable ? variable : "", ":");
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(module_folders), &self) != 0) {
    const fs::path libraries = fs::weakly_canonical(self.dli_fname).parent_path();
    const fs::path in_build_tree = (libraries / "../../hw").lexically_normal();
    folders.push_back(fs::exists(in_build_tree) ? in_build_tree : libraries / "gst-npu");
  }
  return folders;
}

}  // namespace

const Module* load_module(const std::string& name) {
  for (const std::string& folder : module_folders()) {
    const std::string path = fs::path(folder) / ("libnpu-" + name + ".so");
    if (!fs::exists(path)) continue;
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) throw Error("the {} module cannot be loaded: {}", name, dlerror());
    const auto entry = reinterpret_cast<const Module* (*)()>(dlsym(library, "gst_npu_module"));
    if (!entry) throw Error("{} is not a gst-npu module", path);
    if (std::string_view(entry()->version) != GST_NPU_VERSION) {
      throw Error("{} was built for gst-npu {}, but this is {}. Rebuild it.", path,
                  entry()->version, GST_NPU_VERSION);
    }
    return entry();
  }
  return nullptr;
}

const Module& require_module(const std::string& name) {
  if (const Module* module = load_module(name)) return *module;
  throw Error(
      "the {0} module was not built or installed: there is no libnpu-{0}.so in {1}. Meson's option "
      "is -D{2}=enabled.",
      name, join(module_folders()), name.substr(0, name.find('-')));
}

}  // namespace npu
