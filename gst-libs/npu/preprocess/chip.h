// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "npu/preprocess/crop_scale.h"

// What a vendor's module knows about its chips' image processing unit (IPU). It needs no chip, so a
// pipeline can be checked on any machine.

namespace npu {

/// The geometry that a vendor's configuration file gives the pyramid.
struct IpuConfig {
  CropScale crop_scale;
  std::optional<Size> layer_0;  ///< The size that the layers' regions were written for.
  LayerRequests layers;
};

/// What one chip's pyramid and resizer accept. Each check throws, naming the limit and the value,
/// if the chip would refuse.
class ChipLimits {
 public:
  /// Null for "" and "none". Throws for a chip that no module knows.
  static std::unique_ptr<ChipLimits> find(const std::string& chip);

  virtual ~ChipLimits() = default;
  virtual void check_pyramid(Size input, const CropScale& crop_scale,
                             const LayerRequests& layers) const = 0;
  virtual void check_crop(const LayeredFrame& layered, const Placement& placement) const = 0;
};

/// The module's interface. Its description lists the chips under `serves`.
class IpuFamily {
 public:
  static constexpr const char* module_kind = "ipu";

  virtual ~IpuFamily() = default;
  virtual IpuConfig read_config(const std::string& path) const = 0;
  virtual std::unique_ptr<ChipLimits> limits(const std::string& chip) const = 0;
};

IpuConfig read_ipu_config(const std::string& path);

}  // namespace npu
