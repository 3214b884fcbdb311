// SPDX-License-Identifier: LGPL-2.1-or-later
// DMA-BUFs from the kernel: DMA heaps, udmabuf, and DRM dumb buffers.
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <utility>

#include "npu/base/file.h"
#include "npu/base/handle.h"
#include "npu/base/modules.h"
#include "npu/image/descriptors.h"

namespace npu {
namespace {

constexpr int most_cards = 8;

class File {
 public:
  /// Takes the descriptor that `call` returned, and throws if the call failed.
  File(int descriptor, const std::string& call) : descriptor_(descriptor) {
    if (descriptor < 0) throw Error("{}: {}", call, errno_text());
  }
  explicit File(const std::string& path) : File(open(path.c_str(), O_RDWR | O_CLOEXEC), path) {}
  File(const File&) = delete;
  ~File() { close(descriptor_); }

  int get() const { return descriptor_; }

  /// drmIoctl is an ioctl that retries when it is interrupted.
  int control(unsigned long request, void* argument, const char* name) const {
    const int result = drmIoctl(descriptor_, request, argument);
    if (result < 0) throw Error("{}: {}", name, errno_text());
    return result;
  }

 private:
  int descriptor_;
};

int from_heap(size_t size) {
  dma_heap_allocation_data request{.len = size, .fd_flags = O_RDWR | O_CLOEXEC};
  File("/dev/dma_heap/system").control(DMA_HEAP_IOCTL_ALLOC, &request, "DMA_HEAP_IOCTL_ALLOC");
  return static_cast<int>(request.fd);
}

int from_udmabuf(size_t size) {
  const File device("/dev/udmabuf");
  const File pages(memfd_create("gst-npu", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create");
  if (ftruncate(pages.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(pages.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    throw Error("cannot size a memfd for udmabuf: {}", errno_text());
  }
  udmabuf_create request{
      .memfd = static_cast<__u32>(pages.get()), .flags = UDMABUF_FLAGS_CLOEXEC, .size = size};
  return device.control(UDMABUF_CREATE, &request, "UDMABUF_CREATE");
}

struct Card {
  std::string path, driver;
};

/// Returns the first DRM card that supports dumb buffers.
Card find_card() {
  std::string reason = "there is no /dev/dri/card*";
  for (int number = 0; number < most_cards; ++number) {
    const std::string path = fmt::format("/dev/dri/card{}", number);
    if (access(path.c_str(), F_OK) != 0) continue;
    try {
      const File card(path);
      uint64_t dumb = 0;
      const Handle<drmVersion, drmFreeVersion> version(drmGetVersion(card.get()));
      // vgem has dumb buffers, but does not report them because it drives no display.
      if (version && (version->name == std::string_view("vgem") ||
                      (drmGetCap(card.get(), DRM_CAP_DUMB_BUFFER, &dumb) == 0 && dumb != 0))) {
        return {path, version->name};
      }
      reason = path + " has no dumb buffers";
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  throw Error("{}", reason);
}

/// The exported descriptor keeps the buffer alive once the card is closed.
int from_drm(size_t size) {
  constexpr uint32_t row_bytes = 4096;
  const File card(find_card().path);
  drm_mode_create_dumb request{
      .height = static_cast<uint32_t>(size / row_bytes), .width = row_bytes / 4, .bpp = 32};
  card.control(DRM_IOCTL_MODE_CREATE_DUMB, &request, "DRM_IOCTL_MODE_CREATE_DUMB");
  int descriptor = -1;
  if (drmPrimeHandleToFD(card.get(), request.handle, DRM_CLOEXEC | DRM_RDWR, &descriptor) != 0) {
    throw Error("drmPrimeHandleToFD: {}", errno_text());
  }
  return descriptor;
}

class KernelMemory : public DeviceMemory {
 public:
  int allocate(MemoryKind kind, size_t size) override {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    size = (size + page - 1) / page * page;
    if (kind == MemoryKind::dma_heap) return from_heap(size);
    return kind == MemoryKind::udmabuf ? from_udmabuf(size) : from_drm(size);
  }

  /// DRM buffers are cached only with vgem, a virtual driver that exists to provide such buffers.
  bool cached(MemoryKind kind) override {
    return kind != MemoryKind::drm || find_card().driver == "vgem";
  }

  void set_writing(int descriptor, bool writing) override {
    dma_buf_sync sync{.flags = static_cast<__u64>(
                          DMA_BUF_SYNC_RW | (writing ? DMA_BUF_SYNC_START : DMA_BUF_SYNC_END))};
    if (drmIoctl(descriptor, DMA_BUF_IOCTL_SYNC, &sync) != 0)
      throw Error("DMA_BUF_IOCTL_SYNC: {}", errno_text());
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::DeviceMemory, npu::KernelMemory, R"(
name: dmabuf
kind: memory
)")
