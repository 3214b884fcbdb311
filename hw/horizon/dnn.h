// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dnn/hb_dnn.h>

#include "npu/image/image.h"
#include "npu/tensor/input_spec.h"

// libdnn's errors, memory and tensor descriptions, in our terms.
namespace npu::horizon {

/// Throws unless the status is success.
void check(int32_t status, const char* call);

/// Memory that the BPU reads or writes, and that the processor caches.
class Block {
 public:
  explicit Block(size_t size);
  Block(const Block&) = delete;
  ~Block() { hbSysFreeMem(&memory_); }

  uint8_t* data() const { return static_cast<uint8_t*>(memory_.virAddr); }
  const hbSysMem& memory() const { return memory_; }
  /// After the processor has written.
  void clean();
  /// After the BPU has.
  void invalidate();

 private:
  hbSysMem memory_{};
};

/// None for a feature map, whose meaning only the card knows.
std::optional<PixelFormat> format_of(const hbDNNTensorProperties& properties);
Size picture_size(const hbDNNTensorProperties& properties);
/// Of any tensor but an NV12 picture.
TensorInfo info_of(const std::string& name, const hbDNNTensorProperties& properties);

/// Describes planes that have physical addresses and one stride, in place of a model's NV12 input.
hbDNNTensor tensor_of(const hbDNNTensorProperties& input, const Image& picture);

}  // namespace npu::horizon
