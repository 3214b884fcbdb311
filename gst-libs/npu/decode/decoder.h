// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cmath>
#include <functional>

#include "npu/decode/spec.h"
#include "npu/results/results.h"
#include "npu/tensor/input_spec.h"
#include "npu/tensor/reader.h"

namespace npu {

struct Inference;

/// What a decoder reads: one inference's outputs, in any order.
struct DecoderInput {
  const DecoderSpec& spec;
  Size size;  ///< The size of the model's input.
  std::span<const Tensor> tensors;
  const Object* subject = nullptr;  ///< The object that was cropped, or null.
  const Inference* inference = nullptr;
  /// The label of class 0, once require_labels() has counted them. It is 1 if the labels are
  /// numbered from 1, and the model has no class besides them.
  mutable std::optional<size_t> first_label;

  /// For a model that leaves the background out of its numbering, though its label files do not.
  void skip_background_label() const;
  /// Throws, saying that the decoder needs `expected` and what the model gives.
  [[noreturn]] void mismatch(const std::string& expected) const;
  /// Throws if the card has labels, but not one for each of the model's classes.
  void require_labels(size_t classes) const;
  /// Returns a class's label. If the card has no labels, returns `usual`, or else the class number.
  std::string label(size_t index, const std::string& usual = "") const;

  /// The size of one unit of the model's coordinates, in input pixels.
  Point unit(Units usual) const;

  /// The tensors that are a table of `rows` by `columns`.
  std::vector<TensorReader> tables(int rows, int columns) const;
  /// Returns the table of that shape, or nullopt unless there is exactly one.
  std::optional<TensorReader> table(int rows, int columns) const;
  /// Channels-first views of the tensors that are feature maps on `grid`, in either layout.
  std::vector<TensorReader> maps(Size grid) const;
  std::optional<TensorReader> map(Size grid, int channels) const;
  TensorReader as_map(const Tensor& tensor) const { return TensorReader(tensor).as_map_of(size); }
  /// Whether a plane of scores still needs a sigmoid: as the card says, or else as its values show.
  /// Rockchip's exports apply it in the model, and D-Robotics' do not.
  bool holds_logits(const TensorReader& map, int plane) const;
  /// The only tensor that has at most one side above 1. Throws unless there is exactly one.
  std::vector<float> only_vector(const char* expected) const;
  /// How many values the smallest tensor has.
  int64_t smallest_size() const;

  /// The feature map with the most cells, or the last of them on a tie. Models with auxiliary or
  /// successive outputs have several. Throws if there is none.
  TensorReader finest_map(const char* expected) const;
  /// Makes a grid, with one value for each cell of `map`, that covers the model's input.
  template <class Cell>
  Grid<Cell> grid_over(const TensorReader& map, std::vector<Cell> cells) const {
    const Size sides{map.shape()[2], map.shape()[1]};
    return {sides, std::make_shared<std::vector<Cell>>(std::move(cells)),
            Affine::between(Box::of(sides), Box::of(size))};
  }
};

/// What a decoder finds, in pixels of the model's input.
struct Decoded {
  std::vector<Object> objects;
  bool refines = false;  ///< `objects` replace the subject, which was a proposal.
  // These describe the subject, or the frame if there is no subject.
  std::vector<float> embedding;
  std::optional<Attribute::Value> attribute;
  std::optional<Mask> mask;
  /// Feature maps for later stages to pool from.
  std::vector<Tensor> features;
  /// Some of the values read were NaN or infinite, or an embedding was all zeros.
  bool invalid = false;
  /// The quantisation step of the scores, if they share a tensor with boxes; otherwise 0.
  float score_step = 0;
  bool truncated = false;  ///< Objects were left out because of `top-k` or the limit on candidates.
};

/// A family of models, and how to read its tensors. Cards, `gst-npu info`, the manual's table and
/// the error messages all read the list of these. See registry.h.
struct Decoder {
  enum class OutputKind { objects, embedding, attribute };
  using Labels = std::function<std::vector<std::string>(const DecoderSpec&)>;

  std::string name;  ///< The value of `decoder.type` in a card.
  OutputKind output_kind = OutputKind::objects;
  std::string description;  ///< For the manual: what it reads, and its defaults.
  /// The keys of a card's `decoder` section that it reads, besides those that all decoders take.
  std::vector<std::string> keys;
  bool has_classes = false;  ///< Whether a card should give it `labels`.
  /// How strongly the outputs suggest this family, from 0 (not at all) to 100. It may assume that
  /// `decode` accepts them. If it is unset, the decoder is never proposed.
  std::function<int(const DecoderInput&)> fit;
  /// The settings that are worth trying on a model that gives these outputs for a blank picture,
  /// the likeliest first. Each is lines of a card's `decoder` section. Unset means the defaults.
  std::function<std::vector<std::string>(const DecoderInput&)> variants;
  /// Throws if the tensors have shapes that it cannot read.
  std::function<Decoded(const DecoderInput&)> decode;
  /// The labels that its objects can have. If it is unset, they are the classes' labels for a
  /// decoder that has classes, and are otherwise known only as they appear.
  Labels labels;
  /// How models of the family usually take their picture, for a proposed card.
  std::function<InputSpec(const DecoderInput&)> default_input;
};

/// The card's labels, or else the numbers of the classes.
std::vector<std::string> class_labels(const DecoderSpec& spec);
/// For Decoder::labels: the card's first label, or else `usual`.
Decoder::Labels single_label(const char* usual);

/// For Decoder::default_input: levels from 0 to 1.
InputSpec unit_input();
/// For Decoder::default_input: levels from -1 to 1.
InputSpec centred_input(Fit fit = Fit::stretch);
/// For Decoder::default_input: ImageNet's means and deviations.
InputSpec imagenet_input(const DecoderInput& input);
/// For Decoder::default_input: levels from 0 to 1, in a grey letterbox.
InputSpec ultralytics_input(const DecoderInput& input);

/// For Decoder::variants: each of `variants` followed by each of `choices`.
std::vector<std::string> combined(const std::vector<std::string>& variants,
                                  const std::vector<std::string>& choices);

/// The least, the greatest and the mean value in some columns of a table, from a sample of its
/// rows.
struct ColumnValues {
  float low = 0, high = 0, mean = 0;
  bool whole = true;

  ColumnValues(const TensorReader& table, int first, int count = 1);
  bool are_probabilities() const { return low >= -0.05F && high <= 1.05F; }
};

bool all_finite(std::span<const float> values);
inline float sigmoid(float value) { return 1 / (1 + std::exp(-value)); }
inline float logit(float probability) { return std::log(probability / (1 - probability)); }
void softmax(std::span<float> values);

}  // namespace npu
