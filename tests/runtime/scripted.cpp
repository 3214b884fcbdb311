// SPDX-License-Identifier: LGPL-2.1-or-later
// A stand-in for an NPU: ONNX Runtime does the sums, and `device` scripts the rest, as in
// "delay=50/fail=3". Runs count from 1, and the warm-up takes the first two.
//
//   delay=MS  every run takes at least that long, with the CPU idle
//   fail=N    run N fails
//   hang=N    run N does not return for a minute, even if it is cancelled
#include <atomic>
#include <chrono>
#include <map>
#include <thread>

#include "npu/runtime/backends.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

struct Script {
  std::map<std::string, int> values;
  std::atomic<int> runs{0};

  int operator[](const std::string& key) const { return values.contains(key) ? values.at(key) : 0; }
};

class ScriptedRequest : public Request {
 public:
  ScriptedRequest(std::unique_ptr<Request> real, Script& script)
      : real_(std::move(real)), script_(script) {}

  std::span<const Tensor> inputs() override { return real_->inputs(); }

  void start(int count) override {
    const int run = ++script_.runs;
    if (run == script_["fail"]) throw Error("the device reported fault {}", run);
    due_ =
        std::chrono::steady_clock::now() + (run == script_["hang"] ? 60s : script_["delay"] * 1ms);
    real_->start(count);
  }

  std::vector<Tensor> finish() override {
    std::this_thread::sleep_until(due_);
    return real_->finish();
  }

 private:
  std::unique_ptr<Request> real_;
  Script& script_;
  std::chrono::steady_clock::time_point due_;
};

class ScriptedNetwork : public Network {
 public:
  explicit ScriptedNetwork(LoadOptions options) {
    for (const std::string& item : split(std::exchange(options.device, ""), "/")) {
      const std::vector<std::string> pair = split(item, "=");
      script_.values[pair.at(0)] = std::stoi(pair.at(1));
    }
    options.threads = 1;
    real_ = open_backend("onnxruntime").load(options);
  }

  std::vector<TensorInfo> inputs() const override { return real_->inputs(); }

  std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) override {
    return std::make_unique<ScriptedRequest>(real_->create_request(shapes), script_);
  }

 private:
  Script script_;
  std::unique_ptr<Network> real_;
};

class ScriptedRuntime : public Runtime {
 public:
  std::string version() const override { return GST_NPU_VERSION; }
  std::vector<std::string> devices() const override { return {}; }
  bool uses_cpu(const std::string& /*device*/) const override { return false; }

  std::unique_ptr<Network> load(const LoadOptions& options) override {
    return std::make_unique<ScriptedNetwork>(options);
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::ScriptedRuntime)
