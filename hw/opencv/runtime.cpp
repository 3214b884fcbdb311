// SPDX-License-Identifier: LGPL-2.1-or-later
// OpenCV's DNN module, for ONNX, Caffe and Darknet files.
#include <algorithm>
#include <cstdlib>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/dnn.hpp>

#include "npu/base/file.h"
#include "npu/model/onnx_file.h"
#include "npu/runtime/sdk.h"

namespace npu {
namespace {

namespace dnn = cv::dnn;

struct Device {
  const char* name;
  dnn::Backend backend;
  dnn::Target target;
};

constexpr std::array all_devices{
    Device{"cpu", dnn::DNN_BACKEND_OPENCV, dnn::DNN_TARGET_CPU},
    Device{"opencl", dnn::DNN_BACKEND_OPENCV, dnn::DNN_TARGET_OPENCL},
    Device{"cuda", dnn::DNN_BACKEND_CUDA, dnn::DNN_TARGET_CUDA},
    Device{"vulkan", dnn::DNN_BACKEND_VKCOM, dnn::DNN_TARGET_VULKAN},
};

/// Calls `work`, and removes the version, file and line from the message of an OpenCV exception.
template <class Work>
auto with_short_errors(const Work& work) {
  try {
    return work();
  } catch (const cv::Exception& error) {
    throw Error("{}", join(split(error.err, "\n"), " "));
  }
}

dnn::Net read_net(const LoadOptions& options, const Device& device) {
  const std::string file = lower(options.file);
  if (options.weights.empty() && !file.ends_with(".onnx")) {
    throw Error("Caffe and Darknet models are two files. Name both in the card: file and weights.");
  }
  return with_short_errors([&] {
    dnn::Net net = dnn::readNet(options.file_on_disk(), options.weights);
    if (net.empty()) throw Error("the file holds no network");
    net.setPreferableBackend(device.backend);
    net.setPreferableTarget(device.target);
    return net;
  });
}

/// OpenCV has no call for this. Caffe and Darknet networks run at any input size, so the card must
/// give the size.
Shape input_shape(const std::string& file) {
  Shape shape = lower(file).ends_with(".onnx") ? onnx_files()->input_shape(file) : Shape(4, -1);
  if (shape.empty()) throw Error("it is cut short, or is not ONNX, or has no input");
  shape[0] = std::max<int64_t>(shape[0], 1);
  return shape;
}

/// The height and width that a Caffe or Darknet file was written for.
std::string written_size(const std::string& file) {
  const std::vector<std::string> words = split(read_text(file), " \t\n:={}");
  std::vector<std::string> dimensions;
  std::map<std::string, std::string> firsts;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == "dim" || words[i - 1] == "input_dim") dimensions.push_back(words[i]);
    firsts.try_emplace(words[i - 1], words[i]);
  }
  return dimensions.size() >= 4 ? dimensions[2] + " " + dimensions[3]
                                : firsts["height"] + " " + firsts["width"];
}

class OpenCvRequest : public BlockingRequest {
 public:
  OpenCvRequest(const dnn::Net& net, const Shape& shape, const std::vector<std::string>& outputs)
      : net_(net), names_(outputs.empty() ? net.getUnconnectedOutLayersNames() : outputs) {
    inputs_ = {Tensor::allocate(TensorInfo::dense("input", DataType::float32, shape))};
    for (const std::string& name : outputs) {
      if (net_.getLayerId(name) >= 0) continue;
      throw Error("decoder.outputs names '{}', but the model gives {}", name,
                  join(net.getUnconnectedOutLayersNames()));
    }
  }

  std::vector<Tensor> run(int /*count*/) override {
    with_short_errors([&] {
      const std::vector<int> sides(inputs_[0].info.shape.begin(), inputs_[0].info.shape.end());
      net_.setInput(cv::Mat(sides, CV_32F, inputs_[0].data));
      net_.forward(outputs_, names_);
    });
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      // The next run overwrites these outputs, so they are copied.
      const cv::Mat& output = outputs_[i];
      const TensorInfo info = TensorInfo::dense(names_[i], DataType::float32,
                                                Shape(output.size.p, output.size.p + output.dims));
      tensors.push_back(new_output(i, info));
      output.convertTo(cv::Mat(output.dims, output.size.p, CV_32F, tensors[i].data), CV_32F);
    }
    return tensors;
  }

  std::vector<OperatorTime> operator_times() override {
    std::vector<double> ticks;
    net_.getPerfProfile(ticks);
    const std::vector<std::string> layers = net_.getLayerNames();
    std::vector<OperatorTime> times;
    for (size_t i = 0; i < std::min(ticks.size(), layers.size()); ++i) {
      if (ticks[i] > 0)
        times.push_back({layers[i], net_.getLayer(static_cast<int>(i) + 1)->type,
                         1000 * ticks[i] / cv::getTickFrequency()});
    }
    return times;
  }

 private:
  dnn::Net net_;
  std::vector<std::string> names_;
  std::vector<cv::Mat> outputs_;
};

class OpenCvNetwork : public Network {
 public:
  OpenCvNetwork(LoadOptions options, const Device& device)
      : options_(std::move(options)),
        device_(device),
        shape_(input_shape(options_.file_on_disk())) {}

  std::vector<TensorInfo> inputs() const override {
    return {TensorInfo::dense("input", DataType::float32, shape_)};
  }

  std::string metadata(const std::string& key) const override {
    const std::string file = lower(options_.file);
    const bool is_text = file.ends_with(".prototxt") || file.ends_with(".cfg");
    return key == "imgsz" && is_text ? written_size(options_.file) : "";
  }

  /// A Net runs one input at a time, so each request has its own.
  std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) override {
    return std::make_unique<OpenCvRequest>(read_net(options_, device_), shapes.at(0),
                                           options_.outputs);
  }

 private:
  LoadOptions options_;
  Device device_;
  Shape shape_;
};

class OpenCvRuntime : public Runtime {
 public:
  OpenCvRuntime() {
    // OpenCV logs to standard output, where results may be going, and cannot be redirected. Its
    // exceptions repeat what it logs about a failure.
    if (!std::getenv("OPENCV_LOG_LEVEL")) {
      cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    }
  }

  std::string version() const override { return cv::getVersionString(); }

  std::vector<std::string> devices() const override {
    std::vector<std::string> names;
    for (const Device& device : all_devices) {
      const std::vector<dnn::Target> targets = dnn::getAvailableTargets(device.backend);
      if (std::ranges::find(targets, device.target) != targets.end())
        names.emplace_back(device.name);
    }
    return names;
  }

  bool uses_cpu(const std::string& device) const override {
    return device.empty() || lower(device) == "cpu";
  }

  bool shares_weights() const override { return false; }

  std::unique_ptr<Network> load(const LoadOptions& options) override {
    // This setting affects the whole process, so it is changed only if the user asks.
    if (options.threads > 0) cv::setNumThreads(options.threads);
    const std::string name =
        uses_cpu(options.device) ? "cpu" : devices()[device_index(options.device)];
    return std::make_unique<OpenCvNetwork>(options,
                                           *std::ranges::find(all_devices, name, &Device::name));
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::Runtime, npu::OpenCvRuntime, R"(
name: opencv
kind: backend
extensions: [.onnx, .prototxt, .caffemodel, .cfg, .weights]
rank: 10
)")
