// SPDX-License-Identifier: LGPL-2.1-or-later
#include "simulator/simulation.h"

#include <algorithm>

namespace npu {
namespace {

const Toolchain& toolchain_for(const LoadOptions& options) {
  const std::string extension = extension_of(options.file);
  const auto toolchain = std::ranges::find(Toolchain::all(), extension, &Toolchain::extension);
  if (toolchain == Toolchain::all().end())
    throw Error(ErrorKind::settings,
                "no simulator runs {} files. Use what `gst-npu compile` writes.", extension);
  if (!toolchain->takes_options && !options.options.empty())
    throw Error(ErrorKind::settings, "this simulator has no option '{}'. It takes none.",
                options.options.begin()->first);
  return *toolchain;
}

}  // namespace

TensorInfo described_tensor(const Json& json) {
  TensorInfo info = TensorInfo::dense(
      json.at("name"), data_type_names.parse(json.at("type").get<std::string>()), json.at("shape"));
  info.quantisation = {json.value("scales", std::vector<float>()),
                       json.value("zero_points", std::vector<int32_t>()), json.value("axis", 0)};
  return info;
}

Simulation::Simulation(const LoadOptions& options) : driver_(toolchain_for(options)) {
  driver_.send_file("model", FileBytes(options.file).text());
  if (!options.simulation.empty())
    driver_.send_file("simulation", FileBytes(options.simulation).text());
  description_ = driver_.call("load", {{"options", options.options}}).json;
  inputs_ = {Tensor::allocate(described_tensor(description_.at("input")))};
}

std::vector<Tensor> Simulation::run(int /*count*/) {
  const Driver::Reply reply =
      driver_.call("run", Json::object(),
                   {reinterpret_cast<const char*>(inputs_[0].data), inputs_[0].info.bytes()});
  std::vector<Tensor> outputs;
  for (const Json& output : reply.json.at("outputs")) {
    const Tensor& tensor = outputs.emplace_back(Tensor::allocate(described_tensor(output)));
    const std::string& bytes = reply.files.at(tensor.info.name);
    if (bytes.size() != tensor.info.bytes())
      throw Error("the simulator gives {} bytes for {}", bytes.size(), describe({&tensor, 1}));
    std::ranges::copy(bytes, tensor.data);
  }
  return outputs;
}

}  // namespace npu
