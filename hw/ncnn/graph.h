// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace npu {

/// A line of a .param.
struct ParamLayer {
  std::string type, name;
  std::vector<std::string> bottoms, tops;
  std::map<int, int> numbers;  ///< The parameters whose values are integers.

  int value(int key, int otherwise) const {
    return numbers.contains(key) ? numbers.at(key) : otherwise;
  }
  /// The number of inputs that the weights expect: channels for a Convolution, or values for an
  /// InnerProduct. Throws if the number of weights does not divide evenly.
  int inputs() const;
  /// The smallest width and height that the window of a convolution or pooling fits in. A value of
  /// 1 or less means any size.
  std::array<int64_t, 2> smallest_input() const;
};

/// Parses a .param file, and checks for the errors that would crash ncnn.
std::vector<ParamLayer> read_layers(const std::string& text);

/// The layers that run to make the blobs `outputs` once `input` is filled, in their order.
std::vector<ParamLayer> layers_between(const std::string& input,
                                       const std::vector<std::string>& outputs,
                                       std::vector<ParamLayer> layers);

}  // namespace npu
