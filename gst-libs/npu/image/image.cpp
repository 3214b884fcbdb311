// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/image.h"

#include <cstring>

namespace npu {
namespace {

Size chroma_size(Size size) { return {(size.width + 1) / 2, (size.height + 1) / 2}; }

}  // namespace

Plane Plane::crop(const Rect& rect) const {
  const ptrdiff_t skipped = rect.y * stride + rect.x * channels;
  return {data + skipped,
          stride,
          rect.size(),
          channels,
          descriptor,
          offset + skipped,
          physical == 0 ? 0 : physical + skipped};
}

Image Image::view(Size size, uint8_t* luma, ptrdiff_t luma_stride, uint8_t* chroma,
                  ptrdiff_t chroma_stride, Colorimetry colorimetry) {
  return {{luma, luma_stride, size, 1}, {chroma, chroma_stride, chroma_size(size), 2}, colorimetry};
}

bool Image::physical_and_aligned(int alignment) const {
  return luma.physical != 0 && chroma.physical != 0 && luma.stride == chroma.stride &&
         (luma.physical | chroma.physical | luma.stride) % alignment == 0;
}

Image Image::crop(const Rect& rect) const {
  const Size half = chroma_size(rect.size());
  Image part = *this;
  part.luma = luma.crop(rect);
  part.chroma = chroma.crop({rect.x / 2, rect.y / 2, half.width, half.height});
  return part;
}

ImageLayout::ImageLayout(Size picture, int alignment)
    : size(picture),
      stride(static_cast<ptrdiff_t>((2 * chroma_size(picture).width + alignment - 1) / alignment) *
             alignment) {}

Image ImageLayout::view(uint8_t* block, Colorimetry colorimetry, int descriptor) const {
  Image image = Image::view(size, block, stride, block + chroma_offset(), stride, colorimetry);
  image.luma.descriptor = image.chroma.descriptor = descriptor;
  image.chroma.offset = chroma_offset();
  return image;
}

void copy(const Plane& from, const Plane& to) {
  for (int y = 0; y < from.size.height; ++y) std::memcpy(to.row(y), from.row(y), from.row_bytes());
}

void copy(const Image& from, const Image& to) {
  copy(from.luma, to.luma);
  copy(from.chroma, to.chroma);
}

}  // namespace npu
