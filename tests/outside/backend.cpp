// SPDX-License-Identifier: LGPL-2.1-or-later
// A back end that the tests build outside the tree, against the installed headers. Its "model" is a
// text file with the side of the input, and it gives the input's mean, times the option `gain`.
#include <npu/base/file.h>
#include <npu/runtime/runtime.h>

#include <numeric>

namespace {

using namespace npu;

class MeanRequest : public Request {
 public:
  MeanRequest(const TensorInfo& input, float gain) : input_(Tensor::allocate(input)), gain_(gain) {}

  std::span<const Tensor> inputs() override { return {&input_, 1}; }
  void start(int /*count*/) override {}
  std::vector<Tensor> finish() override {
    const std::span values(reinterpret_cast<float*>(input_.data), input_.info.elements());
    const Tensor output = Tensor::allocate(TensorInfo::dense("mean", DataType::float32, {1, 1}));
    *reinterpret_cast<float*>(output.data) =
        gain_ * std::reduce(values.begin(), values.end()) / static_cast<float>(values.size());
    return {output};
  }

 private:
  Tensor input_;
  float gain_;
};

class MeanNetwork : public Network {
 public:
  explicit MeanNetwork(const LoadOptions& options)
      : side_(std::stoi(read_text(options.file))),
        gain_(options.options.contains("gain") ? std::stof(options.options.at("gain")) : 1) {}

  std::vector<TensorInfo> inputs() const override {
    return {TensorInfo::dense("picture", DataType::float32, {1, 3, side_, side_})};
  }
  std::unique_ptr<Request> create_request(const std::vector<Shape>& /*shapes*/) override {
    return std::make_unique<MeanRequest>(inputs()[0], gain_);
  }

 private:
  int side_;
  float gain_;
};

class MeanRuntime : public Runtime {
 public:
  std::string version() const override { return "1"; }
  std::vector<std::string> devices() const override { return {"cpu"}; }
  bool uses_cpu(const std::string& /*device*/) const override { return true; }
  std::unique_ptr<Network> load(const LoadOptions& options) override {
    return std::make_unique<MeanNetwork>(options);
  }
};

}  // namespace

NPU_DEFINE_MODULE(npu::Runtime, MeanRuntime, R"(
name: mean
kind: backend
extensions: [.mean]
options: [gain]
)")
