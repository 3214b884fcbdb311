// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/run_lengths.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "eval/task.h"
#include "npu/base/error.h"

namespace npu {
namespace {

// COCO's text form of counts: each character, minus '0', holds five bits, lowest first, and a sixth
// bit that says more follow. From the fourth count on, each is stored as the difference from the
// count two places earlier.
constexpr int more_bit = 32, sign_bit = 16;

std::vector<int64_t> parse_counts(const std::string& text) {
  std::vector<int64_t> counts;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int bits = letter - '0';
    if (shift > 35) throw Error("a segmentation's counts are damaged");
    value |= int64_t{bits % more_bit} << shift;
    shift += 5;
    if ((bits & more_bit) != 0) continue;
    if ((bits & sign_bit) != 0) value -= int64_t{1} << shift;
    counts.push_back(value + (counts.size() > 2 ? counts.end()[-2] : 0));
    value = shift = 0;
  }
  return counts;
}

/// Where a polygon's edges cross the middle of each column. COCO's figures depend on its way of
/// rounding: the outline is walked on a grid five times as fine.
std::vector<int64_t> crossings(const std::vector<double>& corners, Size size) {
  constexpr int fine = 5;
  const auto snapped = [](double value) {
    return static_cast<int>(std::trunc(std::clamp(value, -1e5, 1e5) + 0.5));
  };
  const auto corner = [&](size_t i) {
    i %= corners.size() / 2;
    return std::array{snapped(fine * corners[2 * i]), snapped(fine * corners[2 * i + 1])};
  };
  std::vector<int64_t> places;
  std::optional<std::array<int, 2>> last;
  for (size_t edge = 0; edge < corners.size() / 2; ++edge) {
    const std::array from = corner(edge), to = corner(edge + 1);
    const int major = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1,
              minor = 1 - major;
    const bool backwards = from[major] > to[major];
    const std::array low = backwards ? to : from, high = backwards ? from : to;
    const int steps = high[major] - low[major];
    const double slope = steps == 0 ? 0 : static_cast<double>(high[minor] - low[minor]) / steps;
    for (int step = 0; step <= steps; ++step) {
      const int along = backwards ? steps - step : step;
      std::array<int, 2> point{};
      point[major] = low[major] + along;
      point[minor] = snapped(low[minor] + slope * along);
      const std::array before = std::exchange(last, point).value_or(point);
      const int left = point[0] < before[0] ? point[0] : point[0] - 1;
      if (point[0] == before[0] || left < 0 || left % fine != fine / 2 || left / fine >= size.width)
        continue;
      const double row = (std::min(point[1], before[1]) + 0.5) / fine - 0.5;
      places.push_back(int64_t{left / fine} * size.height +
                       static_cast<int>(std::ceil(std::clamp<double>(row, 0, size.height))));
    }
  }
  std::ranges::sort(places);
  return places;
}

}  // namespace

RunLengths::RunLengths(const std::vector<uint8_t>& pixels, Size size) {
  int64_t place = 0;
  for (int x = 0; x < size.width; ++x) {
    for (int y = 0; y < size.height; ++y, ++place) {
      if (pixels[y * size.width + x] == 0) continue;
      if (spans_.empty() || spans_.back().second != place) spans_.emplace_back(place, place);
      ++spans_.back().second;
    }
  }
}

RunLengths::RunLengths(const Json& segmentation, Size size) {
  std::vector<std::pair<int64_t, int64_t>> pieces;
  const auto add_switches = [&](const std::vector<int64_t>& places) {
    for (size_t i = 0; i < places.size(); i += 2) {
      pieces.emplace_back(
          places[i], i + 1 < places.size() ? places[i + 1] : int64_t{size.width} * size.height);
    }
  };
  if (segmentation.is_array()) {
    for (const Json& polygon : segmentation)
      add_switches(crossings(polygon.get<std::vector<double>>(), size));
  } else {
    const Json& counts = segmentation.at("counts");
    std::vector<int64_t> places;
    if (counts.is_string()) {
      places = parse_counts(counts.get<std::string>());
    } else {
      for (const Json& count : counts) places.push_back(integer_in(count));
    }
    for (int64_t& count : places)
      count = std::clamp<int64_t>(count, 0, int64_t{size.width} * size.height);
    std::partial_sum(places.begin(), places.end(), places.begin());
    add_switches(places);
  }
  std::ranges::sort(pieces);
  for (const auto& [first, end] : pieces) {
    if (first >= end) continue;
    if (spans_.empty() || spans_.back().second < first) spans_.emplace_back(first, end);
    spans_.back().second = std::max(spans_.back().second, end);
  }
}

int64_t RunLengths::shared_with(const RunLengths& other) const {
  int64_t shared = 0;
  for (auto a = spans_.begin(), b = other.spans_.begin();
       a != spans_.end() && b != other.spans_.end();) {
    shared += std::max<int64_t>(0, std::min(a->second, b->second) - std::max(a->first, b->first));
    ++(a->second < b->second ? a : b);
  }
  return shared;
}

Json RunLengths::to_json(Size size) const {
  std::vector<int64_t> counts;
  int64_t place = 0;
  for (const auto& [first, end] : spans_) {
    counts.insert(counts.end(), {first - place, end - first});
    place = end;
  }
  if (const int64_t rest = int64_t{size.width} * size.height - place; rest > 0)
    counts.push_back(rest);
  std::string text;
  for (size_t i = 0; i < counts.size(); ++i) {
    int64_t value = counts[i] - (i > 2 ? counts[i - 2] : 0);
    for (bool more = true; more; value >>= 5) {
      more = value < -sign_bit || value >= sign_bit;
      text += static_cast<char>('0' + (value & (more_bit - 1)) + (more ? more_bit : 0));
    }
  }
  return {{"size", {size.height, size.width}}, {"counts", text}};
}

}  // namespace npu
