// SPDX-License-Identifier: LGPL-2.1-or-later
// The back end for LiteRT, through TensorFlow Lite's C API. The option `delegate` names the library
// of an external delegate, which gets the other options except `built-for`.
#include <dlfcn.h>
#include <tensorflow/lite/c/c_api.h>

#include <algorithm>
#include <cstdarg>
#include <utility>

#include "npu/base/file.h"
#include "npu/base/handle.h"
#include "npu/base/log.h"
#include "npu/runtime/sdk.h"
#include "tflite/packed_files.h"

namespace npu {
namespace {

constexpr std::array lite_types{kTfLiteFloat32, kTfLiteFloat16, kTfLiteUInt8, kTfLiteInt8,
                                kTfLiteInt16,   kTfLiteInt32,   kTfLiteInt64};

/// What the library has reported on this thread. Its functions return only a status.
thread_local std::vector<std::string> reported_errors;

void record_error(const char* message) {
  log(LogLevel::debug, message);
  if (reported_errors.size() < 4) reported_errors.emplace_back(trim(message));
}

[[gnu::format(printf, 2, 0)]] void report_error(void* /*context*/, const char* format,
                                                va_list arguments) {
  std::array<char, 512> message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  record_error(message.data());
}

/// Throws `failure` and the library's errors, unless `succeeded`.
void check(bool succeeded, const std::string& failure) {
  const std::vector<std::string> said = std::exchange(reported_errors, {});
  if (!succeeded) throw Error("{}{}{}", failure, said.empty() ? "" : ": ", join(said, " "));
}

TensorInfo info_of(const TfLiteTensor* tensor) {
  const std::string name = TfLiteTensorName(tensor) ? TfLiteTensorName(tensor) : "";
  const DataType type = data_type_of(name, TfLiteTensorType(tensor), lite_types, "TensorFlow Lite");
  Shape shape;
  for (int i = 0; i < TfLiteTensorNumDims(tensor); ++i) shape.push_back(TfLiteTensorDim(tensor, i));
  TensorInfo info = TensorInfo::dense(name, type, shape);
  const auto [scale, zero_point] = TfLiteTensorQuantizationParams(tensor);
  if (scale > 0 && type != DataType::float32) info.quantisation = {{scale}, {zero_point}};
  return info;
}

/// libedgetpu reads TensorFlow Lite's structures as they were in the version that it was built
/// against, and crashes with another. It does not tell that version, so the user has to.
void check_version(void* library, const std::string& path, const std::string& built_for) {
  const std::string ours = TfLiteVersion();
  if (built_for.empty() && dlsym(library, "edgetpu_version")) {
    throw Error(ErrorKind::settings,
                "{0} crashes unless it was built for TensorFlow {1}, which is the version here. "
                "Coral's own package is for 2.5.0. If yours is for {1}, add the option "
                "built-for={1}.",
                path, ours);
  }
  if (!built_for.empty() && built_for != ours) {
    throw Error(ErrorKind::settings,
                "{} was built for TensorFlow {}, but this is {}. Build it again, or build gst-npu "
                "with litert_prefix set to that version.",
                path, built_for, ours);
  }
}

/// An instance of an external delegate. It serves one interpreter.
std::shared_ptr<TfLiteDelegate> make_delegate(std::map<std::string, std::string> options) {
  const auto library = options.extract("delegate");
  if (!library && options.empty()) return nullptr;
  if (!library) {
    throw Error(ErrorKind::settings,
                "the option '{}' is for a delegate. Name its library in the option `delegate`.",
                options.begin()->first);
  }
  const std::string& path = library.mapped();
  const Handle<void, dlclose> loaded(dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE));
  if (!loaded) throw Error(ErrorKind::not_found, "cannot load the delegate: {}", dlerror());
  const auto built_for = options.extract("built-for");
  check_version(loaded.get(), path, built_for ? built_for.mapped() : "");
  using Create = TfLiteDelegate*(const char* const* keys, const char* const* values, size_t count,
                                 void (*report)(const char*));
  auto* create = reinterpret_cast<Create*>(dlsym(loaded.get(), "tflite_plugin_create_delegate"));
  auto* destroy = reinterpret_cast<void (*)(TfLiteDelegate*)>(
      dlsym(loaded.get(), "tflite_plugin_destroy_delegate"));
  if (!create || !destroy)
    throw Error("{} is not an external delegate: it has no tflite_plugin_create_delegate", path);
  std::vector<const char*> keys, values;
  for (const auto& [key, value] : options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  TfLiteDelegate* delegate = create(keys.data(), values.data(), keys.size(), record_error);
  check(delegate != nullptr, path + " finds no device, or refuses its options");
  return {delegate, destroy};
}

class LiteRequest : public BlockingRequest {
 public:
  /// `shapes` may be empty, for the model's own.
  LiteRequest(const TfLiteModel* model, const LoadOptions& options,
              const std::vector<Shape>& shapes)
      : delegate_(make_delegate(options.options)) {
    const Handle<TfLiteInterpreterOptions, TfLiteInterpreterOptionsDelete> settings(
        TfLiteInterpreterOptionsCreate());
    TfLiteInterpreterOptionsSetErrorReporter(settings.get(), report_error, nullptr);
    if (options.threads > 0) TfLiteInterpreterOptionsSetNumThreads(settings.get(), options.threads);
    if (delegate_) TfLiteInterpreterOptionsAddDelegate(settings.get(), delegate_.get());
    interpreter_.reset(TfLiteInterpreterCreate(model, settings.get()));
    check(interpreter_ != nullptr, "no interpreter can be made for it");
    for (int i = 0; i < std::ssize(shapes); ++i) {
      if (shapes[i] == info_of(input(i)).shape) continue;
      const std::vector<int> sides(shapes[i].begin(), shapes[i].end());
      check(TfLiteInterpreterResizeInputTensor(interpreter_.get(), i, sides.data(),
                                               static_cast<int>(sides.size())) == kTfLiteOk,
            "its input cannot be " + to_string(shapes[i]));
    }
    for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter_.get()); ++i)
      inputs_.push_back({input_info(i, options.input)});
  }

