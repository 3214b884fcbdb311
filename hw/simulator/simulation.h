// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/runtime/sdk.h"
#include "simulator/driver.h"

namespace npu {

/// A dense tensor, from a driver's description of an input or an output.
TensorInfo described_tensor(const Json& json);

/// A compiled model that is loaded in its vendor's simulator.
class Simulation : public BlockingRequest {
 public:
  /// The file's extension selects the toolchain.
  explicit Simulation(const LoadOptions& options);

  /// What the toolchain tells of the model. driver.py lists the keys.
  const Json& description() const { return description_; }
  /// The input and the outputs are dense. The outputs are quantised if the chip's are.
  std::vector<Tensor> run(int count) override;
  void cancel() override { driver_.cancel(); }

 private:
  Driver driver_;
  Json description_;
};

}  // namespace npu
