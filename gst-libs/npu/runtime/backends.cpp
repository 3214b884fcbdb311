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

const Module& backend_module(const std::string& name) {
  const Module* module = find_module(name);
  if (module && (module->kind == Runtime::module_kind || !module->error.empty())) return *module;
  throw Error(ErrorKind::library_init,
              "there is no back end '{0}': it is misspelt, or its module libnpu-{0}.so was not "
              "built or installed. {1}",
              name, suggest(name, installed_backends()));
}

void check_options(const Card& card) {
  for (const auto& [key, value] : card.options) {
    const Module& module = backend_module(card.backend);
    if (module.takes_option(key) || !module.error.empty()) continue;
    throw Error(ErrorKind::settings, "the back end {} has no option '{}'. {}", card.backend, key,
                module.options.empty() ? "It takes none." : suggest(key, module.options));
  }
}

/// Returns whether the back end loads. If it does not, appends the error to `reasons`.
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

std::vector<std::string> installed_backends() {
  std::vector<std::string> names;
  for (const Module* module : modules_of_kind(Runtime::module_kind)) names.push_back(module->name);
  return names;
}

Runtime& open_backend(const std::string& name) {
  static std::mutex lock;
  // Never destroyed: a runtime's own static objects may be gone by the time ours would be.
  static auto& loaded = *new std::map<std::string, Runtime*>;
  const std::scoped_lock held(lock);
  Runtime*& runtime = loaded[name];
  if (!runtime) runtime = backend_module(name).create<Runtime>().release();
  return *runtime;
}

Card card_to_run(const std::string& model, const std::string& backend) {
  Card card = load_card(model, backend);
  if (!card.backend.empty()) return card;
  const std::string& file = card.file.name;
  const std::string extension = lower(fs::path(file).extension().string());
  std::vector<std::string> reasons;
  const std::vector<const Module*> modules = modules_of_kind(Runtime::module_kind);
  const auto reader = std::ranges::find_if(modules, [&](const Module* module) {
    return std::ranges::count(module->extensions, extension) > 0 && can_open(module->name, reasons);
  });
  // A board may have only the compiled file, so try the variants. This is not done for a card with
  // a download URL, because its variants may have different weights.
  const bool readable = reader != modules.end();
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
  if (readable) return load_card(model, (*reader)->name);
  if (reasons.empty())
    reasons.push_back("build the back end for such files, or set backend to one of " +
                      join(installed_backends()));
  throw Error(ErrorKind::library_init, "no back end here reads {}: {}", file, join(reasons, "; "));
}

LoadOptions load_options(const Card& card) {
  check_options(card);
  return with_context(card.origin, [&] {
    return LoadOptions{
        .file = locate(card.file, card.folder, card.name),
        .weights = card.weights.name.empty() ? "" : locate(card.weights, card.folder, card.name),
        .network = card.network,
        .input = card.input,
        .outputs = card.decoder.outputs,
        .options = card.options};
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
