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
  std::map<int, int> numbers;  ///< Those of its parameters that are whole numbers.

  int value(int key, int otherwise) const {
    return numbers.contains(key) ? numbers.at(key) : otherwise;
  }
  /// What the weights of a Convolution or an InnerProduct are for: channels, or values. Throws if
  /// they do not divide.
  int inputs() const;
  /// The least width and height that a convolution's or a pooling's window fits; 1 or less when
  /// any will do.
  std::array<int64_t, 2> smallest_input() const;
};

/// Checks what ncnn takes on trust, and would crash on.
std::vector<ParamLayer> read_layers(const std::string& text);

/// The layers that run to make the blobs `outputs` once `input` is filled, in their order.
std::vector<ParamLayer> layers_between(const std::string& input,
                                       const std::vector<std::string>& outputs,
                                       std::vector<ParamLayer> layers);

}  // namespace npu
