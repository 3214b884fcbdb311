// SPDX-License-Identifier: LGPL-2.1-or-later
#include "graph.h"

#include <ncnn/layer.h>

#include <algorithm>
#include <functional>
#include <set>

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {
namespace {

ParamLayer read_layer(const std::string& line) {
  const std::vector<std::string> words = split(line, " \t");
  const auto count = [&](size_t i) { return parse_number<uint16_t>(words[i]).value_or(0xFFFF); };
  if (words.size() < 4 || words.size() < 4U + count(2) + count(3))
    throw Error("the line '{}' is cut short", line);
  const auto bottoms = words.begin() + 4, tops = bottoms + count(2), rest = tops + count(3);
  ParamLayer layer{words[0], words[1], {bottoms, tops}, {tops, rest}, {}};
  for (auto word = rest; word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const auto key = parse_number<int>(word->substr(0, equals)),
               value = parse_number<int>(word->substr(equals + 1));
    if (key && value) layer.numbers[*key] = *value;
  }
  if (ncnn::layer_to_index(layer.type.c_str()) < 0) {
    throw Error("the layer {} is of type {}, which this ncnn does not have", layer.name,
                layer.type);
  }
  if (layer.type == "Convolution" || layer.type == "ConvolutionDepthWise" ||
      layer.type == "InnerProduct")
    layer.inputs();
  return layer;
}

}  // namespace

int ParamLayer::inputs() const {
  const bool flattens = type == "InnerProduct";
  const int weights = value(flattens ? 2 : 6, 0);
  const int64_t each =
      int64_t{value(0, 0)} * (flattens ? 1 : int64_t{value(1, 0)} * value(11, value(1, 0)));
  // With a second input blob, the weights come from that blob.
  if (bottoms.size() > 1) return 0;
  if (each <= 0 || weights <= 0 || weights % each != 0) {
    throw Error("the layer {} has {} weights, which is not a multiple of {}", name, weights, each);
  }
  return static_cast<int>(weights / each);
}

std::array<int64_t, 2> ParamLayer::smallest_input() const {
  // The key for a height is the key for the width plus ten. The height defaults to the width.
  const auto pair = [&](int key, int otherwise) {
    return std::array<int64_t, 2>{value(key, otherwise), value(key + 10, value(key, otherwise))};
  };
  const auto padding = [&](int left, int right, int bottom) {
    const auto before = pair(left, 0);
    return std::array{before[0] + value(right, static_cast<int>(before[0])),
                      before[1] + value(bottom, static_cast<int>(before[1]))};
  };
  const auto kernel = pair(1, 0);
  const auto step = pair(2, 1);  // A convolution's dilation, and a pooling's stride.
  // Padding is made to fit when a convolution's is negative, or a pooling's mode is 2 or 3.
  if ((type == "Convolution" || type == "ConvolutionDepthWise") && value(4, 0) >= 0) {
    const auto pad = padding(4, 15, 16);
    return {step[0] * (kernel[0] - 1) + 1 - pad[0], step[1] * (kernel[1] - 1) + 1 - pad[1]};
  }
  const bool global = value(4, 0) != 0, adaptive = value(7, 0) != 0;
  if (type != "Pooling" || global || adaptive || value(5, 0) > 1) return {};
  const auto pad = padding(3, 14, 15);
  const int rounds_up = value(5, 0) == 0 ? 1 : 0;  // Mode 0 pads a last, partial stride.
  return {kernel[0] - pad[0] - rounds_up * (step[0] - 1),
          kernel[1] - pad[1] - rounds_up * (step[1] - 1)};
}

std::vector<ParamLayer> layers_between(const std::string& input,
                                       const std::vector<std::string>& outputs,
                                       std::vector<ParamLayer> layers) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  const auto runs = [&](const ParamLayer& layer) {
    return std::ranges::any_of(
        layer.tops, [&](const auto& top) { return top != input && needed.contains(top); });
  };
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (runs(*layer)) needed.insert(layer->bottoms.begin(), layer->bottoms.end());
  }
  std::erase_if(layers, std::not_fn(runs));
  return layers;
}

std::vector<ParamLayer> read_layers(const std::string& text) {
  const std::vector<std::string> all = split(text, "\n");
  const std::vector<std::string> counts = split(all.size() > 1 ? all[1] : "", " \t");
  if (counts.size() != 2 || all[0] != "7767517")
    throw Error("it does not begin with 7767517 and two counts, as a .param does");
  std::vector<ParamLayer> layers;
  std::vector<std::string> blobs;
  for (size_t i = 2; i < all.size(); ++i) {
    const ParamLayer& layer = layers.emplace_back(read_layer(all[i]));
    for (const std::string& bottom : layer.bottoms) {
      if (std::ranges::find(blobs, bottom) != blobs.end()) continue;
      throw Error("the layer {} reads the blob '{}', which no earlier layer makes. {}", layer.name,
                  bottom, suggest(bottom, blobs));
    }
    blobs.insert(blobs.end(), layer.tops.begin(), layer.tops.end());
  }
  if (parse_number<size_t>(counts[0]) != layers.size() ||
      parse_number<size_t>(counts[1]) < blobs.size()) {
    throw Error("it promises {} layers and {} blobs, but has {} and {}", counts[0], counts[1],
                layers.size(), blobs.size());
  }
  return layers;
}

}  // namespace npu
