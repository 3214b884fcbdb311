// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

/* The results that the elements attach to a frame. Coordinates are in the frame's pixels. */

G_BEGIN_DECLS

/**
 * GstNpuObject:
 *
 * Something that was found on a frame. It never changes, outlives its buffer, and can be read from
 * any thread.
 */
typedef struct _GstNpuObject GstNpuObject;

GType gst_npu_object_get_type(void);
#define GST_NPU_TYPE_OBJECT (gst_npu_object_get_type())

/**
 * gst_npu_object_copy:
 * @object: an object
 *
 * Returns: (transfer full): a new handle to the same object
 */
GstNpuObject* gst_npu_object_copy(const GstNpuObject* object);
void gst_npu_object_free(GstNpuObject* object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNpuObject, gst_npu_object_free)

guint gst_npu_buffer_get_n_objects(GstBuffer* buffer);

/**
 * gst_npu_buffer_get_object:
 * @buffer: a frame
 * @index: from 0
 *
 * Returns: (transfer full) (nullable): the object, or %NULL if @index is out of range
 */
GstNpuObject* gst_npu_buffer_get_object(GstBuffer* buffer, guint index);

/**
 * gst_npu_buffer_add_object:
 * @buffer: a writable frame
 * @caps: its caps
 * @label: what the object is
 * @score: from 0 to 1
 * @x: its left edge
 * @y: its top edge
 * @width: in pixels
 * @height: in pixels
 * @landmarks: (array length=count) (nullable): x and y of each landmark
 * @count: how many numbers @landmarks holds
 *
 * Adds an object. The elements downstream track, crop, name and draw it like any other.
 *
 * Returns: its id; -1 if the caps are not of video, a number is not finite, or the frame is full
 */
gint gst_npu_buffer_add_object(GstBuffer* buffer, const GstCaps* caps, const gchar* label,
                               gfloat score, gfloat x, gfloat y, gfloat width, gfloat height,
                               const gfloat* landmarks, gsize count);

/**
 * gst_npu_buffer_to_json:
 * @buffer: a frame
 * @masks: whether to include masks and fields of flow
 *
 * Gives access to results that have no getter: classes, attributes, zones and masks.
 *
 * Returns: (transfer full) (nullable): the line that npupublish would write, with 0 for `frame` and
 * no embeddings; %NULL if the frame has no results
 */
gchar* gst_npu_buffer_to_json(GstBuffer* buffer, gboolean masks);

/**
 * gst_npu_buffer_get_layer:
 * @buffer: a frame between npupyramid and the next converter or npuoverlay
 * @caps: its caps
 * @layer: the layer's number, from 1. The pyramid makes those that `layers` names, and those that
 * models need.
 *
 * Returns: (transfer full) (nullable): its NV12 pixels, read-only and not copied, with a
 * #GstVideoMeta; %NULL if there is no such layer
 */
GstSample* gst_npu_buffer_get_layer(GstBuffer* buffer, const GstCaps* caps, gint layer);

/**
 * gst_npu_object_get_id:
 * @object: an object
 *
 * Returns: a number that is unique within its frame
 */
gint gst_npu_object_get_id(const GstNpuObject* object);

/**
 * gst_npu_object_get_parent:
 * @object: an object
 *
 * Returns: the id of the object in whose crop it was found, or -1
 */
gint gst_npu_object_get_parent(const GstNpuObject* object);

const gchar* gst_npu_object_get_label(const GstNpuObject* object);
gfloat gst_npu_object_get_score(const GstNpuObject* object);

/**
 * gst_npu_object_get_box:
 * @object: an object
 * @x: (out): its left edge
 * @y: (out): its top edge
 * @width: (out): in pixels
 * @height: (out): in pixels
 */
void gst_npu_object_get_box(const GstNpuObject* object, gfloat* x, gfloat* y, gfloat* width,
                            gfloat* height);

/**
 * gst_npu_object_get_track:
 * @object: an object
 *
 * Returns: the number that nputracker gave it, or -1
 */
gint64 gst_npu_object_get_track(const GstNpuObject* object);

/**
 * gst_npu_object_get_name:
 * @object: an object
 *
 * Returns: (nullable): the name that npumatch gave it, or %NULL if there was no match
 */
const gchar* gst_npu_object_get_name(const GstNpuObject* object);

/**
 * gst_npu_object_get_similarity:
 * @object: an object
 *
 * Returns: the cosine similarity to the matched person's nearest face, or 0 if there was no match
 */
gfloat gst_npu_object_get_similarity(const GstNpuObject* object);

/**
 * gst_npu_object_get_landmarks:
 * @object: an object
 * @count: (out): how many numbers there are
 *
 * Returns: (array length=count) (transfer none): x and y of each landmark
 */
const gfloat* gst_npu_object_get_landmarks(const GstNpuObject* object, gsize* count);

/**
 * gst_npu_object_get_embedding:
 * @object: an object
 * @count: (out): how many values there are; 0 if it has none
 *
 * Returns: (array length=count) (transfer none): the first embedding, normalised to length 1
 */
const gfloat* gst_npu_object_get_embedding(const GstNpuObject* object, gsize* count);

/**
 * gst_npu_get_stats:
 * @bin: a pipeline, or any bin
 *
 * Returns: (transfer full): the `stats` property of each of our elements in it that has one, as a
 * structure under the element's name
 */
GstStructure* gst_npu_get_stats(GstBin* bin);

G_END_DECLS
