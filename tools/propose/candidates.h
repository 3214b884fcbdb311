// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/decode/decoder.h"
#include "npu/model/metadata.h"

// The cards that are worth trying on a model.
namespace npu {

/// One way to read a model's outputs.
struct Candidate {
  const Decoder* decoder;
  std::string settings;  ///< Lines of the card's `decoder` section, besides its type and labels.
  DecoderSpec spec;
  int fit;                  ///< How well the outputs suit the decoder. 0 if only pictures can tell.
  InputSpec default_input;  ///< What models of its family usually take.

  /// Such as "ssd, corners: yxyx".
  std::string name() const;
};

/// What is known of a model from one run on a blank picture.
struct DryRun {
  TensorInfo input;
  InputSpec shape;  ///< Has only the format, the size and the layout.
  std::vector<Tensor> outputs;
  Metadata metadata;
  std::vector<std::string> labels;  ///< The user's, which replace those of the metadata.
};

/// The candidates that neither the outputs' shapes nor their values contradict, the likeliest
/// first.
std::vector<Candidate> find_candidates(const DryRun& dry_run);

/// The channel orders and normalisations that models are trained with. The rest is from `like`.
std::vector<InputSpec> common_normalisations(const InputSpec& like, const TensorInfo& tensor);
/// The other way to fit a picture that such models are trained with, if there is one.
std::optional<InputSpec> alternative_fit(const InputSpec& like, const Decoder& decoder);
/// Such as "bgr, mean 127.5, std 128, letterbox".
std::string describe(const InputSpec& input);

/// Whether the outputs show that the model has one class for each of the labels.
bool has_matching_class_count(const Candidate& candidate, const DryRun& dry_run,
                              std::vector<std::string> labels);

}  // namespace npu
