// SPDX-License-Identifier: LGPL-2.1-or-later
// A stand-in for MI_IPU and MI_SYS of a later SDK, whose models give their own alignments. Outputs
// are int16, in rows aligned to 16 bytes.
#include <mi_ipu.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compiled_model.h"
#include "npu/base/file.h"

using namespace standin;

namespace {

constexpr MI_S32 mi_failure = 25, too_large = 9;

std::optional<MI_U32> device_size;
std::map<MI_IPU_CHN, std::shared_ptr<CompiledModel>> channels;

std::shared_ptr<CompiledModel> read(const char* path) {
  const auto models = CompiledModel::parse(npu::FileBytes(path).text());
  return models.empty() ? nullptr : models[0];
}

int stride_of(const CompiledModel& model) {
  if (model.input == "nv12") return rounded_up(model.size.width, 64);
  return model.input == "bgra" ? rounded_up(4 * model.size.width, 64) : 3 * model.size.width;
}

MI_IPU_SubNet_InputOutputDesc_t describe(const CompiledModel& model) {
  MI_IPU_SubNet_InputOutputDesc_t tensors{};
  const bool nv12 = model.input == "nv12";
  tensors.astMI_InputTensorDescs[tensors.u32InputTensorCount++] = {
      "data",
      nv12                    ? MI_IPU_FORMAT_NV12
      : model.input == "bgra" ? MI_IPU_FORMAT_ARGB8888
                              : MI_IPU_FORMAT_U8,
      {1, static_cast<MI_U32>(model.size.height), static_cast<MI_U32>(model.size.width), 3},
      4,
      3,
      stride_of(model) * model.size.height * (nv12 ? 3 : 2) / 2};
  for (const auto& output : model.outputs) {
    MI_IPU_TensorDesc_t& tensor = tensors.astMI_OutputTensorDescs[tensors.u32OutputTensorCount++];
    output.name.copy(tensor.name, sizeof tensor.name - 1);
    tensor.eElmFormat = MI_IPU_FORMAT_INT16;
    std::ranges::copy(output.shape, tensor.u32TensorShape);
    tensor.u32TensorDim = output.shape.size();
    tensor.u32InnerMostStride = rounded_up(2 * output.shape.back(), 16);
    tensor.s32AlignedBufSize =
        rounded_up(std::accumulate(output.shape.begin(), output.shape.end() - 1,
                                   int64_t{tensor.u32InnerMostStride}, std::multiplies()),
                   64);
    tensor.fScalar = output.range / 32000;
  }
  return tensors;
}

CompiledModel& model_on(MI_IPU_CHN channel) {
  require(channels.contains(channel), "there is no such channel");
  return *channels[channel];
}

uint8_t* device_memory(MI_PHY physical, size_t size) {
  require(physical % 64 == 0, "a tensor is not aligned to 64");
  return device_view(physical, size);
}

}  // namespace

MI_S32 MI_SYS_Init(unsigned short) {
  const Call call(__func__);
  if (call.fails()) return mi_failure;
  count("users of MI_SYS", 1);
  return MI_SUCCESS;
}

MI_S32 MI_SYS_Exit(unsigned short) {
  const auto held = lock_chip();
  count("users of MI_SYS", -1);
  require(counted("users of MI_SYS") > 0 || (!device_size && counted("mappings") == 0),
          "MI_SYS ends while it is in use");
  return MI_SUCCESS;
}

MI_S32 MI_SYS_MMA_Alloc(unsigned short, unsigned char*, MI_U32 size, MI_PHY* physical) {
  const Call call(__func__);
  require(counted("users of MI_SYS") > 0, "memory is asked for before MI_SYS_Init");
  if (call.fails()) return mi_failure;
  *physical = allocate(size, true).physical;
  return MI_SUCCESS;
}

MI_S32 MI_SYS_MMA_Free(unsigned short, MI_PHY physical) {
  const auto held = lock_chip();
  release(physical);
  return MI_SUCCESS;
}

MI_S32 MI_SYS_Mmap(MI_PHY physical, MI_U32, void** data, unsigned char) {
  const Call call(__func__);
  if (call.fails()) return mi_failure;
  *data = at(physical).data;
  count("mappings", 1);
  return MI_SUCCESS;
}

MI_S32 MI_SYS_Munmap(void* data, MI_U32 size) {
  const auto held = lock_chip();
  clean(data, size);
  count("mappings", -1);
  return MI_SUCCESS;
}

