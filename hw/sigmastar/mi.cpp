// SPDX-License-Identifier: LGPL-2.1-or-later
#include "mi.h"

#include <optional>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "npu/base/error.h"
#include "npu/base/log.h"

namespace npu::sigmastar {
namespace {

struct Device {
  std::shared_mutex lock;  // Shared for a run, and exclusive to change the fields below.
  std::mutex gate;         // Taken before `lock`, so that overlapping runs cannot starve a change.
  std::optional<MI_U32> size;  ///< The size of the working memory, while the device exists.
  std::vector<Channel*> channels;
};

Device& device() {
  // Never destroyed, since a hung request may outlive main().
  static auto& only = *new Device;
  return only;
}

void check(MI_S32 status, const char* call) {
  if (status != MI_SUCCESS)
    throw Error("{} failed with status {:#x}", call, static_cast<uint32_t>(status));
}

/// Later SDKs put the number of the chip before the arguments of some MI_SYS calls.
template <class Function, class... Args>
MI_S32 on_this_chip(Function* function, Args... args) {
  if constexpr (std::is_invocable_v<Function*, Args...>) {
    return function(args...);
  } else {
    return function(0, args...);
  }
}

}  // namespace

System::System() { check(on_this_chip(MI_SYS_Init), "MI_SYS_Init"); }
System::~System() { on_this_chip(MI_SYS_Exit); }

Block::Block(size_t size) : size_(size) {
  check(on_this_chip(MI_SYS_MMA_Alloc, nullptr, size_, &physical_), "MI_SYS_MMA_Alloc");
  const MI_S32 status = MI_SYS_Mmap(physical_, size_, &data_, TRUE);
  if (status != MI_SUCCESS) on_this_chip(MI_SYS_MMA_Free, physical_);
  check(status, "MI_SYS_Mmap");
}

Block::~Block() {
  MI_SYS_Munmap(data_, size_);
  on_this_chip(MI_SYS_MMA_Free, physical_);
}

MI_IPU_Tensor_t Block::tensor() const {
  MI_IPU_Tensor_t tensor{};
  tensor.ptTensorData[0] = data_;
  tensor.phyTensorAddr[0] = physical_;
  return tensor;
}

void Block::flush() const { check(MI_SYS_FlushInvCache(data_, size_), "MI_SYS_FlushInvCache"); }

void Channel::make_device(MI_U32 size) {
  end_device();
  MI_IPU_DevAttr_t attributes{};
  attributes.u32MaxVariableBufSize = size;
  attributes.u32YUV420_W_Pitch_Alignment = 16;
  attributes.u32YUV420_H_Pitch_Alignment = 2;
  attributes.u32XRGB_W_Pitch_Alignment = 16;
  check(MI_IPU_CreateDevice(&attributes, nullptr, nullptr, 0), "MI_IPU_CreateDevice");
  device().size = size;
}

void Channel::end_device() {
  for (Channel* channel : device().channels) channel->close();
  if (std::exchange(device().size, std::nullopt)) MI_IPU_DestroyDevice();
}

Channel::Channel(std::string path) : path_(std::move(path)) {
  MI_IPU_OfflineModelStaticInfo_t model{};
  check(MI_IPU_GetOfflineModeStaticInfo(nullptr, path_.data(), &model),
        "MI_IPU_GetOfflineModeStaticInfo");
  const std::scoped_lock gate(device().gate);
  const std::scoped_lock held(device().lock);
  const std::optional<MI_U32> before = device().size;
  device().channels.push_back(this);
  try {
    if (before < model.u32VariableBufferSize) make_device(model.u32VariableBufferSize);
    for (Channel* channel : device().channels) channel->open();
    check(MI_IPU_GetInOutTensorDesc(id_, &tensors_), "MI_IPU_GetInOutTensorDesc");
  } catch (const Error&) {
    leave();
    // Restore the models that were already running.
    try {
      if (before && device().size != before) make_device(*before);
      for (Channel* channel : device().channels) channel->open();
    } catch (const Error& error) {
      log(LogLevel::warning, error.what());
    }
    throw;
  }
}

Channel::~Channel() {
  const std::scoped_lock gate(device().gate);
  const std::scoped_lock held(device().lock);
  leave();
}

void Channel::open() {
  if (open_) return;
  MI_IPUChnAttr_t attributes{};  // Queue depths of 0 mean that we supply the buffers.
  check(MI_IPU_CreateCHN(&id_, &attributes, nullptr, path_.data()), "MI_IPU_CreateCHN");
  open_ = true;
}

void Channel::close() {
  if (std::exchange(open_, false)) MI_IPU_DestroyCHN(id_);
}

void Channel::leave() {
  close();
  std::erase(device().channels, this);
  if (device().channels.empty()) end_device();
}

void Channel::invoke(MI_IPU_TensorVector_t& inputs, MI_IPU_TensorVector_t& outputs) {
  const std::scoped_lock turn(running_);
  std::unique_lock gate(device().gate);
  const std::shared_lock held(device().lock);
  gate.unlock();
  if (!open_) throw Error("its channel was lost when another model failed to load");
  check(MI_IPU_Invoke(id_, &inputs, &outputs), "MI_IPU_Invoke");
}

}  // namespace npu::sigmastar
