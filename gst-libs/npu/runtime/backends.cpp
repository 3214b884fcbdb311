// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/backends.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace npu {
namespace {

bool normalises(const InputSpec& input) {
  for (int channel = 0; channel < input.channels(); ++channel) {
    if (input.mean.at(channel) != 0 || input.scale.at(channel) != 1) return true;
  }
  return false;
}

/// Throws if the model leaves some of the card's input section without effect. `used` is that
/// section as the model has corrected it.
void check_input(const InputSpec& card, const InputSpec& used, const TensorInfo& tensor) {
  using enum PixelFormat;
  if (normalises(card) && (!normalises(used) || used.format == nv12 || used.format == featuremap)) {
    throw Error(ErrorKind::settings,
                "it takes its input as it is, so the card's mean and scale cannot be applied. If "
                "they were built in when it was compiled, remove them from the card, or give its "
                "variant `input: {{mean: 0, scale: 1}}`. If not, compile it again with them.");
  }
  if (card.colorimetry != Colorimetry() && used.format != gray && used.format != yuv444 &&
      used.format != nv12) {
    throw Error(ErrorKind::settings,
                "it takes {}, and the card's matrix and range are for gray, yuv444 and nv12. "
                "Remove them.",
                pixel_format_names.of(used.format));
  }
  if (!card.name.empty() && card.name != tensor.name) {
    throw Error(ErrorKind::settings, "the card's input.name is '{}', but the input is '{}'",
                card.name, tensor.name);
  }
}

}  // namespace

std::vector<std::string> installed_backends() {
  std::vector<std::string> names;
  for (const Module* module : modules_of_kind(Runtime::module_kind)) names.push_back(module->name);
  return names;
}

const Module& backend_module(const std::string& name) {
  const Module* module = find_module(name);
  if (module && (module->kind == Runtime::module_kind || !module->error.empty())) return *module;
  throw Error(ErrorKind::library_init,
              "there is no back end '{0}': it is misspelt, or its module libnpu-{0}.so was not "
              "built or installed. {1}",
              name, suggest(name, installed_backends()));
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

std::vector<Shape> resolve_input(InputSpec& input, const Network& network, int batch) {
  const InputSpec card = input;
  network.correct(input);
  const std::vector<TensorInfo> inputs = network.inputs();
  std::vector<Shape> shapes = resolve_input(input, inputs, batch);
  check_input(card, input, inputs[0]);
  const auto is_open = [](int64_t side) { return side < 0; };
  input.reshape &= std::count_if(inputs[0].shape.begin() + 1, inputs[0].shape.end(), is_open) >=
                       (input.fit == Fit::text_line ? 1 : 2) &&
                   input.pads();
  double bytes = element_bytes(inputs[0].type);
  for (const int64_t side : shapes[0]) bytes *= static_cast<double>(side);
  if (bytes > 0x1p31)
    throw Error(
        "an input of {} is past the limit of 2 GiB. Lower batch-size, or the size in the card.",
        to_string(shapes[0]));
  return shapes;
}

}  // namespace npu
