// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/frame_pool.h"

#include "gst/npu/allocator.h"

namespace npu {

void FramePool::set_memory_needs(MemoryNeeds needs) {
  if (!needs.descriptors || allocator_) return;
  allocator_ = make_allocator(best_memory_kind(true));
  pool_.reset();
}

void FramePool::close(GstBufferPool* pool) {
  gst_buffer_pool_set_active(pool, FALSE);
  gst_object_unref(pool);
}

Buffer FramePool::acquire(const GstVideoInfo& info, GstBuffer* like) {
  if (!pool_ || size_ != info.size) {
    size_ = info.size;
    pool_.reset(gst_buffer_pool_new());
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, nullptr, size_, 0, 0);
    const GstAllocationParams cache_line{.align = 63};
    gst_buffer_pool_config_set_allocator(config, allocator_.get(), &cache_line);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
  }
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK) {
    throw Error(ErrorKind::no_space, "there is no memory for a frame of {}",
                to_string(size_of(info)));
  }
  const auto timing =
      static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS);
  gst_buffer_copy_into(buffer, like, timing, 0, -1);
  return Buffer(buffer);
}

void copy_metas(GstBuffer* from, GstBuffer* to, bool same_picture) {
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &state)) {
    const GstMetaInfo& info = *meta->info;
    const auto tagged = [&](const char* tag) {
      return gst_meta_api_type_has_tag(info.api, g_quark_from_string(tag));
    };
    if (tagged(GST_META_TAG_MEMORY_STR) || tagged("memory-reference") ||
        info.api == GST_VIDEO_CROP_META_API_TYPE || !info.transform_func ||
        (!same_picture && tagged(GST_META_TAG_VIDEO_SIZE_STR))) {
      continue;
    }
    GstMetaTransformCopy whole{FALSE, 0, static_cast<gsize>(-1)};
    info.transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
  }
}

}  // namespace npu
