// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/backends.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "npu/base/log.h"
#include "npu/model/catalogue.h"
#include "npu/model/search.h"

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
    Registration{"openvino", ".onnx .xml .tflite .pdmodel"},
    Registration{"opencv", ".onnx .prototxt .caffemodel .cfg .weights"},
    Registration{"ncnn", ".param"},
    Registration{"horizon", ".bin .hbm"},
    Registration{"sigmastar", ".img"},
    Registration{"hisilicon", ".wk"},
    Registration{"rockchip", ".rknn"},
};

Runtime* create_runtime(const std::string& name) {
  const std::vector<std::string> known = known_backends();
  const Module* module =
      std::ranges::count(known, name) > 0 ? &require_module(name) : load_module(name);
  if (!module || !module->runtime)
    throw Error("there is no back end '{}'. {}", name, suggest(name, known));
  return module->runtime();
}

/// Adds to `reasons` if not.
bool can_open(const std::string& backend, std::vector<std::string>& reasons) {
  try {
    open_backend(backend);
    return true;
  } catch (const Error& error) {
    log(LogLevel::warning, reasons.emplace_back(error.what()));
    return false;
  }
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
  if (!runtime) runtime = create_runtime(name);
  return *runtime;
}

Card card_to_run(const std::string& model, const std::string& backend) {
  Card card = load_card(model, backend);
  if (!card.backend.empty()) return card;
  const std::string& file = card.file.name;
  const std::string extension = lower(fs::path(file).extension().string());
  std::vector<std::string> reasons;
  const auto* const reader =
      std::ranges::find_if(registrations, [&](const Registration& candidate) {
        return std::ranges::count(split(candidate.extensions, " "), extension) > 0 &&
               can_open(candidate.name, reasons);
      });
  // A board has the compiled file alone. A published model's variants may have other weights,
  // though.
  const bool readable = reader != registrations.end();
  if (card.file.url.empty() && !card.variants.empty() &&
      (!readable || !search(card.file, card.folder))) {
    for (const std::string& variant : card.variants) {
      Card other = load_card(model, variant);
      if (other.file.name == file || !search(other.file, other.folder) ||
          !can_open(variant, reasons))
        continue;
      log(LogLevel::info,
          fmt::format("{} is run on {} in place of {}", other.file.name, variant, file));
      return other;
    }
  }
  if (readable) return load_card(model, reader->name);
  if (reasons.empty()) reasons.push_back("set backend to one of " + join(known_backends()));
  throw Error("no back end here reads {}: {}", file, join(reasons, "; "));
}

LoadOptions load_options(const Card& card) {
  return with_context(card.origin, [&] {
    return LoadOptions{
        .file = locate(card.file, card.folder, card.name),
        .weights = card.weights.name.empty() ? "" : locate(card.weights, card.folder, card.name),
        .network = card.network,
        .input = card.input,
        .outputs = card.decoder.outputs};
  });
}

std::vector<Shape> resolve_input(InputSpec& input, const Network& network, int batch) {
  network.correct(input);
  const std::vector<TensorInfo> inputs = network.inputs();
  std::vector<Shape> shapes = resolve_input(input, inputs, batch);
  double bytes = element_bytes(inputs[0].type);
  for (const int64_t side : shapes[0]) bytes *= static_cast<double>(side);
  if (bytes > 0x1p31)
    throw Error(
        "an input of {} is past the limit of 2 GiB. Lower batch-size, or the size in the card.",
        to_string(shapes[0]));
  return shapes;
}

}  // namespace npu
