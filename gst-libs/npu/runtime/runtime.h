// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npu/base/modules.h"
#include "npu/image/descriptors.h"
#include "npu/image/image.h"
#include "npu/model/tensor.h"

// What a back end implements. Every method reports failure by throwing.
namespace npu {

/// The memory and state for one batch in flight. One thread uses it at a time, but for cancel().
class Request {
 public:
  virtual ~Request() = default;

  /// Memory that the runtime owns and reads, with the strides and quantisation it needs. It stays
  /// in place, and as the caller left it, from run to run.
  virtual std::span<const Tensor> inputs() = 0;

  /// Offers an NV12 picture of the input's size and colorimetry as one item of the next run, in
  /// place of inputs(). If it is taken, the caller keeps it valid until finish() returns.
  virtual bool bind(int /*item*/, const Image& /*picture*/) { return false; }

  /// Begins a run on the first `count` items. A device returns at once; a CPU may do the work here.
  virtual void start(int count) = 0;

  /// Waits for the run. The outputs are the caller's to keep: a later run must not touch them.
  virtual std::vector<Tensor> finish() = 0;

  /// From any thread: asks a run to end early. The request is not used again.
  virtual void cancel() {}
};

/// A loaded model. It outlives its requests, which may run at the same time.
class Network {
 public:
  virtual ~Network() = default;

  virtual std::vector<TensorInfo> inputs() const = 0;
  /// Of the pictures offered to Request::bind.
  virtual MemoryNeeds needs() const { return {}; }
  /// `shapes` closes the dimensions that inputs() left open, with the largest batch to come.
  virtual std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) = 0;
};

struct LoadOptions {
  std::string file;
  std::string weights;  ///< Empty unless the format keeps them apart.
  std::string device;   ///< Empty for the runtime's default.
  int threads = 0;      ///< For each request; 0 leaves it to the runtime.
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string version() const = 0;
  virtual std::vector<std::string> devices() const = 0;
  /// Whether work on that device takes the processor's own cores.
  virtual bool uses_cpu(const std::string& device) const = 0;
  /// Whether requests share one copy of the weights, so that a second one comes cheap.
  virtual bool shares_weights() const { return true; }
  virtual std::unique_ptr<Network> load(const LoadOptions& options) = 0;
};

}  // namespace npu
