// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/npu-tensors.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "gst/npu/metas.h"
#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

using namespace npu;

struct _GstNpuInference {
  std::shared_ptr<const Inference> shared;
};

struct _GstNpuDecoding {
  Detections detections;
  std::vector<std::pair<std::string, Box>> objects;
  std::map<std::string, int> kinds;
  std::vector<float> values;
};

namespace {

Decoded decode_with(GstNpuDecodeFunc decode, gpointer user_data, const DecoderInput& input) {
  GstNpuDecoding decoding{{input.spec, 0}};
  const GstNpuInference handle{std::make_shared<Inference>(*input.inference)};
  if (!decode(&handle, &decoding, user_data)) input.mismatch("other tensors");
  Decoded decoded = decoding.detections.resolve(
      [&](Anchor anchor) { return decoding.objects[anchor.index].second; },
      [&](Anchor anchor, Object& object) { object.label = decoding.objects[anchor.index].first; });
  decoded.invalid |=
      std::ranges::any_of(decoding.values, [](float value) { return !std::isfinite(value); });
  if (!decoding.values.empty() && !decoded.invalid) decoded.attribute = std::move(decoding.values);
  return decoded;
}

}  // namespace

G_DEFINE_BOXED_TYPE(GstNpuInference, gst_npu_inference, gst_npu_inference_copy,
                    gst_npu_inference_free)

GstNpuInference* gst_npu_inference_copy(const GstNpuInference* inference) {
  g_return_val_if_fail(inference, nullptr);
  return new GstNpuInference(*inference);
}

void gst_npu_inference_free(GstNpuInference* inference) { delete inference; }

GstNpuInference* gst_npu_buffer_get_inference(GstBuffer* buffer, guint index) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
  const auto inferences = Meta<Inferences>::find(buffer);
  if (!inferences || index >= inferences->runs.size()) return nullptr;
  return new GstNpuInference{{inferences, &inferences->runs[index]}};
}

gboolean gst_npu_inference_get_output(const GstNpuInference* inference, guint index,
                                      GstNpuTensor* tensor) {
  g_return_val_if_fail(inference && tensor, FALSE);
  if (index >= inference->shared->outputs.size()) return FALSE;
  const Tensor& output = inference->shared->outputs[index];
  const TensorInfo& info = output.info;
  *tensor = {info.name.c_str(),
             static_cast<GstNpuDataType>(info.type),
             static_cast<guint>(info.shape.size()),
             info.shape.data(),
             info.block == 0 ? info.strides.data() : nullptr,
             output.data,
             !info.quantisation.scales.empty()};
  return TRUE;
}

gfloat* gst_npu_inference_read_output(const GstNpuInference* inference, guint index, gsize* count) {
  g_return_val_if_fail(inference && count, nullptr);
  *count = 0;
  if (index >= inference->shared->outputs.size()) return nullptr;
  const std::vector<float> values = real_values(inference->shared->outputs[index]);
  *count = values.size();
  return static_cast<gfloat*>(g_memdup2(values.data(), values.size() * sizeof(float)));
}

void gst_npu_inference_get_input_size(const GstNpuInference* inference, gint* width, gint* height) {
  g_return_if_fail(inference && width && height);
  *width = inference->shared->placement.input.width;
  *height = inference->shared->placement.input.height;
}

void gst_npu_inference_to_frame(const GstNpuInference* inference, gfloat* x, gfloat* y) {
  g_return_if_fail(inference && x && y);
  const Point point = inference->shared->placement.exact()(Point{*x, *y});
  *x = point.x;
  *y = point.y;
}

gboolean gst_npu_register_decoder(const gchar* type, GstNpuDecodeFunc decode, gpointer user_data) {
  g_return_val_if_fail(type && decode, FALSE);
  return register_decoder({.name = type,
                           .description = "An application's own.",
                           .decode = std::bind_front(decode_with, decode, user_data)});
}

gboolean gst_npu_register_decoder_full(const gchar* type, GstNpuDecodeFunc decode,
                                       gpointer user_data, GDestroyNotify destroy) {
  const gboolean added = gst_npu_register_decoder(type, decode, user_data);
  if (!added && destroy) destroy(user_data);
  return added;
}

void gst_npu_decoding_add_object(GstNpuDecoding* decoding, const gchar* label, gfloat score,
                                 gfloat x, gfloat y, gfloat width, gfloat height) {
  g_return_if_fail(decoding && label);
  const int kind = decoding->kinds.try_emplace(label, decoding->kinds.size()).first->second;
  decoding->detections.offer(score, {0, static_cast<int>(decoding->objects.size()), kind});
  decoding->objects.emplace_back(label, Box{x, y, width, height});
}

void gst_npu_decoding_set_values(GstNpuDecoding* decoding, const gfloat* values, gsize count) {
  g_return_if_fail(decoding && values);
  decoding->values.assign(values, values + count);
}
