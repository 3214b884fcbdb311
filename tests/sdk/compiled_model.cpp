// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compiled_model.h"

#include <algorithm>

#include "npu/base/yaml.h"
#include "simulator/simulation.h"

namespace standin {

Picture nv12_picture(const uint8_t* luma, const uint8_t* chroma, int stride, bool v_first) {
  return [=](int x, int y) {
    const uint8_t* pair = chroma + y / 2 * stride + x / 2 * 2;
    const float level = luma[y * stride + x];
    const float u = pair[v_first ? 1 : 0] - 128.F, v = pair[v_first ? 0 : 1] - 128.F;
    Colour colour{level + 1.402F * v, level - 0.344136F * u - 0.714136F * v, level + 1.772F * u};
    for (float& channel : colour) channel = std::clamp(channel, 0.F, 255.F);
    return colour;
  };
}

Picture byte_picture(const uint8_t* data, const std::string& order, std::array<int, 3> strides) {
  return [=, reversed = order != "rgb"](int x, int y) {
    Colour colour;
    for (int i = 0; i < 3; ++i)
      colour[reversed ? 2 - i : i] = data[x * strides[0] + y * strides[1] + i * strides[2]];
    return colour;
  };
}

std::shared_ptr<CompiledModel> CompiledModel::find_real(std::string_view file) {
  const char* cards = std::getenv("NPU_SDK_CARDS");
  for (const std::string& path : npu::split(cards ? cards : "", ":")) {
    const npu::ModelPlan plan = npu::plan_model({path, "", npu::simulator_device});
    const npu::Card& card = plan.card;
    const npu::LoadOptions options = plan.load_options();
    if (npu::FileBytes(options.file).text() != file) continue;
    auto model = std::make_shared<CompiledModel>();
    model->simulation_ = std::make_shared<npu::Simulation>(options);
    model->name = card.name;
    model->input = npu::pixel_format_names.of(card.input.format);
    model->size = card.input.size;
    for (const npu::Json& output : model->simulation_->description().at("outputs")) {
      const npu::TensorInfo info = npu::described_tensor(output);
      model->outputs.push_back(
          {info.name, info.shape, 0, info, output.value("stored_shape", info.shape)});
    }
    return model;
  }
  return nullptr;
}

std::vector<npu::Tensor> CompiledModel::simulate(const std::function<const uint8_t*(int y)>& row) {
  const npu::Tensor& dense = simulation_->inputs()[0];
  const int64_t stride = dense.info.strides[1];
  for (int y = 0; y < dense.info.shape[1]; ++y)
    std::copy_n(row(y), stride, dense.data + y * stride);
  return simulation_->run(1);
}

std::vector<std::shared_ptr<CompiledModel>> CompiledModel::parse(std::string_view text) try {
  if (const std::shared_ptr<CompiledModel> real = find_real(text)) return {real};
  std::vector<std::shared_ptr<CompiledModel>> models;
  for (const npu::YamlValue& item : npu::YamlValue::parse(std::string(text), "").items()) {
    CompiledModel& model = *models.emplace_back(std::make_shared<CompiledModel>());
    const npu::ModelPlan plan = npu::plan_model({item.require("card").text(), "onnxruntime"});
    model.card_ = plan.card;
    model.name = model.card_.name;
    model.input = item.require("input").text();
    if (const auto given = item.find("segments")) model.segments = given->integer(1, 3);
    if (const auto given = item.find("memory")) model.memory = given->integer(1, 1 << 30);

    npu::LoadOptions options = plan.load_options();
    options.threads = 1;
    model.network_ = npu::open_backend("onnxruntime").load(options);
    model.request_ =
        model.network_->create_request(resolve_input(model.card_.input, *model.network_, 1));
    model.size = model.card_.input.size;
    model.request_->start(1);
    const std::vector<float> ranges = item.require("ranges").numbers();
    for (const npu::Tensor& output : model.request_->finish()) {
      model.outputs.push_back(
          {output.info.name, output.info.shape, ranges.at(model.outputs.size())});
    }
  }
  return models;
} catch (const std::exception&) {
  return {};
}

std::vector<std::vector<float>> CompiledModel::run(const Picture& picture) {
  const npu::InputSpec& spec = card_.input;
  auto* tensor = reinterpret_cast<float*>(request_->inputs()[0].data);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const Colour colour = picture(x, y);
      for (int i = 0; i < 3; ++i) {
        const float level = colour[spec.format == npu::PixelFormat::bgr ? 2 - i : i];
        tensor[(i * size.height + y) * size.width + x] = (level - spec.mean[i]) * spec.scale[i];
      }
    }
  }
  request_->start(1);
  std::vector<std::vector<float>> values;
  for (const npu::Tensor& output : request_->finish()) {
    const auto* first = reinterpret_cast<const float*>(output.data);
    values.emplace_back(first, first + output.info.elements());
  }
  return values;
}

}  // namespace standin
