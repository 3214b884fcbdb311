// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cmath>
#include <functional>

#include "npu/model/decoder_spec.h"
#include "npu/results/results.h"
#include "npu/tensor/reader.h"

namespace npu {

struct Inference;

/// What a decoder reads: one inference's outputs, in any order.
struct DecoderInput {
  const DecoderSpec& spec;
  Size size;  ///< Of the model's input.
  std::span<const Tensor> tensors;
  const Object* subject = nullptr;  ///< Whose crop it was.
  const Inference* inference = nullptr;

  /// Throws, saying that the decoder needs `expected` and what the model gives.
  [[noreturn]] void mismatch(const std::string& expected) const;
  /// Throws if the card has labels, but not one for each of the model's classes.
  void require_labels(size_t classes) const;
  /// If the card has no labels, `usual` stands in, or else the number.
  std::string label(size_t index, const std::string& usual = "") const;

  /// The tensors that are a table of `rows` by `columns`.
  std::vector<TensorReader> tables(int rows, int columns) const;
  /// None unless just one is.
  std::optional<TensorReader> table(int rows, int columns) const;
  /// The tensors that are feature maps on that grid, channels first or last, seen channels first.
  std::vector<TensorReader> maps(Size grid) const;
  std::optional<TensorReader> map(Size grid, int channels) const;
  TensorReader as_map(const Tensor& tensor) const { return TensorReader(tensor).as_map_of(size); }
  /// The only tensor that has at most one side above 1. Throws if there is not just one.
  std::vector<float> only_vector(const char* expected) const;
};

/// What a decoder finds, in pixels of the model's input.
struct Decoded {
  std::vector<Object> objects;
  bool refines = false;  ///< Those stand in place of the subject, which was a proposal.
  // Of the subject, or else of the frame.
  std::vector<float> embedding;
  std::optional<Attribute::Value> attribute;
  std::optional<Mask> mask;
  /// For later stages to pool from.
  std::vector<Tensor> features;
  /// Some of the values read were NaN or infinite, or an embedding was all zeros.
  bool invalid = false;
};

using DecodeFunction = Decoded(const DecoderInput& input);
using Decoder = std::function<DecodeFunction>;

/// Throws for an unknown type.
Decoder find_decoder(const std::string& type);
/// The labels that its objects can have, if it is one of our detectors. Without labels in the card,
/// they are numbers.
std::optional<std::vector<std::string>> detected_labels(const DecoderSpec& spec);
/// For an application's own. Returns false if the type is taken.
bool register_decoder(const std::string& type, Decoder decoder);

DecodeFunction decode_retinaface, decode_yunet, decode_scrfd, decode_embedding,
    decode_classification, decode_regression, decode_landmarks, decode_heatmaps, decode_ssd,
    decode_yolov3, decode_yolov5, decode_yolox, decode_yolov8, decode_rcnn, decode_segmentation,
    decode_flow;

inline float sigmoid(float value) { return 1 / (1 + std::exp(-value)); }
inline float logit(float probability) { return std::log(probability / (1 - probability)); }
void softmax(std::span<float> values);

}  // namespace npu
