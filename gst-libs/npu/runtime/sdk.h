// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>

#include "npu/image/memory.h"
#include "npu/runtime/runtime.h"

// What the back ends in hw/ have in common.
namespace npu {

/// A request that does the whole run in one call.
class BlockingRequest : public Request {
 public:
  std::span<const Tensor> inputs() final { return inputs_; }
  void start(int count) final { results_ = run(count); }
  std::vector<Tensor> finish() final { return std::move(results_); }

  /// Runs the first `count` items, and returns outputs that no later run touches.
  virtual std::vector<Tensor> run(int count) = 0;

 protected:
  /// Recycled heap memory for the output with that index.
  Tensor new_output(size_t index, const TensorInfo& info) {
    const std::shared_ptr<Memory> memory = heap_pools_[index].acquire(info.bytes());
    return {info, memory->data(), memory};
  }

  std::vector<Tensor> inputs_;  ///< The derived class's constructor fills this.

 private:
  std::map<size_t, MemoryPool> heap_pools_;
  std::vector<Tensor> results_;
};

/// `types` lists an SDK's element types in the order of DataType. `sdk` names it in the error.
template <class Type>
DataType data_type_of(const std::string& tensor, int type, const std::array<Type, 7>& types,
                      const char* sdk) {
  const auto found = std::find(types.begin(), types.end(), type);
  if (found == types.end())
    throw Error("the tensor {} has {}'s type {}, which gst-npu does not read", tensor, sdk, type);
  return static_cast<DataType>(found - types.begin());
}

}  // namespace npu
