// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/npu-sources.h"

#include <gst/allocators/allocators.h>

#include "npu/base/file.h"

void gst_npu_provide_file(const gchar* name, const guint8* data, gsize size) {
  g_return_if_fail(name && data);
  npu::provide_file(name, {data, size});
}

void gst_npu_provide_bytes(const gchar* name, GBytes* bytes) {
  g_return_if_fail(name && bytes);
  const auto* data = static_cast<const guint8*>(g_bytes_get_data(g_bytes_ref(bytes), nullptr));
  npu::provide_file(name, {data, g_bytes_get_size(bytes)});
}

// A GstMemory for memory that the application owns. It gives its physical address through the
// GstPhysMemoryAllocator interface.
namespace {

struct PhysicalMemory {
  GstMemory memory;
  gpointer data;
  guintptr physical;
  gpointer user_data;
  GDestroyNotify notify;
};

PhysicalMemory& own(GstMemory* memory) { return *reinterpret_cast<PhysicalMemory*>(memory); }

GstMemory* share(GstMemory* whole, gssize offset, gssize size) {
  auto* part = new PhysicalMemory{{}, own(whole).data, own(whole).physical};
  gst_memory_init(&part->memory, GST_MEMORY_FLAG_READONLY, whole->allocator,
                  whole->parent ? whole->parent : whole, whole->maxsize, 0, whole->offset + offset,
                  size < 0 ? whole->size - offset : size);
  return &part->memory;
}

void init_class(gpointer type_class, gpointer /*data*/) {
  static_cast<GstAllocatorClass*>(type_class)->free = [](GstAllocator*, GstMemory* memory) {
    if (own(memory).notify) own(memory).notify(own(memory).user_data);
    delete &own(memory);
  };
}

GstAllocator* make_allocator() {
  const GType type = g_type_register_static_simple(GST_TYPE_ALLOCATOR, "GstNpuPhysicalAllocator",
                                                   sizeof(GstAllocatorClass), init_class,
                                                   sizeof(GstAllocator), nullptr, {});
  static const GInterfaceInfo addresses{[](gpointer interface, gpointer) {
    static_cast<GstPhysMemoryAllocatorInterface*>(interface)->get_phys_addr =
        [](GstPhysMemoryAllocator*, GstMemory* memory) { return own(memory).physical; };
  }};
  g_type_add_interface_static(type, GST_TYPE_PHYS_MEMORY_ALLOCATOR, &addresses);

  auto* allocator = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
  allocator->mem_type = "NpuPhysical";
  allocator->mem_map = [](GstMemory* memory, gsize, GstMapFlags) { return own(memory).data; };
  allocator->mem_unmap = [](GstMemory*) {};
  allocator->mem_share = share;
  // This flag makes copies use ordinary system memory.
  GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  return allocator;
}

}  // namespace

GstMemory* gst_npu_memory_new_physical(GstMemoryFlags flags, gpointer data, guintptr physical,
                                       gsize size, gpointer user_data, GDestroyNotify notify) {
  g_return_val_if_fail(data, nullptr);
  static GstAllocator* const allocator = make_allocator();
  auto* made = new PhysicalMemory{{}, data, physical, user_data, notify};
  gst_memory_init(&made->memory, flags, allocator, nullptr, size, 0, 0, size);
  return &made->memory;
}
