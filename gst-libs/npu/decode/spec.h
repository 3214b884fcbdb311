// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "npu/base/enum_names.h"
#include "npu/base/yaml.h"
#include "npu/image/geometry.h"
#include "npu/results/impostors.h"
#include "npu/results/nuisance.h"

namespace npu {

/// What turns the model's scores into probabilities.
enum class Activation { none, sigmoid, softmax };
/// The part of a split R-CNN that a model is.
enum class RcnnStage { whole, proposals, head, mask };
/// The order of a finished box's corners.
enum class Corners { xyxy, yxyx };
enum class Units { pixels, fractions };
/// Where the class that means "no character" is among a text reader's classes.
enum class Blank { first, last };
/// What a column of a table of finished objects holds.
enum class Column { x1, y1, x2, y2, cx, cy, w, h, score, class_index, angle, skip };
inline constexpr EnumNames<Column, 12> column_names{
    {"x1", "y1", "x2", "y2", "cx", "cy", "w", "h", "score", "class", "angle", "skip"}};

/// The points that a detector gives with each object.
struct KeypointLayout {
  int count = 0;
  int values = 2;  ///< An x and a y, and with 3 also a score.

  int size() const { return count * values; }
};

/// The anchors of one feature map, in input pixels.
struct AnchorLevel {
  int stride = 0;
  Size grid;  ///< Given instead of the stride, where cells do not tile the input in whole pixels.
  std::vector<Point> sizes;  ///< Width and height.
};

/// How tensors become results: the `decoder` section of a card. Unset fields take the decoder's
/// defaults.
struct DecoderSpec {
  std::string type;
  /// The minimum score of a detection, or the minimum similarity at which embeddings match.
  std::optional<float> threshold;
  std::optional<Impostors> impostors;        ///< Of an embedding model that has been calibrated.
  std::shared_ptr<const Nuisance> nuisance;  ///< Of a calibrated face embedder. It may be null.
  float nms_threshold = 0.4F;
  std::optional<int> top_k;          ///< 0 keeps all.
  std::vector<std::string> labels;   ///< The first is empty if their file numbers them from 1.
  std::vector<std::string> outputs;  ///< The tensors to read. Empty means all.
  float landmark_scale = 1;
  float scale = 1, offset = 0;  ///< Applied to raw output values.
  std::optional<Activation> activation;
  std::optional<Units> units;
  Corners corners = Corners::xyxy;
  std::vector<AnchorLevel> anchors;
  std::optional<std::array<float, 2>> variances;  ///< For centre and size offsets.
  bool background = true;                         ///< The first class is the background.
  RcnnStage stage = RcnnStage::whole;
  std::vector<Column> columns;
  KeypointLayout keypoints;
  bool angle = false;  ///< Boxes are turned.
  std::optional<Blank> blank;
  float pixel_threshold = 0.3F;  ///< The least probability of a pixel of text.
  float expansion = 1.5F;  ///< A line of text grows by this times its area over its perimeter.

  /// Every key that the card gives. A decoder reads a key of its own from here.
  std::map<std::string, YamlValue> given;
};

}  // namespace npu
