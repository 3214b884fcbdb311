// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <onnxruntime_cxx_api.h>

#include <new>

#include "npu/image/arena.h"

namespace npu {

/// Every session's memory on the CPU. ONNX Runtime's own comes from the heap of whichever thread
/// asks, and glibc keeps it there when the model goes, so that each swap of models would cost more.
class OnnxAllocator : public OrtAllocator {
 public:
  OnnxAllocator() : OrtAllocator{} {
    version = ORT_API_VERSION;
    Alloc = [](OrtAllocator* self, size_t size) {
      void* block = of(self).arena_.take(size);
      if (!block) throw std::bad_alloc();
      return block;
    };
    Free = [](OrtAllocator* self, void* block) { of(self).arena_.release(block); };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const OnnxAllocator*>(self)->info_;
    };
  }

  void trim() { arena_.trim(); }

 private:
  static OnnxAllocator& of(OrtAllocator* self) { return *static_cast<OnnxAllocator*>(self); }

  Arena arena_{32 << 10};  ///< Small weights are many, and would slow the search for a gap.
  Ort::MemoryInfo info_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};

}  // namespace npu