MI_S32 MI_SYS_FlushInvCache(void* data, MI_U32 size) {
  const Call call(__func__);
  if (call.fails()) return mi_failure;
  clean(data, size);
  invalidate(data, size);
  return MI_SUCCESS;
}

MI_S32 MI_IPU_GetOfflineModeStaticInfo(void*, char* path, MI_IPU_OfflineModelStaticInfo_t* info) {
  const Call call(__func__);
  const auto model = read(path);
  if (call.fails() || !model) return mi_failure;
  info->u32VariableBufferSize = model->memory;
  return MI_SUCCESS;
}

MI_S32 MI_IPU_CreateDevice(MI_IPU_DevAttr_t* attributes, void*, char*, MI_U32) {
  const Call call(__func__, std::to_string(attributes->u32MaxVariableBufSize));
  require(counted("users of MI_SYS") > 0 && !device_size,
          "the device is made before MI_SYS_Init, or twice");
  require(attributes->u32YUV420_W_Pitch_Alignment == 16 &&
              attributes->u32YUV420_H_Pitch_Alignment == 2 &&
              attributes->u32XRGB_W_Pitch_Alignment == 16,
          "the alignments must be 16, 2 and 16");
  if (call.fails() || attributes->u32MaxVariableBufSize > 1 << 28) return mi_failure;
  device_size = attributes->u32MaxVariableBufSize;
  count("devices", 1);
  return MI_SUCCESS;
}

MI_S32 MI_IPU_DestroyDevice() {
  const auto held = lock_chip();
  require(channels.empty(), "the device is destroyed before its channels");
  device_size.reset();
  count("devices", -1);
  return MI_SUCCESS;
}

MI_S32 MI_IPU_CreateCHN(MI_IPU_CHN* channel, MI_IPUChnAttr_t* attributes, void*, char* path) {
  const Call call(__func__);
  require(device_size.has_value(), "a channel is made before the device");
  require(attributes->u32InputBufDepth == 0 && attributes->u32OutputBufDepth == 0,
          "buffers of one's own need depth 0");
  const auto model = read(path);
  if (call.fails() || !model || channels.size() == 16) return mi_failure;
  if (static_cast<MI_U32>(model->memory) > *device_size) return too_large;
  static MI_IPU_CHN last = 0;
  channels[*channel = ++last] = model;
  return MI_SUCCESS;
}

MI_S32 MI_IPU_DestroyCHN(MI_IPU_CHN channel) {
  const auto held = lock_chip();
  require(channels.erase(channel) == 1, "there is no such channel");
  return MI_SUCCESS;
}

MI_S32 MI_IPU_GetInOutTensorDesc(MI_IPU_CHN channel, MI_IPU_SubNet_InputOutputDesc_t* tensors) {
  const Call call(__func__);
  *tensors = describe(model_on(channel));
  return call.fails() ? mi_failure : MI_SUCCESS;
}

MI_S32 MI_IPU_Invoke(MI_IPU_CHN channel, MI_IPU_TensorVector_t* inputs,
                     MI_IPU_TensorVector_t* outputs) {
  const Call call(__func__);
  CompiledModel& model = model_on(channel);
  require(inputs->u32TensorCount == 1 && outputs->u32TensorCount == model.outputs.size(),
          "the tensors are not counted");
  if (call.fails()) return mi_failure;
  const int stride = stride_of(model), plane = stride * model.size.height;
  const MI_PHY* planes = inputs->astArrayTensors[0].phyTensorAddr;
  const uint8_t* data = device_memory(planes[0], plane);
  const auto values = model.run(
      model.input == "nv12"
          ? nv12_picture(data,
                         planes[1] != 0 ? device_memory(planes[1], plane / 2)
                                        : device_view(planes[0] + plane, plane / 2),
                         stride)
          : byte_picture(data, model.input, {static_cast<int>(model.input.size()), stride, 1}));
  const MI_IPU_SubNet_InputOutputDesc_t tensors = describe(model);
  for (size_t i = 0; i < values.size(); ++i) {
    const MI_IPU_TensorDesc_t& tensor = tensors.astMI_OutputTensorDescs[i];
    store(
        device_memory(outputs->astArrayTensors[i].phyTensorAddr[0], tensor.s32AlignedBufSize),
        tensor.s32AlignedBufSize, values[i],
        [&](float value, int) { return quantised<int16_t>(value / tensor.fScalar); },
        in_rows(static_cast<int>(model.outputs[i].shape.back()),
                static_cast<int>(tensor.u32InnerMostStride / 2)));
  }
  return MI_SUCCESS;
}
