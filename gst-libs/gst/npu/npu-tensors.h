// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

/* Raw tensors, and decoders that an application provides. */

G_BEGIN_DECLS

/**
 * GstNpuInference:
 *
 * One run of a model, on a frame or on one crop of it. It can outlive its buffer. The runtime
 * cannot reuse the memory of its outputs until it is freed.
 */
typedef struct _GstNpuInference GstNpuInference;

GType gst_npu_inference_get_type(void);
#define GST_NPU_TYPE_INFERENCE (gst_npu_inference_get_type())

/**
 * gst_npu_inference_copy:
 * @inference: an inference
 *
 * Returns: (transfer full): a new handle to the same inference
 */
GstNpuInference* gst_npu_inference_copy(const GstNpuInference* inference);
void gst_npu_inference_free(GstNpuInference* inference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNpuInference, gst_npu_inference_free)

typedef enum {
  GST_NPU_FLOAT32,
  GST_NPU_FLOAT16,
  GST_NPU_UINT8,
  GST_NPU_INT8,
  GST_NPU_INT16,
  GST_NPU_INT32,
  GST_NPU_INT64
} GstNpuDataType;

/**
 * GstNpuTensor:
 * @name: the tensor's name in the model
 * @type: the type of the stored elements
 * @rank: how many dimensions it has
 * @shape: (array length=rank): their sizes
 * @strides: (array length=rank) (nullable): bytes per step along each; %NULL if the device stores
 *   channels in blocks
 * @data: the elements, as the runtime wrote them
 * @quantised: whether the elements must be dequantised to give real values
 *
 * It points into its inference, and is valid for as long as the inference lives.
 */
typedef struct {
  const gchar* name;
  GstNpuDataType type;
  guint rank;
  const gint64* shape;
  const gint64* strides;
  gconstpointer data;
  gboolean quantised;

  /*< private >*/
  gpointer _reserved[4];
} GstNpuTensor;

/**
 * gst_npu_buffer_get_inference:
 * @buffer: a frame between an npuinfer and the next npupostproc
 * @index: from 0
 *
 * Returns: (transfer full) (nullable): the inference, or %NULL if @index is out of range
 */
GstNpuInference* gst_npu_buffer_get_inference(GstBuffer* buffer, guint index);

/**
 * gst_npu_inference_get_output:
 * @inference: an inference
 * @index: from 0
 * @tensor: (out caller-allocates): that output, in place
 *
 * Returns: %FALSE if @index is out of range
 */
gboolean gst_npu_inference_get_output(const GstNpuInference* inference, guint index,
                                      GstNpuTensor* tensor);

/**
 * gst_npu_inference_read_output:
 * @inference: an inference
 * @index: from 0
 * @count: (out): how many values there are
 *
 * Returns: (array length=count) (transfer full) (nullable): that output as real numbers, with no
 * padding
 */
gfloat* gst_npu_inference_read_output(const GstNpuInference* inference, guint index, gsize* count);

/**
 * gst_npu_inference_get_input_size:
 * @inference: an inference
 * @width: (out): the input's width in pixels
 * @height: (out): its height
 *
 * If the model's card says `input.reshape`, the size follows the frame's proportions.
 */
void gst_npu_inference_get_input_size(const GstNpuInference* inference, gint* width, gint* height);

/**
 * gst_npu_inference_to_frame:
 * @inference: an inference
 * @x: (inout): the horizontal coordinate
 * @y: (inout): the vertical coordinate
 *
 * Maps a point from the pixels of the model's input to those of the frame.
 */
void gst_npu_inference_to_frame(const GstNpuInference* inference, gfloat* x, gfloat* y);

/**
 * GstNpuDecoding:
 *
 * Collects what an application's decoder finds.
 */
typedef struct _GstNpuDecoding GstNpuDecoding;

/**
 * GstNpuDecodeFunc:
 * @inference: what to decode
 * @decoding: where to put the results
 * @user_data: the data given to gst_npu_register_decoder()
 *
 * It runs on the streaming thread of every npupostproc that uses it.
 *
 * Returns: %FALSE if the tensors are not what it expects, which is an error on the bus
 */
typedef gboolean (*GstNpuDecodeFunc)(const GstNpuInference* inference, GstNpuDecoding* decoding,
                                     gpointer user_data);

/**
 * gst_npu_register_decoder:
 * @type: the name for a card's `decoder.type`
 * @decode: (scope forever): the decoder
 * @user_data: for @decode
 *
 * Returns: %FALSE if the name is taken
 */
gboolean gst_npu_register_decoder(const gchar* type, GstNpuDecodeFunc decode, gpointer user_data);

/**
 * gst_npu_register_decoder_full: (rename-to gst_npu_register_decoder)
 * @type: the name for a card's `decoder.type`
 * @decode: (scope notified): the decoder
 * @user_data: for @decode
 * @destroy: (nullable): frees @user_data if the name is taken. A decoder is never removed.
 *
 * The form that language bindings use.
 *
 * Returns: %FALSE if the name is taken
 */
gboolean gst_npu_register_decoder_full(const gchar* type, GstNpuDecodeFunc decode,
                                       gpointer user_data, GDestroyNotify destroy);

/**
 * gst_npu_decoding_add_object:
 * @decoding: the decoding under way
 * @label: what it is
 * @score: from 0 to 1
 * @x: its left edge, in pixels of the model's input
 * @y: its top edge
 * @width: in pixels of the model's input
 * @height: in pixels of the model's input
 *
 * The card's `threshold`, `nms-threshold` and `top-k` apply afterwards.
 */
void gst_npu_decoding_add_object(GstNpuDecoding* decoding, const gchar* label, gfloat score,
                                 gfloat x, gfloat y, gfloat width, gfloat height);

/**
 * gst_npu_decoding_set_values:
 * @decoding: the decoding under way
 * @values: (array length=count): numbers for the attributes of the crop's object, or of the frame
 * @count: the number of values
 */
void gst_npu_decoding_set_values(GstNpuDecoding* decoding, const gfloat* values, gsize count);

G_END_DECLS
