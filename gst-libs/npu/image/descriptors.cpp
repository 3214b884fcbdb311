// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/descriptors.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "npu/base/file.h"
#include "npu/base/log.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

DeviceMemory& device_memory() {
  static DeviceMemory* const loaded =
      require_module(DeviceMemory::module_kind).create<DeviceMemory>().release();
  return *loaded;
}

MemoryKind first_that_works(bool for_device) {
  for (const MemoryKind kind : {MemoryKind::dma_heap, MemoryKind::udmabuf, MemoryKind::drm}) {
    try {
      if (!for_device && !device_memory().cached(kind)) continue;
      close(allocate_descriptor(kind, 1));
      return kind;
    } catch (const Error& error) {
      log(LogLevel::info,
          fmt::format("no {} memory: {}", memory_kind_names.of(kind), error.what()));
    }
  }
  return MemoryKind::memfd;
}

}  // namespace

int allocate_descriptor(MemoryKind kind, size_t size) {
  if (kind != MemoryKind::memfd) return device_memory().allocate(kind, size);
  const int descriptor = memfd_create("gst-npu", MFD_CLOEXEC);
  if (descriptor >= 0 && ftruncate(descriptor, static_cast<off_t>(size)) == 0) return descriptor;
  const std::string reason = errno_text();
  if (descriptor >= 0) close(descriptor);
  throw Error("cannot make a memfd of {} bytes: {}", size, reason);
}

void set_writing(MemoryKind kind, int descriptor, bool writing) {
  if (kind != MemoryKind::memfd) device_memory().set_writing(descriptor, writing);
}

MemoryKind best_memory_kind(bool for_device) {
  const char* forced = std::getenv("GST_NPU_MEMORY");
  if (forced && *forced != '\0') {
    return with_context("GST_NPU_MEMORY", [&] {
      const MemoryKind kind = memory_kind_names.parse(forced);
      close(allocate_descriptor(kind, 1));
      return kind;
    });
  }
  if (for_device) {
    static const MemoryKind any = first_that_works(true);
    return any;
  }
  static const MemoryKind cached = first_that_works(false);
  return cached;
}

}  // namespace npu
