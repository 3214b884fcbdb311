// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "graph/model_runner.h"
#include "models/samples.h"

namespace npu {

enum class Method { max, percentile, kl, mix };
inline constexpr EnumNames<Method, 4> method_names{{"max", "percentile", "kl", "mix"}};

/// The range of values that the 256 levels cover. It always includes 0.
struct Range {
  float low = 0, high = 0;

  float magnitude() const { return std::max(-low, high); }
};

/// The statistics of one tensor over all samples.
class Statistics {
 public:
  struct Channel {
    float low = 0, high = 0;
    double mean = 0;
  };

  /// One entry for each index of the tensor's second dimension.
  std::vector<Channel> channels;

  void add_extremes(const Tensor& tensor, size_t samples);
  /// Call this only after add_extremes() has seen every sample.
  void add_to_histogram(const Tensor& tensor);

  Range whole() const;
  /// The range that leaves out the share `tail` of the values at each end.
  Range by_percentile(double tail) const;
  /// The range in which 256 levels lose the least information, by KL divergence.
  Range by_divergence() const;
  /// The range with the least error from rounding and clipping. Errors in negative values are
  /// scaled by `slope`, which is that of a LeakyRelu that alone reads the tensor, or else 1.
  Range by_least_error(float slope) const;

 private:
  static constexpr int bins = 2048;
  double value_of(double bin) const;

  Range binned_;
  std::vector<double> counts_;
};

using Calibration = std::map<std::string, Statistics>;

/// Runs every sample, and gathers the extremes of those tensors, which may include the inputs.
Calibration measure_extremes(const Graph& graph, const Samples& samples,
                             const std::set<std::string>& tensors, Report& report);
void add_histograms(const Graph& graph, const Samples& samples, Calibration& calibration,
                    Report& report);

}  // namespace npu
