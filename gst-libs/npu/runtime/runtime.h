// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npu/base/modules.h"
#include "npu/image/descriptors.h"
#include "npu/image/image.h"
#include "npu/tensor/input_spec.h"

// What a back end implements. Every method reports failure by throwing.
namespace npu {

struct OperatorTime {
  std::string name, type;
  double ms;
};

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

  /// Likewise offers a part of a larger picture, for the device's own resizer. Returns the part
  /// that it will really read, if it takes it.
  virtual std::optional<Rect> bind_part(int /*item*/, const Image& /*picture*/,
                                        const Box& /*part*/) {
    return std::nullopt;
  }
  /// Of the next run, for a device that has a queue of its own. Higher goes first.
  virtual void set_priority(int /*priority*/) {}
  /// Begins a run on the first `count` items. A device returns at once; a CPU may do the work here.
  virtual void start(int count) = 0;

  /// Waits for the run. The outputs are the caller's to keep: a later run must not touch them.
  virtual std::vector<Tensor> finish() = 0;

  /// Of the last run, if it was loaded with a timing_folder and the runtime tells. Only once.
  virtual std::vector<OperatorTime> operator_times() { return {}; }
  /// From any thread: asks a run to end early. The request is not used again.
  virtual void cancel() {}
};

/// A loaded model. It outlives its requests, which may run at the same time.
class Network {
 public:
  virtual ~Network() = default;

  virtual std::vector<TensorInfo> inputs() const = 0;
  /// A text that the file holds under that key, or nothing.
  virtual std::string metadata(const std::string& /*key*/) const { return ""; }
  /// Overrules the card where a compiled model knows better.
  virtual void correct(InputSpec& /*input*/) const {}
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
  int requests = 1;
  std::string network;               ///< Which one, of a packed file.
  InputSpec input;                   ///< As the card has it.
  std::vector<std::string> outputs;  ///< Those that will be read; empty for all.
  /// From the card and the `options` property. The module's description lists every key here.
  std::map<std::string, std::string> options;
  std::string timing_folder;  ///< If it is to time its operators: where it may keep its notes.

  /// For a runtime that cannot load from memory. Throws if the application provided the file.
  const std::string& file_on_disk() const;
};

class Runtime {
 public:
  static constexpr const char* module_kind = "backend";

  virtual ~Runtime() = default;

  virtual std::string version() const = 0;
  virtual std::vector<std::string> devices() const = 0;
  /// Whether work on that device takes the processor's own cores.
  virtual bool uses_cpu(const std::string& device) const = 0;
  /// Whether requests share one copy of the weights, so that a second one comes cheap.
  virtual bool shares_weights() const { return true; }
  virtual std::unique_ptr<Network> load(const LoadOptions& options) = 0;

  /// Where `device` is in devices(); 0 if it is empty. Throws if it is not there.
  size_t device_index(const std::string& device) const;
};

}  // namespace npu
