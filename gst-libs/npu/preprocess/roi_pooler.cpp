// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/roi_pooler.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "npu/preprocess/row_writer.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace {

using Level = FeatureMaps::Level;

const float* values_at(const Level& level, int x, int y, size_t channels) {
  return &level.values[(static_cast<size_t>(y) * level.grid.width + x) * channels];
}

/// ROIAlign: the mean of a few points in the bin, each interpolated between four cells.
void align(const Level& level, const Box& bin, int ratio, std::span<float> out) {
  const auto samples = [&](float side) {
    return ratio > 0 ? ratio : std::max(1, static_cast<int>(std::ceil(side)));
  };
  const int across = samples(bin.width), down = samples(bin.height);
  const Box grid = Box::of(level.grid);
  std::ranges::fill(out, 0);
  for (int i = 0; i < across * down; ++i) {
    const int row = i / across;
    float x =
        bin.x + (static_cast<float>(i % across) + 0.5F) * bin.width / static_cast<float>(across);
    float y = bin.y + (static_cast<float>(row) + 0.5F) * bin.height / static_cast<float>(down);
    if (x < -1 || y < -1 || x > grid.width || y > grid.height) continue;
    x = std::clamp(x, 0.F, grid.width - 1);
    y = std::clamp(y, 0.F, grid.height - 1);
    for (int corner = 0; corner < 4; ++corner) {
      const int cell_x = static_cast<int>(x) + corner % 2,
                cell_y = static_cast<int>(y) + corner / 2;
      const float weight = (1 - std::abs(x - static_cast<float>(cell_x))) *
                           (1 - std::abs(y - static_cast<float>(cell_y))) /
                           static_cast<float>(across * down);
      if (weight <= 0) continue;
      const float* values = values_at(level, cell_x, cell_y, out.size());
      for (size_t channel = 0; channel < out.size(); ++channel)
        out[channel] += weight * values[channel];
    }
  }
}

/// ROIPool: the largest of the cells that the bin touches.
void take_largest(const Level& level, Rect cells, std::span<float> out) {
  cells = cells.intersection(Rect::of(level.grid));
  std::ranges::fill(out, cells.empty() ? 0 : std::numeric_limits<float>::lowest());
  for (int y = cells.y; y < cells.bottom(); ++y) {
    for (int x = cells.x; x < cells.right(); ++x) {
      const float* values = values_at(level, x, y, out.size());
      for (size_t channel = 0; channel < out.size(); ++channel)
        out[channel] = std::max(out[channel], values[channel]);
    }
  }
}

void pool_bin(const Level& level, Box box, Pooling pooling, const InputSpec& input, int x, int y,
              std::span<float> out) {
  const Size bins = input.size;
  if (pooling == Pooling::roi_pool) {
    const auto span = [](float from, float to, int bin, int count) {
      const auto first = static_cast<int>(std::lround(from));
      const int length = std::max(1, static_cast<int>(std::lround(to)) - first + 1);
      const int start = bin * length / count;
      return std::pair(first + start, ((bin + 1) * length + count - 1) / count - start);
    };
    const auto [left, width] = span(box.x, box.right(), x, bins.width);
    const auto [top, height] = span(box.y, box.bottom(), y, bins.height);
    return take_largest(level, {left, top, width, height}, out);
  }
  // The original ROIAlign puts a cell's value at its corner, and lets no region be smaller than a
  // cell.
  box = pooling == Pooling::roi_align_centred
            ? Box{box.x - 0.5F, box.y - 0.5F, box.width, box.height}
            : Box{box.x, box.y, std::max(box.width, 1.F), std::max(box.height, 1.F)};
  align(level, Affine::between(Box::of(bins), box)(Box::of(Rect{x, y, 1, 1})), input.sampling_ratio,
        out);
}

}  // namespace

FeatureMaps::FeatureMaps(const std::vector<Tensor>& maps, Size input) {
  for (const Tensor& tensor : maps) {
    const TensorReader map = TensorReader(tensor).as_map_of(input);
    const auto [channels, height, width] = map.shape();
    if (height < 1 || width < 1 || width > input.width ||
        (channels_ != 0 && channels != channels_)) {
      throw Error(
          "{} are not all feature maps with the same channels. Name those that are, and the "
          "proposals' maps, in decoder.outputs.",
          describe(maps));
    }
    channels_ = channels;
    const auto stride =
        static_cast<int>(std::exp2(std::round(std::log2(1.0 * input.width / width))));
    levels_.push_back({{width, height}, stride, map.channels_last().values()});
  }
  std::ranges::sort(levels_, {}, &Level::stride);
}

const Level& FeatureMaps::level_for(const Box& box) const {
  // A box of 224 pixels belongs at stride 16.
  const float stride = 16 * std::sqrt(box.area()) / 224 * (1 + 1e-6F);
  const auto past = std::ranges::find_if(
      levels_, [&](const Level& level) { return static_cast<float>(level.stride) > stride; });
  return past == levels_.begin() ? *past : past[-1];
}

void pool_region(const Region& region, const InputSpec& input, const Tensor& tensor, int item) {
  if (!region.features) {
    throw Error(
        ErrorKind::settings,
        "its input is a featuremap, so it needs `npuresizer mode=roi-align` or roi-pool before it");
  }
  const FeatureMaps& features = *region.features;
  const TensorInfo& info = tensor.info;
  const bool planar = input.layout != Layout::nhwc;
  const size_t channel_axis = planar ? 1 : 3, row_axis = planar ? 2 : 1;
  if (features.channels() != info.shape[channel_axis]) {
    throw Error("the input {} is {}, but the feature maps have {} channels", info.name,
                to_string(info.shape), features.channels());
  }
  const Level& level = features.level_for(region.on_features);
  const Box box = Affine::scaling(1.0 / level.stride, 1.0 / level.stride)(region.on_features);
  const size_t bytes = element_bytes(info.type);
  std::vector<float> bin(features.channels());
  for (int y = 0; y < input.size.height; ++y) {
    for (int x = 0; x < input.size.width; ++x) {
      pool_bin(level, box, region.pooling, input, x, y, bin);
      uint8_t* out = tensor.data + item * info.strides[0] + y * info.strides[row_axis] +
                     x * info.strides[row_axis + 1];
      for (int channel = 0; channel < std::ssize(bin);
           ++channel, out += info.strides[channel_axis]) {
        if (info.type == DataType::float32) {
          std::memcpy(out, &bin[channel], sizeof(float));
        } else {
          const uint32_t element = encode_element(bin[channel], info, channel);
          std::memcpy(out, &element, bytes);
        }
      }
    }
  }
}

}  // namespace npu
