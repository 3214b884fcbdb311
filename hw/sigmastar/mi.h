// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

// clang-format off: the second needs the first.
#include <mi_sys.h>
#include <mi_ipu.h>
// clang-format on

#include <cstdint>
#include <mutex>
#include <string>

// RAII wrappers for SigmaStar's memory, device and channels.
namespace npu::sigmastar {

/// Keeps MI_SYS initialised. MI_SYS counts its users, so a camera in the same process is not
/// disturbed.
class System {
 public:
  System();
  System(const System&) = delete;
  ~System();
};

/// Contiguous memory, which the processor caches.
class Block {
 public:
  explicit Block(size_t size);
  Block(const Block&) = delete;
  ~Block();

  uint8_t* data() const { return static_cast<uint8_t*>(data_); }
  MI_IPU_Tensor_t tensor() const;
  /// Call this after the CPU has written, and also after the IPU has written.
  void flush() const;

 private:
  System system_;
  MI_PHY physical_ = 0;
  void* data_ = nullptr;
  MI_U32 size_;
};

/// One model on the process's only IPU device. We supply the input and output buffers.
///
/// The device's working memory is fixed when it is created, and must fit the largest model. So
/// loading a larger model recreates the device and every channel, between two runs.
class Channel {
 public:
  explicit Channel(std::string path);
  Channel(const Channel&) = delete;
  ~Channel();

  const MI_IPU_SubNet_InputOutputDesc_t& tensors() const { return tensors_; }
  /// Any thread may call this. Runs happen one at a time.
  void invoke(MI_IPU_TensorVector_t& inputs, MI_IPU_TensorVector_t& outputs);

 private:
  static void make_device(MI_U32 size);
  static void end_device();
  void open();
  void close();
  void leave();

  System system_;
  std::string path_;
  MI_IPU_SubNet_InputOutputDesc_t tensors_{};
  std::mutex running_;
  // The device's lock guards these.
  MI_IPU_CHN id_ = 0;
  bool open_ = false;
};

}  // namespace npu::sigmastar
