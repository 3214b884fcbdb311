// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cmath>
#include <functional>

#include "npu/decode/anchors.h"
#include "npu/decode/decoder.h"
#include "npu/decode/suppression.h"

namespace npu {

/// Whatever a decoder needs to find an anchor's values again.
struct Anchor {
  int level;
  int index;
  int class_index = 0;  ///< Only boxes of the same class suppress each other.
};

/// Collects a detector's anchors that pass the threshold, and keeps the best of those that overlap.
/// Only passing anchors are turned into boxes, so the many below the threshold cost one comparison
/// each.
class Detections {
 public:
  using Finish = std::function<void(Anchor, Object&)>;

  Detections(const DecoderSpec& spec, float default_threshold, int default_top_k = 0)
      : overlap_(spec.nms_threshold),
        threshold_(spec.threshold.value_or(default_threshold)),
        top_k_(spec.top_k.value_or(default_top_k)) {
    scores_.reserve(128);
    anchors_.reserve(80);
  }

  float threshold() const { return threshold_; }
  /// The threshold for the model's own values.
  float raw_threshold(bool logits) const { return logits ? logit(threshold_) : threshold_; }
  /// Turns suppression off, for a model that has already suppressed its own boxes.
  void keep_overlaps() { overlap_ = 1; }
  /// Also turns `top-k` off, for a decoder that suppresses in its own way.
  void keep_all() {
    keep_overlaps();
    top_k_ = 0;
  }

  void offer(float score, Anchor anchor) {
    if (score < threshold_) return;
    if (std::isfinite(score)) {
      scores_.push_back(score);
      anchors_.push_back(anchor);
    } else {
      invalid_ = true;
    }
  }

  /// Records that a value other than a score was NaN.
  void note_invalid() { invalid_ = true; }

  /// Offers a table that has a row for each anchor of a level, and a column for each class.
  void offer_table(const TensorReader& scores, bool logits, int level = 0,
                   TensorReader::Range classes = {});
  /// Offers a row whose class the model gives as a number. Rows that only fill a table have a
  /// negative one.
  void offer_numbered(float score, int row, float number);
  /// Offers each row of a table with two columns, background score and object score. Row i is
  /// anchor i of level 0.
  void offer_rows(const TensorReader& scores);

  /// What has passed the threshold, in the order in which it was offered.
  std::span<const Anchor> anchors() const { return anchors_; }
  std::span<const float> scores() const { return scores_; }

  /// The survivors of non-maximum suppression, best first. `finish` adds labels and landmarks. Four
  /// landmarks that outline an object also become its corners.
  Decoded resolve(const std::function<Box(Anchor)>& box_of, const Finish& finish);
  /// Like resolve(), for a decoder that fills in the boxes of all the anchors at once.
  using FillBoxes = std::function<void(std::span<const Anchor>, const BoxColumns&)>;
  Decoded resolve_all(const FillBoxes& fill, const Finish& finish);
  /// Like resolve(), but also sets each object's label and class from Anchor::class_index.
  Decoded resolve(const DecoderInput& input, const std::function<Box(Anchor)>& box_of,
                  const Finish& finish = nullptr);

 private:
  void keep_best_candidates();

  bool invalid_ = false;
  float overlap_;
  float threshold_;
  int top_k_;
  std::vector<float> scores_;
  std::vector<Anchor> anchors_;
};

/// Objects from a model that has decoded and suppressed its own boxes: Nx4 with N labels and N
/// scores, and perhaps N masks. Returns nullopt for any other shapes.
std::optional<Decoded> decode_box_lists(const DecoderInput& input, Units default_units);

/// For Decoded::score_step. A model may have dequantised its output itself, so for floats this
/// looks for a step of 0.5 or more that divides the values. It returns 0 if there is none.
float quantisation_step(const Tensor& tensor);

/// Gives an object its landmarks. `read(i)` is the i-th of the layout's values. Some exports have
/// boxes in fractions and keypoints in pixels, so `unit` applies only to small values.
void add_keypoints(const KeypointLayout& layout, Point unit, const std::function<float(int)>& read,
                   Object& object);
/// For Decoder::variants: the ways in which that many values can be keypoints.
std::vector<std::string> keypoint_variants(int values);

}  // namespace npu
