// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/precision_choice.h"

#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "npu/base/log.h"
#include "npu/model/catalogue.h"
#include "npu/model/search.h"
#include "npu/model/weights.h"
#include "npu/runtime/backends.h"

namespace npu {
namespace {

Card in_bfloat16(const std::string& model, Card card, bool backend_is_free) {
  if (!processor_accelerates(Precision::bfloat16))
    throw Error("this processor has no instructions for it");
  const bool may_change =
      backend_is_free && card.options.empty() && load_card(model).backend.empty();
  const std::string extension = lower(std::filesystem::path(card.file.name).extension().string());
  for (const Module* module : modules_of_kind(Runtime::module_kind)) {
    if (std::ranges::count(module->serves, "bfloat16") == 0) continue;
    if (module->name == card.backend) return card;
    if (!may_change || std::ranges::count(module->extensions, extension) == 0) continue;
    Card other = load_card(model, module->name);
    if (other.file.name != card.file.name) continue;
    open_backend(module->name);
    return other;
  }
  throw Error("it needs the back end openvino, and {}",
              find_module("openvino") ? "the model runs on " + card.backend
                                      : "that was not built. `scripts/runtimes openvino` gets it");
}

Card in_int8(Card card) {
  if (card.int8_file.name.empty())
    throw Error(
        "its card has no int8-file. Make the file with `gst-npu quantize`, and name it in the "
        "card");
  locate(card.int8_file, card.folder, card.name);
  if (card.space.empty()) {
    const LoadOptions files = load_options(card);
    Model source{card};
    hash_weights(source, files.file, files.weights, external_data_files(files.file));
    card.space = source.space();
  }
  card.file = card.int8_file;
  card.weights = {};
  return card;
}

}  // namespace

bool processor_accelerates(Precision precision) {
  if (precision == Precision::float32) return true;
#if defined(__x86_64__)
  return precision == Precision::bfloat16
             ? __builtin_cpu_supports("avx512bf16")
             : __builtin_cpu_supports("avx512vnni") || __builtin_cpu_supports("avxvnni");
#elif defined(__aarch64__)
  return precision == Precision::int8 && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

bool is_allowed(Precision precision) {
  const char* variable = std::getenv("GST_NPU_PRECISION");
  if (!variable || *variable == 0) return true;
  const Precision only =
      with_context("GST_NPU_PRECISION", [&] { return precision_names.parse(variable); });
  return only == Precision::automatic || only == precision;
}

Card choose_precision(const std::string& model, Card card, Precision wanted, bool backend_is_free) {
  const auto in = [&](Precision precision) {
    if (precision == Precision::float32) return card;
    const std::string subject =
        fmt::format("{} cannot run in {}", card.name, precision_names.of(precision));
    Card chosen = with_context(subject, ErrorKind::settings, [&] {
      if (!card.device.empty() && lower(card.device) != "cpu")
        throw Error("precision is for the CPU, and the device is {}", card.device);
      return precision == Precision::int8 ? in_int8(card)
                                          : in_bfloat16(model, card, backend_is_free);
    });
    chosen.precision = precision;
    return chosen;
  };
  if (wanted != Precision::automatic) return in(wanted);
  for (const Precision precision : card.precisions) {
    if (!is_allowed(precision) || !processor_accelerates(precision)) continue;
    try {
      return in(precision);
    } catch (const Error& error) {
      log(LogLevel::info, error.what());
    }
  }
  return card;
}

}  // namespace npu
