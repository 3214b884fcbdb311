// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/sampler.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// Enough rows to amortise loading a strip's taps, and few enough to stay in the first-level cache.
constexpr int rows_at_once = 8;

/// Narrows [low, high) to the x for which slope x + offset is not negative.
void narrow(double slope, double offset, double& low, double& high) {
  if (slope > 0) {
    low = std::max(low, -offset / slope);
  } else if (slope < 0) {
    high = std::min(high, -offset / slope);
  } else if (!(offset >= 0)) {
    high = low;
  }
}

int32_t to_fixed(double position) {
  // Clamping is safe: a larger step leaves the picture at once, so the span has only one sample.
  const double fixed = std::clamp<double>(position, -max_side, max_side) * 65536;
  return static_cast<int32_t>(fixed + (fixed < 0 ? -0.5 : 0.5));
}

}  // namespace

Coverage::Coverage(const Homography& to_source, Size size, const Rect& content)
    : to_source_(to_source), size_(size), content_(content) {
  // Only the pixels' centres need be inside.
  const Box pixels = Box::of(content);
  const Box centres = to_source(Box::around(pixels.centre(), pixels.width - 1, pixels.height - 1));
  const Box picture = Box::of(size);
  complete_ = centres.x >= 0 && centres.y >= 0 && centres.right() <= picture.width &&
              centres.bottom() <= picture.height;
}

Span Coverage::clipped_row(int y) const {
  double low = content_.x;
  double high = content_.right();
  const Affine& top = to_source_.numerator;
  const double divisor = to_source_.divisor(0, y + 0.5);
  const auto keep_inside = [&](double slope, double offset, int side) {
    narrow(slope, offset, low, high);
    narrow(side * to_source_.wx - slope, side * divisor - offset, low, high);
  };
  keep_inside(top.xx, top.xy * (y + 0.5) + top.x0, size_.width);
  keep_inside(top.yx, top.yy * (y + 0.5) + top.y0, size_.height);
  if (!(low < high)) return {};
  return {static_cast<int>(std::lround(low)), static_cast<int>(std::lround(high))};
}

void PlaneSampler::set_source(const Plane& source, const Homography& to_source, int end_row) {
  if (source.channels != source_.channels) across_ = {};
  source_ = source;
  to_source_ = to_source;
  upright_ = to_source.is_affine() && to_source.numerator.upright();
  end_row_ = end_row;
  made_ = {};
}

const uint8_t* PlaneSampler::row(int y, Span span) {
  if (!upright_) {
    warp(y, span);
    return scratch_.data();
  }
  if (y >= first_made_ + made_.size.height || !made_.data) scale_from(y, span);
  return made_.row(y - first_made_);
}

/// Every row of an upright map has the same span, so several are made at once.
void PlaneSampler::scale_from(int y, Span span) {
  const Affine& map = to_source_.numerator;
  const Axis across = Axis::of(map.xx, map.x0, span.begin, span.count(), source_.size.width);
  if (across != across_) taps_.compute(across_ = across, source_.channels);

  std::array<RowTap, rows_at_once> rows{};
  const int count = std::min(rows_at_once, end_row_ - y);
  const Axis down = Axis::of(map.yy, map.y0, 0, end_row_, source_.size.height);
  for (int i = 0; i < count; ++i) rows[i] = RowTap::of(down, y + i);

  const auto stride = std::ssize(taps_.left);
  scratch_.resize(stride * rows_at_once);
  made_ = {scratch_.data(), stride, {span.count(), count}, source_.channels};
  first_made_ = y;
  kernels_->scale(source_, rows.data(), taps_, made_);
}

void PlaneSampler::warp(int y, Span span) {
  const Affine& top = to_source_.numerator;
  const double x_centre = span.begin + 0.5;
  const double y_centre = y + 0.5;
  const double gain = to_source_.is_affine() ? 1 : 1 / to_source_.divisor(x_centre, y_centre);
  const double slope = to_source_.wx;
  const double source_x = (top.xx * x_centre + top.xy * y_centre + top.x0) * gain;
  const double source_y = (top.yx * x_centre + top.yy * y_centre + top.y0) * gain;
  const Ray ray{to_fixed(source_x - 0.5), to_fixed(source_y - 0.5),
                to_fixed((top.xx - source_x * slope) * gain),
                to_fixed((top.yx - source_y * slope) * gain), static_cast<float>(slope * gain)};
  scratch_.resize(span.count() * source_.channels + Taps::padding);
  const auto kernel = source_.channels == 1 ? kernels_->warp_luma : kernels_->warp_chroma;
  kernel(source_, ray, span.count(), scratch_.data());
}

}  // namespace npu
