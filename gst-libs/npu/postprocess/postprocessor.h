// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "npu/decode/decoder.h"
#include "npu/model/model.h"
#include "npu/postprocess/merge.h"
#include "npu/track/per_track.h"

namespace npu {

/// What a user sets in place of a card's values.
struct DecoderOverrides {
  std::string type;
  std::optional<float> threshold;
  std::optional<float> nms_threshold;
  std::optional<int> top_k;
  std::vector<std::string> labels;
};

/// Decodes a model's tensors and adds what they say to a frame's results, in the frame's pixels.
class Postprocessor {
 public:
  Postprocessor(DecoderOverrides overrides, Selection selection);

  /// Returns false if some tensor held garbage; what could be read is still added.
  bool apply(const Inferences& inferences, Results& results);

  /// A warning, if the selection names a label that the last model does not give.
  const std::string& stray_selection() const { return stray_selection_; }
  void forget_tracks() { last_said_.clear(); }

 private:
  struct Said {
    std::vector<float> embedding;
    std::optional<Attribute> attribute;
    std::vector<Object> children;
    Box box;  ///< Where the object was then.
  };

  bool add_runs(const Inferences& inferences, Results& results);
  void add_description(const Inference& run, const Box& seen, Decoded& decoded, Results& results);
  void repeat_for_tracks(Results& results);
  void cover_withheld(Results& results, int first_new_id);
  void adopt(const std::shared_ptr<const Model>& model);
  Decoded decode(const Inference& inference, const Object* subject);

  DecoderOverrides overrides_;
  Selection selection_;
  std::shared_ptr<const Model> model_;  ///< What the next two were made for.
  DecoderSpec spec_;
  Decoder decoder_;
  Labels labels_;  ///< That it detects and that are selected. Null if it is no detector of ours.
  std::string stray_selection_;
  Labels labels_before_, labels_after_;  ///< A frame's, which seldom change.
  bool proven_ = false;     ///< It has given plausible objects, so the card fits the model.
  bool describes_ = false;  ///< The model has said something of a crop as a whole.
  PerTrack<Said> last_said_;
};

}  // namespace npu
