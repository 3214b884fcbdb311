// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/tensor/input_spec.h"

#include "npu/image/image.h"

namespace npu {
namespace {

void resolve_side(int& card_side, int64_t model_side, const char* key, const TensorInfo& input) {
  if (model_side <= 0 && card_side == 0) {
    throw Error(
        "the input {} is {}, which leaves its {} open. Set input.width and input.height in the "
        "card.",
        input.name, to_string(input.shape), key);
  }
  if (model_side > 0 && card_side != 0 && card_side != model_side) {
    throw Error("the card's input.{} is {}, but the input {} is {}. Remove that key.", key,
                card_side, input.name, to_string(input.shape));
  }
  if (model_side > max_side) {
    throw Error("the input {} has a {} of {}, past the limit of {}", input.name, key, model_side,
                max_side);
  }
  if (model_side > 0) card_side = static_cast<int>(model_side);
}

Layout resolve_layout(const InputSpec& spec, const TensorInfo& input) {
  const Shape& shape = input.shape;
  if (shape.size() == 4 && spec.format == PixelFormat::featuremap)
    return spec.layout.value_or(Layout::nchw);
  if (shape.size() == 4) {
    // An exact match for the channels is better evidence than an open dimension.
    for (const bool open : {false, true}) {
      const auto fits = [&](int64_t side) { return open ? side < 0 : side == spec.channels(); };
      if (spec.layout != Layout::nhwc && fits(shape[1])) return Layout::nchw;
      if (spec.layout != Layout::nchw && fits(shape[3])) return Layout::nhwc;
    }
  }
  throw Error(
      "the input {0} is {1}, but format {2} needs Nx{3}xHxW or NxHxWx{3}. Check input.format and "
      "input.layout in the card.",
      input.name, to_string(shape), pixel_format_names.of(spec.format), spec.channels());
}

/// One input of N x 1.5 H x W bytes, or two of N x H x W x 1 and N x H/2 x W/2 x 2.
std::vector<Shape> resolve_nv12(InputSpec& spec, std::span<const TensorInfo> inputs,
                                int64_t batch) {
  const TensorInfo& first = inputs[0];
  const bool split = inputs.size() == 2;
  const size_t rank = first.shape.size();
  if (first.type != DataType::uint8 || rank < 3 || rank > 4 || (rank == 4 && first.shape[3] != 1) ||
      (split && inputs[1].shape.size() != 4)) {
    throw Error("the input {} is {} {}, but format nv12 needs uint8 Nx1.5HxW, or two planes",
                first.name, data_type_names.of(first.type), to_string(first.shape));
  }
  resolve_side(spec.size.width, first.shape[2], "width", first);
  resolve_side(spec.size.height, split ? first.shape[1] : first.shape[1] * 2 / 3, "height", first);
  const auto [width, height] = spec.size;
  if (width % 2 != 0 || height % 2 != 0) {
    throw Error("an nv12 input needs even sides, not {}", to_string(spec.size));
  }
  Shape luma{batch, split ? height : height * 3 / 2, width, 1};
  luma.resize(rank);
  if (!split) return {luma};
  return {luma, {batch, height / 2, width / 2, 2}};
}

/// The model has two inputs of the same shape, or one input with twice the channels.
std::vector<Shape> resolve_two_frames(InputSpec& spec, std::span<const TensorInfo> inputs,
                                      int batch) {
  const bool stacked = inputs.size() == 1 && inputs[0].shape.size() == 4 &&
                       inputs[0].shape[1] == 2 * spec.channels();
  if (spec.format == PixelFormat::nv12 || spec.format == PixelFormat::featuremap ||
      (!stacked && (inputs.size() != 2 || inputs[0].shape != inputs[1].shape))) {
    throw Error(
        "input.frames is 2, which takes two like inputs or one of Nx{}xHxW, in a format other than "
        "nv12",
        2 * spec.channels());
  }
  TensorInfo one = inputs[0];
  if (stacked) one.shape[1] /= 2;
  spec.frames = 1;
  Shape shape = resolve_input(spec, std::span(&one, 1), batch)[0];
  spec.frames = 2;
  if (stacked) shape[1] *= 2;
  return std::vector(inputs.size(), shape);
}

}  // namespace

int InputSpec::channels() const {
  if (format == PixelFormat::gray) return 1;
  return format == PixelFormat::rgba || format == PixelFormat::bgra ? 4 : 3;
}

void InputSpec::clear_normalisation() {
  mean.fill(0);
  scale.fill(1);
}

std::vector<Shape> resolve_input(InputSpec& spec, std::span<const TensorInfo> inputs, int batch) {
  const bool nv12 = spec.format == PixelFormat::nv12;
  if (spec.frames == 2) return resolve_two_frames(spec, inputs, batch);
  if (inputs.empty() || inputs.size() > (nv12 ? 2 : 1)) {
    throw Error("it has {} inputs, but a picture fills only one", inputs.size());
  }
  const TensorInfo& input = inputs[0];
  const int64_t count = !input.shape.empty() && input.shape[0] > 0 ? input.shape[0] : batch;
  if (nv12) return resolve_nv12(spec, inputs, count);

  spec.layout = resolve_layout(spec, input);
  const bool planar = spec.layout == Layout::nchw;
  for (const int across : {0, 1}) {
    int& side = across == 1 ? spec.size.width : spec.size.height;
    if (side == 0 && input.shape[(planar ? 2 : 1) + across] < 0)
      side = (spec.long_side + 31) / 32 * 32;
  }
  resolve_side(spec.size.width, input.shape[planar ? 3 : 2], "width", input);
  resolve_side(spec.size.height, input.shape[planar ? 2 : 1], "height", input);
  const auto [width, height] = spec.size;
  const int64_t channels =
      spec.format == PixelFormat::featuremap ? input.shape[planar ? 1 : 3] : spec.channels();
  if (channels < 1)
    throw Error("the input {} is {}, which leaves its channels open", input.name,
                to_string(input.shape));
  if (planar) return {{count, channels, height, width}};
  return {{count, height, width, channels}};
}

}  // namespace npu
