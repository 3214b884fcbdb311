// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "npu/decode/decoder.h"
#include "npu/postprocess/merge.h"
#include "npu/postprocess/track_memory.h"
#include "npu/runtime/inference.h"

namespace npu {

/// What a user sets in place of a card's values.
struct DecoderOverrides {
  std::string type;
  std::optional<float> threshold;
  std::optional<float> nms_threshold;
  std::optional<int> top_k;
  std::vector<std::string> labels;

  DecoderSpec applied_to(DecoderSpec spec) const;
};

/// Decodes a model's tensors and adds the output to a frame's results, in the frame's pixels.
class Postprocessor {
 public:
  /// Throws for an unknown decoder, and then changes nothing. The per-track state is kept.
  void configure(DecoderOverrides overrides, Selection selection);

  /// Completes the record of the frame's last stage. That stage has failed if a tensor held invalid
  /// values such as NaN, but what could be read is still added.
  void apply(const Inferences& inferences, Results& results);

  /// Throws if the selection has a label that the last model does not give.
  void check_selection() const { unselected_output_.check_gives(selection_, model_->card.name); }

  void forget_tracks() { memory_.clear(); }

 private:
  void prepare_for(const std::shared_ptr<const Model>& model);
  Decoded decode(const Inference& run, const DecoderSpec& spec, Results& results);
  void check_plausible(const Decoded& decoded, const Inference& inference);
  /// Takes a decoded object to the frame. Returns false if it is not selected, or lies entirely in
  /// the input's padding.
  bool move_to_frame(ViewDetection& detection, const Placement& placement,
                     const Results& results) const;
  void add_withheld_objects(const Inferences& inferences, Results& results);
  void add_runs(const Inferences& inferences, Results& results);
  void add_description(const Inference& run, const Box& seen, Decoded& decoded, Results& results);
  void learn_label(const std::string& label);

  DecoderOverrides overrides_;
  Selection selection_;
  std::shared_ptr<const Model> model_;
  TrackMemory memory_;

  // These are derived from the model and the overrides.
  const Decoder* decoder_ = nullptr;
  DecoderSpec spec_;
  StageOutput output_, unselected_output_;
  /// The model has given plausible objects, so the card fits it.
  bool has_been_plausible_ = false;
};

}  // namespace npu
