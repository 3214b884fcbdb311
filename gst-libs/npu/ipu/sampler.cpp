// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/ipu/sampler.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// Narrows [low, high) to the x for which 0 <= slope x + offset <= limit.
void narrow(double slope, double offset, int limit, double& low, double& high) {
  if (slope == 0) {
    if (!(offset >= 0 && offset <= limit)) high = low;
    return;
  }
  const auto [first, last] = std::minmax({-offset / slope, (limit - offset) / slope});
  low = std::max(low, first);
  high = std::min(high, last);
}

int32_t to_fixed(double position) {
  // A step past the limit leaves the picture at once, so the span is one sample and never takes it.
  const double fixed = std::clamp<double>(position, -max_side, max_side) * 65536;
  return static_cast<int32_t>(fixed + (fixed < 0 ? -0.5 : 0.5));
}

}  // namespace

Span span_inside(const Affine& to_source, Size size, const Rect& content, int y) {
  if (y < content.y || y >= content.bottom()) return {};
  double low = content.x;
  double high = content.right();
  narrow(to_source.xx, to_source.xy * (y + 0.5) + to_source.x0, size.width, low, high);
  narrow(to_source.yx, to_source.yy * (y + 0.5) + to_source.y0, size.height, low, high);
  if (!(low < high)) return {};
  return {static_cast<int>(low + 0.5), static_cast<int>(high + 0.5)};
}

void PlaneSampler::aim(const Plane& source, const Affine& to_source) {
  if (source.channels != source_.channels) across_ = {};
  source_ = source;
  to_source_ = to_source;
}

void PlaneSampler::row(int y, Span span, uint8_t* out) {
  if (span.count() <= 0) return;
  const Affine& map = to_source_;
  if (map.upright()) {
    const Axis across = Axis::of(map.xx, map.x0, span.begin, span.count(), source_.size.width);
    if (across != across_) taps_.compute(across_ = across, source_.channels);
    const RowTap rows = RowTap::of(Axis::of(map.yy, map.y0, y, 1, source_.size.height), 0);
    kernels_->scale(source_.row(rows.top), source_.row(rows.bottom), rows.down, taps_, out);
    return;
  }
  const double x_centre = span.begin + 0.5;
  const double y_centre = y + 0.5;
  const Ray ray{to_fixed(map.xx * x_centre + map.xy * y_centre + map.x0 - 0.5),
                to_fixed(map.yx * x_centre + map.yy * y_centre + map.y0 - 0.5), to_fixed(map.xx),
                to_fixed(map.yx)};
  (source_.channels == 1 ? kernels_->warp_luma : kernels_->warp_chroma)(source_, ray, span.count(),
                                                                        out);
}

}  // namespace npu
