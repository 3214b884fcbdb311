// SPDX-License-Identifier: LGPL-2.1-or-later
// The back end behind device=simulator. Each request has a simulator process of its own.
#include "npu/runtime/runtime.h"

#include "hw_config.h"
#include "simulator/simulation.h"

namespace npu {
namespace {

class SimulatorNetwork : public Network {
 public:
  explicit SimulatorNetwork(LoadOptions options)
      : options_(std::move(options)),
        unused_(std::make_unique<Simulation>(options_)),
        input_(unused_->inputs()[0].info),
        description_(unused_->description()) {}

  std::vector<TensorInfo> inputs() const override { return {input_}; }

  void correct(InputSpec& input) const override {
    if (description_.contains("format"))
      input.format = pixel_format_names.parse(description_["format"].get<std::string>());
    if (description_.contains("layout"))
      input.layout = layout_names.parse(description_["layout"].get<std::string>());
    if (description_.contains("range"))
      input.colorimetry.range = yuv_range_names.parse(description_["range"].get<std::string>());
    if (input_.type == DataType::uint8) input.clear_normalisation();
  }

  std::unique_ptr<Request> create_request(const std::vector<Shape>& /*shapes*/) override {
    return unused_ ? std::move(unused_) : std::make_unique<Simulation>(options_);
  }

 private:
  LoadOptions options_;
  std::unique_ptr<Simulation> unused_;  ///< The first request takes it.
  TensorInfo input_;
  Json description_;
};

class SimulatorRuntime : public Runtime {
 public:
  std::string version() const override { return GST_NPU_VERSION; }
  std::vector<std::string> devices() const override { return {simulator_device}; }
  /// It does use the CPU, but a run must not hold the cores' budget for seconds.
  bool uses_cpu(const std::string& /*device*/) const override { return false; }
  bool shares_weights() const override { return false; }

  std::unique_ptr<Network> load(const LoadOptions& options) override {
    return std::make_unique<SimulatorNetwork>(options);
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::Runtime, npu::SimulatorRuntime, "serves: [" SIMULATED R"(]
name: simulator
kind: backend
options: ["*"]
rank: -10
)")
