// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npu/base/enum_names.h"
#include "npu/image/geometry.h"

namespace npu {

class YamlValue;

/// A file of a model, and where its publisher keeps it.
struct ModelFile {
  std::string name;  ///< Empty if there is no such file.
  std::string url;
  std::string sha256;

  std::vector<std::string> other_names;  ///< That other exports of it go by.

  static ModelFile parse(const YamlValue& setting);
};

/// What turns the model's scores into probabilities.
enum class Activation { none, sigmoid, softmax };
/// The part of a split R-CNN that a model is.
enum class RcnnStage { whole, proposals, head, mask };
/// The order of a finished box's corners.
enum class Corners { xyxy, yxyx };
enum class Units { pixels, fractions };

/// The anchors of one feature map, in input pixels.
struct AnchorLevel {
  int stride = 0;
  Size grid;  ///< Given instead of the stride, where cells do not tile the input in whole pixels.
  std::vector<Point> sizes;  ///< Width and height.
};

/// How tensors become results: the `decoder` section of a card. What is unset is as is usual for
/// the type.
struct DecoderSpec {
  std::string type;
  /// The least score of a detection, or the least similarity at which embeddings match.
  std::optional<float> threshold;
  float nms_threshold = 0.4F;
  std::optional<int> top_k;  ///< 0 keeps all.
  std::vector<std::string> labels;
  ModelFile labels_file;  ///< One that can be downloaded, and so is read only with the model.
  std::vector<std::string> outputs;  ///< The tensors to read. Empty means all.
  float landmark_scale = 1;
  float scale = 1, offset = 0;  ///< Of plain values.
  std::optional<Activation> activation;
  std::optional<Units> units;
  Corners corners = Corners::xyxy;
  std::vector<AnchorLevel> anchors;
  std::optional<std::array<float, 2>> variances;  ///< Of centres and of sizes.
  bool background = true;                         ///< The first class is no object.
  RcnnStage stage = RcnnStage::whole;

  /// Changes only what the section names. Label files are looked for in `folder` first.
  void parse(const YamlValue& section, const std::string& folder);
};

/// One label a line. Of a WordNet line, such as "n02391049 zebra, ...", the first name. Of an
/// Ultralytics data set's YAML file, its `names`.
std::vector<std::string> read_labels(const std::string& path);
/// From a model's metadata, as Ultralytics writes it: {0: 'person', 1: 'bicycle'}. None if it is
/// otherwise.
std::vector<std::string> parse_label_map(const std::string& text);

}  // namespace npu
