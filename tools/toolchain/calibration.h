// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <set>

#include "toolchain/model_runner.h"
#include "toolchain/samples.h"

namespace npu {

enum class Method { max, percentile, kl, mix };
inline constexpr EnumNames<Method, 4> method_names{{"max", "percentile", "kl", "mix"}};

/// The values that 256 levels are to cover. It holds 0.
struct Range {
  float low = 0, high = 0;
};

/// What the samples made of one tensor.
class Statistics {
 public:
  struct Channel {
    float low = 0, high = 0;
    double mean = 0;
  };

  /// Along its second dimension.
  std::vector<Channel> channels;

  void add_extremes(const Tensor& tensor, size_t samples);
  /// Once the extremes are known.
  void add_to_histogram(const Tensor& tensor);

  Range whole() const;
  /// All but that share of the values at each end.
  Range by_percentile(double tail) const;
  /// Where 256 levels keep the most of the distribution's information.
  Range by_divergence() const;
  /// Where rounding and clipping together cost least. Negative values count `slope` times as much.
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
