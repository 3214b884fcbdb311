// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npu/image/geometry.h"
#include "npu/tensor/input_spec.h"

// Which layers a pyramid has, and where they lie. Layers are numbered as on Horizon's chips.
namespace npu {

/// Base layers 0, 4 ... 20 each halve the one before; the three after each are scaled parts of it.
inline constexpr int shrinking_layers = 24;
/// Layers 24 to 29 enlarge parts of layer 0.
inline constexpr int numbered_layers = 30;
/// The factors of layers 24 to 29, which the hardware fixes.
inline constexpr std::array enlarging_factors{50, 40, 32, 25, 20, 16};
/// The minimum size of a numbered layer.
inline constexpr Size min_layer_size{48, 32};

constexpr bool is_base_layer(int index) { return index < shrinking_layers && index % 4 == 0; }

/// A request for one numbered layer.
struct LayerRequest {
  int index = 0;
  /// Shrinks by 64 / (64 + factor), or enlarges by 64 / factor. 0 means the usual one for its
  /// index.
  int factor = 0;
  /// The part of the base layer to scale, in that layer's pixels. Unset means all of it.
  std::optional<Rect> region;

  bool operator==(const LayerRequest&) const = default;
};

struct LayerRequests {
  std::vector<LayerRequest> numbered;
  /// The whole frame at exactly these sizes. They are numbered from `numbered_layers` on.
  std::vector<Size> sized;

  /// Parses "base", "all", or a list such as "4,5,8-11,640x360". "" and "auto" request no layers.
  static LayerRequests parse(const std::string& text);

  /// Adds a layer with the usual factor, unless it is already requested.
  void add(int index);
  void add(const LayerRequests& more);
  /// Adds the layers from which a model's input is best sampled. For crops, that is every base
  /// layer.
  void add_for(const InputSpec& input, bool crops, Size frame);

  bool operator==(const LayerRequests&) const = default;
};

struct LayerPlan {
  int index;
  int source;  ///< The base layer it is made from.
  Size size;
  Affine to_source;
  Affine from_frame;
  // These are set only for a numbered layer that is not a base layer.
  int factor = 0;
  Rect region;
};

/// Returns the requested layers and the base layers they need, each after its source. Those that
/// would be under `min_layer_size` are left out. Throws for a region outside its base layer.
std::vector<LayerPlan> plan_layers(Size frame, const LayerRequests& requests);

}  // namespace npu