  /// Only then do the inputs have memory.
  void allocate() {
    check(TfLiteInterpreterAllocateTensors(interpreter_.get()) == kTfLiteOk,
          "its tensors cannot be prepared");
    for (Tensor& tensor : inputs_) tensor = Tensor::allocate(tensor.info);
  }

  std::vector<Tensor> run(int /*count*/) override {
    // The interpreter may move its inputs or reuse their memory, and ours must keep their contents.
    for (int i = 0; const Tensor& tensor : inputs_) {
      check(TfLiteTensorCopyFromBuffer(input(i++), tensor.data, tensor.info.bytes()) == kTfLiteOk,
            "its input cannot be filled");
    }
    check(TfLiteInterpreterInvoke(interpreter_.get()) == kTfLiteOk, "the interpreter has failed");
    std::vector<Tensor> tensors;
    for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter_.get()); ++i) {
      // The next run overwrites the outputs, so they are copied.
      const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter_.get(), i);
      const Tensor& own = tensors.emplace_back(new_output(i, info_of(output)));
      std::copy_n(static_cast<const uint8_t*>(TfLiteTensorData(output)), own.info.bytes(),
                  own.data);
    }
    return tensors;
  }

 private:
  TfLiteTensor* input(int index) const {
    return TfLiteInterpreterGetInputTensor(interpreter_.get(), index);
  }

  /// A quantised input's range is that of the pixels, so without a mean or a scale in the card it
  /// gets the levels as they are.
  TensorInfo input_info(int index, const InputSpec& card) const {
    TensorInfo info = info_of(input(index));
    if (element_bytes(info.type) == 1 && card.mean == InputSpec().mean &&
        card.scale == InputSpec().scale)
      info.quantisation = {{1}, {info.type == DataType::int8 ? -128 : 0}};
    return info;
  }

  std::shared_ptr<TfLiteDelegate> delegate_;
  Handle<TfLiteInterpreter, TfLiteInterpreterDelete> interpreter_;
};

class LiteNetwork : public Network {
 public:
  explicit LiteNetwork(LoadOptions options)
      : options_(std::move(options)),
        bytes_(options_.file),
        model_(TfLiteModelCreateWithErrorReporter(bytes_.data(), bytes_.size(), report_error,
                                                  nullptr)),
        metadata_(packed_metadata(bytes_.text())) {
    check(model_ != nullptr, "it is not a TensorFlow Lite model, or is cut short");
    // A delegate may take seconds to compile the model, and is not needed to list the inputs.
    LiteRequest plain(model_.get(), {.input = options_.input}, {});
    for (const Tensor& input : plain.inputs()) {
      // The file gives an open side as 1.
      TensorInfo& info = inputs_.emplace_back(input.info);
      if (info.shape.size() == 4 && info.shape[1] == 1 && info.shape[2] == 1)
        info = TensorInfo::dense(info.name, info.type, {1, -1, -1, info.shape[3]});
    }
  }

  std::vector<TensorInfo> inputs() const override { return inputs_; }

  std::string metadata(const std::string& key) const override {
    return metadata_.contains(key) ? metadata_.at(key) : "";
  }

  std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) override {
    auto request = std::make_unique<LiteRequest>(model_.get(), options_, shapes);
    request->allocate();
    return request;
  }

 private:
  LoadOptions options_;
  FileBytes bytes_;
  Handle<TfLiteModel, TfLiteModelDelete> model_;
  std::map<std::string, std::string> metadata_;
  std::vector<TensorInfo> inputs_;
};

class LiteRuntime : public Runtime {
 public:
  std::string version() const override { return TfLiteVersion(); }
  std::vector<std::string> devices() const override { return {"cpu", "delegate"}; }
  bool uses_cpu(const std::string& device) const override { return lower(device) != "delegate"; }

  std::unique_ptr<Network> load(const LoadOptions& options) override {
    if (device_index(options.device) != 0 && !options.options.contains("delegate"))
      throw Error(ErrorKind::settings, "name the delegate's library in the option `delegate`");
    return std::make_unique<LiteNetwork>(options);
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::Runtime, npu::LiteRuntime, R"(
name: litert
kind: backend
extensions: [.tflite]
rank: 15
options: ["*"]
)")
