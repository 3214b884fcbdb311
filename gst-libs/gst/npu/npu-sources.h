// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

/* Models and frames that an application holds in memory. */

G_BEGIN_DECLS

/**
 * gst_npu_provide_file: (skip)
 * @name: the file's name, as a card or `model=` gives it
 * @data: (array length=size): its bytes, which must stay valid and unchanged until the process ends
 * @size: the number of bytes
 *
 * Provides a model, card or list of labels from memory, as if it were a file. It takes priority
 * over any real file of that name.
 */
void gst_npu_provide_file(const gchar* name, const guint8* data, gsize size);

/**
 * gst_npu_provide_bytes:
 * @name: the file's name
 * @bytes: its contents, which are kept until the process ends
 *
 * Like gst_npu_provide_file(), for languages with automatic memory management.
 */
void gst_npu_provide_bytes(const gchar* name, GBytes* bytes);

/**
 * gst_npu_memory_new_physical:
 * @flags: #GST_MEMORY_FLAG_READONLY makes elements that draw work on a copy
 * @data: the virtual address of the memory
 * @physical: its physical address
 * @size: in bytes
 * @user_data: for @notify
 * @notify: (nullable): called when the memory is no longer in use, on any thread
 *
 * Wraps a vendor's frame, or one plane of it, without a copy. Back ends and pyramids that take
 * physical addresses read it in place, and flush no cache for it.
 *
 * Returns: (transfer full): the memory
 */
GstMemory* gst_npu_memory_new_physical(GstMemoryFlags flags, gpointer data, guintptr physical,
                                       gsize size, gpointer user_data, GDestroyNotify notify);

G_END_DECLS
