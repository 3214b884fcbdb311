// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>

#include "npu/runtime/inference.h"
#include "npu/runtime/runtime.h"
#include "propose/candidates.h"
#include "propose/consistency.h"
#include "propose/sample_images.h"

namespace npu {

/// A card that was tried on some of the images, and how it did.
struct TriedCard {
  InputSpec input;
  std::string input_name;  ///< From describe(). Inputs of one name count as the same.
  const Candidate* candidate;
  double mean_fit;  ///< How well the outputs have suited the decoder.
  double centre_spread;
  std::vector<Consistency> by_image;
  Consistency total;

  /// Indices into `by_image`, the strongest first.
  std::vector<size_t> best_images() const;
};

/// Runs a model on views of the images, and reads each run's outputs with every candidate. The
/// views are the original one, one that is mirrored, smaller and shifted, and one that is shifted
/// the other way. No run is repeated.
class Trials {
 public:
  static constexpr int all_views = 3;

  Request& request;
  const std::span<const Candidate> candidates;
  const std::span<const SampleImage> images;

  Trials(Request& model, std::span<const Candidate> decoders, std::span<const SampleImage> samples)
      : request(model), candidates(decoders), images(samples) {}

  /// Tries the input with each candidate, on the first `views` views of the images `chosen`.
  std::vector<TriedCard> run(const InputSpec& input, std::span<const size_t> chosen, int views);
  /// A stretched picture has more pixels than one in a letterbox, and so shows small objects better
  /// even to a model that was trained on letterboxes. This limits that input to the same
  /// resolution.
  void limit_to_letterbox_resolution(const InputSpec& stretched) {
    limited_input_ = describe(stretched);
  }
  int runs() const { return runs_; }

  /// What a card gives for the original view of an image, with its own threshold.
  Results results_of(const InputSpec& input, const Candidate& candidate, size_t image);

 private:
  /// What one candidate has found with one input.
  struct Recorded {
    std::map<size_t, ImageViews> images;
    double fit_sum = 0;
    CentreSpread centre_spread;
  };

  Inference infer(const InputSpec& input, const SampleImage& image, const Placement& placement);
  void record(const InputSpec& input, size_t image, int view, std::vector<Recorded>& recorded);

  std::map<std::string, std::vector<Recorded>> recorded_;  ///< By the input's description.
  std::string limited_input_;
  int runs_ = 0;
};

}  // namespace npu
