// SPDX-License-Identifier: LGPL-2.1-or-later
// TensorReader::cells_at_least. Nearly all of a detector's scores are below the threshold, so they
// are compared in their stored form, many at a time. Only the few that may pass are dequantised.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "npu/simd/kernels.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace {

/// The kernels' thresholds fill 16 bytes, and repeat along the values.
template <class T>
constexpr int threshold_count = 16 / sizeof(T);

/// Scans `lines` runs of `length` adjacent elements, `pitch` bytes apart. Calls `found(line,
/// element)` for every element that is not below `least`, and possibly for others. `least` must be
/// above T's lowest value.
template <class T, class Found>
void scan_lines(const uint8_t* data, int lines, int length, int64_t pitch, double least,
                const Found& found) {
  static const auto find = [] {
    if constexpr (std::is_integral_v<T>) {
      return std::get<Kernels::FindAbove<T>>(chosen_kernels().find_above);
    } else {
      return chosen_kernels().find_at_least;
    }
  }();
  using Limits = std::numeric_limits<T>;
  constexpr T never = Limits::has_infinity ? Limits::infinity() : Limits::max();
  std::array<T, threshold_count<T>> thresholds;
  // The integer kernels test for strictly above.
  thresholds.fill(static_cast<T>(
      std::is_integral_v<T> ? std::min<double>(std::floor(least) - 1, never) : least));

  const auto scan = [&](const uint8_t* start, int64_t count, const auto& hit) {
    std::array<int32_t, 4096> hits;
    for (int64_t first = 0; first < count; first += hits.size()) {
      const int size = static_cast<int>(std::min<int64_t>(hits.size(), count - first));
      const int listed =
          find(reinterpret_cast<const T*>(start) + first, size, thresholds.data(), hits.data());
      for (const int32_t index : std::span(hits).first(listed)) hit(first + index);
    }
  };
  const int64_t line_elements = pitch / static_cast<int64_t>(sizeof(T));
  if (line_elements < length || threshold_count<T> % line_elements != 0) {
    for (int line = 0; line < lines; ++line)
      scan(data + line * pitch, length, [&](int64_t i) { found(line, i); });
    return;
  }
  // Short lines, as in a table of two columns, are scanned as one long line. The elements between
  // them get a threshold that no finite value passes.
  for (int lane = 0; lane < threshold_count<T>; ++lane) {
    if (lane % line_elements >= length) thresholds[lane] = never;
  }
  // It divides 16, so it is a power of two.
  const int shift = std::countr_zero(static_cast<unsigned>(line_elements));
  scan(data, (lines - 1) * line_elements + length, [&](int64_t i) {
    if ((i & (line_elements - 1)) < length) found(i >> shift, i & (line_elements - 1));
  });
}

/// Returns a lower bound on the stored values that represent `threshold` or more, if one is known.
std::optional<double> least_stored(const TensorInfo& info, float threshold) {
  const Quantisation& by = info.quantisation;
  // Non-negative float16 values sort in the same order as their bit patterns.
  if (info.type == DataType::float16) {
    return threshold > 0 && by.scales.empty() ? std::optional<double>(float_to_half(threshold) - 1)
                                              : std::nullopt;
  }
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < std::max({size_t{1}, by.scales.size(), by.zero_points.size()}); ++i) {
    if (!(by.scale(i) > 0)) return std::nullopt;
    least = std::min(least, static_cast<double>(threshold) / by.scale(i) + by.zero_point(i));
  }
  return least;
}

}  // namespace

std::vector<TensorReader::Cell> TensorReader::cells_at_least(float threshold, int plane, Range rows,
                                                             Range columns) const {
  std::vector<Cell> cells;
  rows.end = std::min(rows.end, shape_[1]);
  columns.end = std::min(columns.end, shape_[2]);
  if (rows.first >= rows.end || columns.first >= columns.end) return cells;
  cells.reserve(80);  // The largest size that malloc's thread cache serves.
  const auto consider = [&](int row, int column) {
    const float value = (*this)(plane, row, column);
    if (!(value < threshold)) cells.push_back({row, column, value});
  };

  const int element = element_bytes(info_->type);
  const std::optional<double> least = least_stored(*info_, threshold);
  const double lowest =
      info_->type == DataType::uint8 ? 0 : -static_cast<double>(1ULL << (8 * element - 1));
  const bool all_pass = least && info_->type != DataType::float32 && !(*least >= lowest + 1);
  if (!least || all_pass || info_->block != 0 || element == 8) {
    for (int row = rows.first; row < rows.end; ++row) {
      for (int column = columns.first; column < columns.end; ++column) consider(row, column);
    }
    return cells;
  }
  // Scan along the axis whose elements are adjacent. If there is none, each element is a line.
  const bool down = strides_[1] == element, spaced = !down && strides_[2] != element;
  const int height = rows.end - rows.first, width = columns.end - columns.first;
  const int line_count = down ? width : height;
  const int length = down ? height : spaced ? 1 : width;
  for (int skipped = 0; skipped < (spaced ? width : 1); ++skipped) {
    const int left = columns.first + skipped;
    const uint8_t* corner =
        data_ + plane * strides_[0] + rows.first * strides_[1] + left * strides_[2];
    const auto run = [&]<class T>(T, double stored) {
      scan_lines<T>(corner, line_count, length, strides_[down ? 2 : 1], stored,
                    [&](int64_t line, int64_t at) {
                      consider(rows.first + static_cast<int>(down ? at : line),
                               left + static_cast<int>(down ? line : at));
                    });
    };
    switch (info_->type) {
      case DataType::float32: run(float{}, *least); break;
      case DataType::uint8: run(uint8_t{}, *least); break;
      case DataType::int8: run(int8_t{}, *least); break;
      case DataType::int32: run(int32_t{}, *least); break;
      default: run(int16_t{}, *least);
    }
    // A half-precision NaN with its sign bit set was taken for a negative number above.
    constexpr double first_negative_nan = 0xFC01;
    if (info_->type == DataType::float16) run(uint16_t{}, first_negative_nan);
  }
  return cells;
}

}  // namespace npu
