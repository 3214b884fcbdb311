// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/backends.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include "npu/base/log.h"
#include "npu/model/catalogue.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

struct Registration {
  const char* name;
  const char* extensions;
};

/// In order of preference.
constexpr std::array registrations{
    Registration{"onnxruntime", ".onnx .ort"},
    Registration{"opencv", ".onnx .prototxt .caffemodel .cfg .weights"},
};

std::vector<std::string> module_folders() {
  const char* variable = std::getenv("GST_NPU_BACKEND_PATH");
  std::vector<std::string> folders = split(variable ? variable : "", ":");
  Dl_info self{};
  if (dladdr(&registrations, &self) != 0) {
    const fs::path libraries = fs::weakly_canonical(self.dli_fname).parent_path();
    const fs::path installed = libraries / "gst-npu";
    const fs::path in_build_tree = (libraries / "../../hw").lexically_normal();
    folders.push_back(fs::exists(in_build_tree) ? in_build_tree : installed);
  }
  return folders;
}

Runtime* load_module(const std::string& name) {
  const std::string file = "libnpu-" + name + ".so";
  const std::vector<std::string> folders = module_folders();
  for (const std::string& folder : folders) {
    const std::string path = fs::path(folder) / file;
    if (!fs::exists(path)) continue;
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) throw Error("the {} back end cannot be loaded: {}", name, dlerror());
    const auto entry = reinterpret_cast<const Module* (*)()>(dlsym(library, "gst_npu_module"));
    if (!entry) throw Error("{} is not a gst-npu back end", path);
    if (std::string_view(entry()->version) != GST_NPU_VERSION) {
      throw Error("{} was built for gst-npu {}, but this is {}. Rebuild it.", path,
                  entry()->version, GST_NPU_VERSION);
    }
    return entry()->create();
  }
  const std::vector<std::string> known = known_backends();
  if (std::ranges::find(known, name) == known.end()) {
    throw Error("there is no back end '{}'. {}", name, suggest(name, known));
  }
  throw Error("the {} back end was not built: there is no {} in {}", name, file, join(folders));
}

}  // namespace

std::vector<std::string> known_backends() {
  std::vector<std::string> names;
  names.reserve(registrations.size());
  for (const Registration& backend : registrations) names.emplace_back(backend.name);
  return names;
}

Runtime& open_backend(const std::string& name) {
  static std::mutex lock;
  // Never destroyed: a runtime's own static objects may be gone by the time ours would be.
  static auto& loaded = *new std::map<std::string, Runtime*>;
  const std::scoped_lock held(lock);
  Runtime*& runtime = loaded[name];
  if (!runtime) runtime = load_module(name);
  return *runtime;
}

Card card_to_run(const std::string& model, const std::string& backend) {
  Card card = load_card(model, backend);
  if (!card.backend.empty()) return card;
  const std::string& file = card.file.name;
  const std::string extension = lower(fs::path(file).extension().string());
  std::vector<std::string> reasons;
  for (const Registration& candidate : registrations) {
    const std::vector<std::string> readable = split(candidate.extensions, " ");
    if (std::ranges::find(readable, extension) == readable.end()) continue;
    try {
      open_backend(candidate.name);
    } catch (const Error& error) {
      log(LogLevel::warning, reasons.emplace_back(error.what()));
      continue;
    }
    return load_card(model, candidate.name);
  }
  if (reasons.empty()) reasons.push_back("set backend to one of " + join(known_backends()));
  throw Error("no back end here reads {}: {}", file, join(reasons, "; "));
}

}  // namespace npu
