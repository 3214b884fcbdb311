// SPDX-License-Identifier: LGPL-2.1-or-later
// TensorReader::reaching. A detector's scores nearly all fall short, so they are compared as they
// are stored, many at a time, and only the few that may pass are turned into real numbers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "npu/simd/kernels.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace {

/// Sixteen bytes, which every processor has, hold enough of the narrow types.
template <class T>
struct Lanes {
  typedef T Vector __attribute__((vector_size(16)));
  static constexpr int count = 16 / sizeof(T);
};

/// Calls `found` with the index of each of `count` elements that is in a `wanted` lane and is not
/// below `bar`.
template <class T, class Found>
void scan(const uint8_t* data, int64_t count, T bar, const std::array<bool, 16>& wanted,
          const Found& found) {
  using Vector = Lanes<T>::Vector;
  constexpr int lanes = Lanes<T>::count, block = 8 * lanes;
  const Vector bars = bar - Vector{};
  decltype(bars < bars) ignored{};
  for (int lane = 0; lane < lanes; ++lane) ignored[lane] = wanted[lane] ? 0 : -1;
  const auto one_by_one = [&](int64_t from, int64_t to) {
    for (int64_t i = from; i < to; ++i) {
      T value;
      std::memcpy(&value, data + i * sizeof(T), sizeof(T));
      if (wanted[i & (lanes - 1)] && !(value < bar)) found(i);
    }
  };
  const auto all_below = [&](int64_t first, int vectors) {
    auto below = ~decltype(ignored){};
    for (int i = 0; i < vectors; ++i) {
      Vector values;
      std::memcpy(&values, data + first * sizeof(T) + i * sizeof values, sizeof values);
      below &= values < bars;
    }
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(below | ignored);
    return (halves[0] & halves[1]) == ~uint64_t{0};
  };
  int64_t first = 0;
  for (; first + block <= count; first += block) {
    if (all_below(first, 8)) continue;
    for (int64_t part = first; part < first + block; part += lanes) {
      if (!all_below(part, 1)) one_by_one(part, part + lanes);
    }
  }
  for (; first + lanes <= count; first += lanes) {
    if (!all_below(first, 1)) one_by_one(first, first + lanes);
  }
  one_by_one(first, count);
}

template <class Found>
void scan(const uint8_t* data, int64_t count, float bar, const std::array<bool, 16>& wanted,
          const Found& found) {
  static const auto find_at_least = chosen_kernels().find_at_least;
  std::array<float, 4> bars{};
  for (size_t lane = 0; lane < 4; ++lane)
    bars[lane] = wanted[lane] ? bar : std::numeric_limits<float>::infinity();
  std::array<int32_t, 4096> hits;
  for (int64_t first = 0; first < count; first += hits.size()) {
    const int size = static_cast<int>(std::min<int64_t>(hits.size(), count - first));
    for (const int32_t hit : std::span(hits).first(find_at_least(
             reinterpret_cast<const float*>(data) + first, size, bars.data(), hits.data()))) {
      if (wanted[hit & 3]) found(first + hit);
    }
  }
}

/// `lines` runs of `length` adjacent elements, `pitch` bytes apart. Calls `found(line, element)`.
template <class T, class Found>
void scan_lines(const uint8_t* data, int lines, int length, int64_t pitch, double least,
                const Found& found) {
  using Limits = std::numeric_limits<T>;
  const auto bar = static_cast<T>(
      std::is_integral_v<T> ? std::clamp<double>(std::floor(least), Limits::min(), Limits::max())
                            : least);
  std::array<bool, 16> wanted{};
  const int64_t period = pitch / static_cast<int64_t>(sizeof(T));
  if (period > 0 && Lanes<T>::count % period == 0) {
    // Short lines, as of a table of two columns, are scanned as one, with the other lanes left out.
    for (int lane = 0; lane < Lanes<T>::count; ++lane) wanted[lane] = lane % period < length;
    const int shift = std::countr_zero(static_cast<unsigned>(period));
    scan(data, (lines - 1) * period + length, bar, wanted,
         [&](int64_t i) { found(i >> shift, i & (period - 1)); });
    return;
  }
  wanted.fill(true);
  for (int line = 0; line < lines; ++line) {
    scan(data + line * pitch, length, bar, wanted, [&](int64_t i) { found(line, i); });
  }
}

/// No stored value below this stands for `bar` or more. None if there is no such value.
std::optional<double> least_stored(const TensorInfo& info, float bar) {
  const Quantisation& by = info.quantisation;
  // The bits of halves that are not negative are in the order of their values.
  if (info.type == DataType::float16) {
    return bar > 0 && by.scales.empty() ? std::optional<double>(float_to_half(bar) - 1)
                                        : std::nullopt;
  }
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < std::max({size_t{1}, by.scales.size(), by.zero_points.size()}); ++i) {
    if (!(by.scale(i) > 0)) return std::nullopt;
    least = std::min(least, static_cast<double>(bar) / by.scale(i) + by.zero_point(i));
  }
  return least;
}

}  // namespace

std::vector<TensorReader::Cell> TensorReader::cells_at_least(float bar, int plane, Range rows,
                                                             Range columns) const {
  std::vector<Cell> cells;
  rows.end = std::min(rows.end, shape_[1]);
  columns.end = std::min(columns.end, shape_[2]);
  if (rows.first >= rows.end || columns.first >= columns.end) return cells;
  cells.reserve(80);  // The most that malloc has ready.
  const auto consider = [&](int row, int column) {
    const float value = (*this)(plane, row, column);
    if (!(value < bar)) cells.push_back({row, column, value});
  };

  const int element = element_bytes(info_->type);
  const std::optional<double> least = least_stored(*info_, bar);
  if (!least || info_->block != 0 || element == 8) {
    for (int row = rows.first; row < rows.end; ++row) {
      for (int column = columns.first; column < columns.end; ++column) consider(row, column);
    }
    return cells;
  }
  // Lines run whichever way the elements are adjacent. If neither, each element is a line.
  const bool down = strides_[1] == element, spaced = !down && strides_[2] != element;
  const int height = rows.end - rows.first, width = columns.end - columns.first;
  for (int skipped = 0; skipped < (spaced ? width : 1); ++skipped) {
    const int left = columns.first + skipped;
    const uint8_t* corner =
        data_ + plane * strides_[0] + rows.first * strides_[1] + left * strides_[2];
    const auto run = [&]<class T>(T) {
      scan_lines<T>(corner, down ? width : height,
                    down     ? height
                    : spaced ? 1
                             : width,
                    strides_[down ? 2 : 1], *least, [&](int64_t line, int64_t at) {
                      consider(rows.first + static_cast<int>(down ? at : line),
                               left + static_cast<int>(down ? line : at));
                    });
    };
    switch (info_->type) {
      case DataType::float32: run(float{}); break;
      case DataType::uint8: run(uint8_t{}); break;
      case DataType::int8: run(int8_t{}); break;
      case DataType::int32: run(int32_t{}); break;
      default: run(int16_t{});
    }
  }
  return cells;
}

}  // namespace npu
