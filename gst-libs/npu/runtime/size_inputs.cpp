// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/size_inputs.h"

#include <algorithm>

#include "npu/runtime/wrappers.h"

namespace npu {
namespace {

bool is_size_input(const TensorInfo& input) {
  const std::string name = lower(input.name);
  const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
  const bool is_number = input.type == DataType::float32 || input.type == DataType::int32 ||
                         input.type == DataType::int64;
  return is_number && input.shape.size() == 2 && (input.shape[1] == 2 || input.shape[1] == 3) &&
         std::ranges::any_of(std::array{"size", "shape", "scale", "info"}, says);
}

/// RT-DETR and its descendants put the width first, and all others the height. A third value is a
/// scale.
std::array<int, 3> values_for(const std::string& name, Size picture) {
  if (lower(name).find("scale") != std::string::npos) return {1, 1, 1};
  if (name == "orig_target_sizes") return {picture.width, picture.height, 1};
  return {picture.height, picture.width, 1};
}

void fill_size_input(const Tensor& tensor, Size picture) {
  const std::array<int, 3> values = values_for(tensor.info.name, picture);
  const Shape& shape = tensor.info.shape;
  for (int64_t i = 0; i < tensor.info.elements(); ++i) {
    uint8_t* at =
        tensor.data + tensor.info.offset(0, i / shape[1]) + tensor.info.offset(1, i % shape[1]);
    const auto store = [&](auto value) { std::memcpy(at, &value, sizeof value); };
    const int value = values.at(i % shape[1]);
    switch (tensor.info.type) {
      case DataType::int32: store(value); break;
      case DataType::int64: store(int64_t{value}); break;
      default: store(static_cast<float>(value));
    }
  }
}

class RequestWithSizes : public RequestWrapper {
 public:
  RequestWithSizes(std::unique_ptr<Request> inner, size_t picture)
      : RequestWrapper(std::move(inner)), picture_(picture) {}

  std::span<const Tensor> inputs() override {
    return RequestWrapper::inputs().subspan(picture_, 1);
  }
  /// A runtime would bind the picture to its first inputs.
  bool bind(int /*item*/, const Image& /*picture*/) override { return false; }

 private:
  size_t picture_;  ///< The picture's place among the inputs.
};

class NetworkWithSizes : public NetworkWrapper {
 public:
  NetworkWithSizes(std::unique_ptr<Network> inner, size_t picture)
      : NetworkWrapper(std::move(inner)), picture_(picture) {}

  std::vector<TensorInfo> inputs() const override { return {NetworkWrapper::inputs()[picture_]}; }

  std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) override {
    const Shape& picture = shapes.at(0);
    std::vector<Shape> all;
    for (const TensorInfo& input : NetworkWrapper::inputs())
      all.push_back(all.size() == picture_ ? picture : Shape{picture[0], input.shape[1]});
    std::unique_ptr<Request> request = NetworkWrapper::create_request(all);
    const size_t height_at = picture[1] <= 4 ? 2 : 1;
    const Size size{static_cast<int>(picture[height_at + 1]), static_cast<int>(picture[height_at])};
    for (size_t i = 0; i < all.size(); ++i) {
      if (i != picture_) fill_size_input(request->inputs()[i], size);
    }
    return std::make_unique<RequestWithSizes>(std::move(request), picture_);
  }

 private:
  size_t picture_;
};

}  // namespace

std::unique_ptr<Network> with_size_inputs_filled(std::unique_ptr<Network> network) {
  const std::vector<TensorInfo> inputs = network->inputs();
  const auto picture = std::ranges::find_if_not(inputs, is_size_input);
  if (inputs.size() < 2 || std::ranges::count_if(inputs, is_size_input) != std::ssize(inputs) - 1 ||
      picture->shape.size() != 4)
    return network;
  return std::make_unique<NetworkWithSizes>(std::move(network), picture - inputs.begin());
}

}  // namespace npu
