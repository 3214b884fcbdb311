// SPDX-License-Identifier: LGPL-2.1-or-later
// A back end that answers at once from recording.h, whatever the model's file holds. `device` is
// "detector" or "embedder".
#include "npu/runtime/runtime.h"
#include "npu/version.h"
#include "recording.h"

namespace npu {
namespace {

class ReplayRequest : public Request {
 public:
  ReplayRequest(const TensorInfo& input, std::vector<Tensor> answer)
      : input_(Tensor::allocate(input)), answer_(std::move(answer)) {}

  std::span<const Tensor> inputs() override { return {&input_, 1}; }
  void start(int /*count*/) override {}

  std::vector<Tensor> finish() override {
    if (!answer_.empty()) return answer_;
    const Tensor embedding =
        Tensor::allocate(TensorInfo::dense("output", DataType::float32, {1, 128}));
    sample_embedding(reinterpret_cast<float*>(input_.data),
                     reinterpret_cast<float*>(embedding.data));
    return {embedding};
  }

 private:
  Tensor input_;
  std::vector<Tensor> answer_;
};

class ReplayNetwork : public Network {
 public:
  explicit ReplayNetwork(bool detects)
      : side_(detects ? 640 : 112), answer_(detects ? four_faces() : std::vector<Tensor>()) {}

  std::vector<TensorInfo> inputs() const override {
    return {TensorInfo::dense("input", DataType::float32, {1, 3, side_, side_})};
  }

  std::unique_ptr<Request> create_request(const std::vector<Shape>& /*shapes*/) override {
    return std::make_unique<ReplayRequest>(inputs()[0], answer_);
  }

 private:
  int side_;
  std::vector<Tensor> answer_;
};

class ReplayRuntime : public Runtime {
 public:
  std::string version() const override { return GST_NPU_VERSION; }
  std::vector<std::string> devices() const override { return {"detector", "embedder"}; }
  bool uses_cpu(const std::string& /*device*/) const override { return true; }

  std::unique_ptr<Network> load(const LoadOptions& options) override {
    return std::make_unique<ReplayNetwork>(options.device == "detector");
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::Runtime, npu::ReplayRuntime, R"(
name: replay
kind: backend
)")
