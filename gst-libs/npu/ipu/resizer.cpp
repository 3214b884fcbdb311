// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/ipu/resizer.h"

#include <algorithm>

namespace npu {
namespace {

const Affine luma_to_chroma = Affine::scaling(0.5, 0.5);
const Affine chroma_to_luma = Affine::scaling(2, 2);

/// Sets the samples of a row that lie outside `span`.
void pad_row(uint8_t* row, int width, Span span, std::span<const uint8_t> sample) {
  for (const Span side : {Span{0, span.begin}, Span{span.end, width}}) {
    if (sample.size() == 1) {
      std::fill(row + side.begin, row + side.end, sample[0]);
      continue;
    }
    for (int x = side.begin; x < side.end; ++x) std::ranges::copy(sample, row + x * sample.size());
  }
}

/// The chroma samples that any of `content`'s pixels use.
Rect chroma_of(const Rect& content) {
  return {content.x / 2, content.y / 2, (content.right() + 1) / 2 - content.x / 2,
          (content.bottom() + 1) / 2 - content.y / 2};
}

}  // namespace

ImageResizer::ImageResizer(const Kernels& kernels)
    : kernels_(&kernels), luma_(kernels), chroma_(kernels), full_chroma_(kernels) {}

void ImageResizer::cut(const Scene& scene, const Placement& placement, Pixel pad,
                       const Image& out) {
  const Layer layer = scene.source_for(placement.to_frame, placement.content);
  const Affine to_layer = placement.to_frame.then(layer.from_frame);
  luma_.aim(layer.image.luma, to_layer);
  chroma_.aim(layer.image.chroma, chroma_to_luma.then(to_layer).then(luma_to_chroma));
  full_chroma_.aim(layer.image.chroma, to_layer.then(luma_to_chroma));

  const ColourMap from_rgb = ColourMap::rgb_to_yuv(out.colorimetry);
  const Pixel blank = from_rgb(pad);
  const bool recolour = out.colorimetry != scene.frame.colorimetry;
  const auto gains = ColourGains::of(ColourMap::yuv_to_rgb(scene.frame.colorimetry).then(from_rgb));
  const size_t width = out.size().width + 1;
  scratch_.resize(6 * width);
  const auto scratch = [&](size_t index) { return &scratch_[index * width]; };

  for (int y = 0; y < out.luma.size.height; ++y) {
    const Span span = span_inside(placement.to_frame, scene.frame.size(), placement.content, y);
    uint8_t* start = out.luma.row(y) + span.begin;
    luma_.row(y, span, recolour ? scratch(0) : start);
    if (recolour) {
      // Another matrix moves some of each pixel's colour into its luma.
      full_chroma_.row(y, span, scratch(1));
      const std::array rows{start, scratch(3), scratch(4)};
      kernels_->convert(scratch(0), scratch(1), span.count(), gains, rows.data());
    }
    pad_row(out.luma.row(y), out.luma.size.width, span, std::span(blank).first(1));
  }

  const Affine chroma_to_frame = chroma_to_luma.then(placement.to_frame);
  for (int y = 0; y < out.chroma.size.height; ++y) {
    // The last chroma sample of an odd side has its centre on the frame's edge, and must count.
    const Size reach{scene.frame.size().width + 1, scene.frame.size().height + 1};
    const Span span = span_inside(chroma_to_frame, reach, chroma_of(placement.content), y);
    uint8_t* start = out.chroma.row(y) + ptrdiff_t{2} * span.begin;
    chroma_.row(y, span, start);
    if (recolour) {
      // Chroma owes nothing to luma under any matrix, so whatever row is at hand will do for that.
      const std::array rows{scratch(3), scratch(4), scratch(5)};
      kernels_->convert(scratch(0), start, span.count(), gains, rows.data());
      kernels_->interleave(&rows[1], 2, span.count(), start);
    }
    pad_row(out.chroma.row(y), out.chroma.size.width, span, std::span(blank).last(2));
  }
}

TensorResizer::TensorResizer(const InputSpec& input, std::span<const Tensor> tensors,
                             const Kernels& kernels)
    : kernels_(&kernels),
      input_(input),
      tensors_(tensors.begin(), tensors.end()),
      nv12_(kernels),
      luma_(kernels),
      chroma_(kernels) {
  if (input.format == PixelFormat::nv12) return;
  writer_.emplace(kernels, input, tensors[0].info);
  // Luma, chroma of twice that, three channels, and an opaque fourth.
  scratch_.assign(size_t{7} * input.size.width, 255);
  blank_.resize(tensors[0].info.shape[0] * input.size.height);
}

Image TensorResizer::nv12_item(int item) const {
  const auto start = [&](const Tensor& tensor) {
    return tensor.data + item * tensor.info.strides[0];
  };
  const Tensor& luma = tensors_.front();
  const Tensor& chroma = tensors_.back();
  const int64_t skipped = tensors_.size() == 1 ? input_.size.height * luma.info.strides[1] : 0;
  return Image::view(input_.size, start(luma), luma.info.strides[1], start(chroma) + skipped,
                     chroma.info.strides[1], input_.colorimetry);
}

ColourMap TensorResizer::rgb_to_channels() const {
  switch (input_.format) {
    case PixelFormat::bgr:
    case PixelFormat::bgra: return {{{{0, 0, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}}};
    case PixelFormat::gray:
    case PixelFormat::yuv444: return ColourMap::rgb_to_yuv(input_.colorimetry);
    default: return {{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
  }
}

void TensorResizer::cut(const Scene& scene, const Placement& placement, int item) {
  if (!writer_) {
    nv12_.cut(scene, placement, input_.pad, nv12_item(item));
    return;
  }
  const Layer layer = scene.source_for(placement.to_frame, placement.content);
  const Affine to_layer = placement.to_frame.then(layer.from_frame);
  luma_.aim(layer.image.luma, to_layer);
  chroma_.aim(layer.image.chroma, to_layer.then(luma_to_chroma));

  const ColourMap from_rgb = rgb_to_channels();
  const Pixel blank = from_rgb(input_.pad);
  const auto gains = ColourGains::of(ColourMap::yuv_to_rgb(scene.frame.colorimetry).then(from_rgb));
  const auto [width, height] = input_.size;
  const auto scratch = [&, width = width](size_t index) { return &scratch_[index * width]; };
  const std::array levels{scratch(3), scratch(4), scratch(5), scratch(6)};
  uint8_t* out = tensors_[0].data + item * tensors_[0].info.strides[0];

  for (int y = 0; y < height; ++y) {
    const Span span = span_inside(placement.to_frame, scene.frame.size(), placement.content, y);
    auto is_blank = blank_[item * height + y];
    if (is_blank && span.count() == 0) continue;
    is_blank = span.count() == 0;

    luma_.row(y, span, scratch(0));
    chroma_.row(y, span, scratch(1));
    const std::array starts{levels[0] + span.begin, levels[1] + span.begin, levels[2] + span.begin};
    kernels_->convert(scratch(0), scratch(1), span.count(), gains, starts.data());
    if (span.count() < width) {
      for (size_t i = 0; i < 3; ++i) pad_row(levels[i], width, span, {&blank[i], 1});
    }
    writer_->write(levels.data(), y, out);
  }
}

}  // namespace npu
