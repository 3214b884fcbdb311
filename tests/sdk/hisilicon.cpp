// SPDX-License-Identifier: LGPL-2.1-or-later
// A stand-in for libnnie and libmpi. A run happens when it is queried, and the first query always
// times out. With two segments, the first only converts the picture to fixed point.
#include <mpi_nnie.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "compiled_model.h"

using namespace standin;

namespace {

constexpr HI_S32 failure = -1;
constexpr HI_U32 scratch_bytes = 5000, task_bytes = 300;

struct Run {
  const SVP_NNIE_MODEL_S* model;
  SVP_NNIE_FORWARD_CTRL_S control;
  SVP_BLOB_S input;
  std::vector<SVP_BLOB_S> outputs;
  bool asked = false;
};

// The key is the physical address of the model's file.
std::map<HI_U64, std::shared_ptr<CompiledModel>> loaded_models;
std::map<SVP_NNIE_HANDLE, Run> runs;
std::set<HI_U64> task_buffers;

SVP_NNIE_NODE_S node_of(const std::string& name, SVP_BLOB_TYPE_E type, npu::Shape shape) {
  SVP_NNIE_NODE_S node{"", type};
  name.copy(node.szName, sizeof node.szName);
  shape.insert(shape.begin() + 1, 4 - shape.size(), 1);
  node.unShape.stWhc = {static_cast<HI_U32>(shape[1]), static_cast<HI_U32>(shape[2]),
                        static_cast<HI_U32>(shape[3])};
  return node;
}

size_t item_bytes(const SVP_BLOB_S& blob) {
  const auto& sides = blob.unShape.stWhc;
  return blob.u32Stride * sides.u32Height * sides.u32Chn /
         (blob.enType == SVP_BLOB_TYPE_YVU420SP ? 2 : 1);
}

void check_blob(const SVP_BLOB_S& blob, const SVP_NNIE_NODE_S& node) {
  const HI_U32 element =
      blob.enType == SVP_BLOB_TYPE_S32 || blob.enType == SVP_BLOB_TYPE_VEC_S32 ? 4 : 1;
  require(blob.enType == node.enType &&
              std::memcmp(&blob.unShape, &node.unShape, sizeof node.unShape) == 0,
          "a blob is not as its node says");
  require(blob.u32Stride % 16 == 0 && blob.u32Stride >= node.unShape.stWhc.u32Width * element &&
              blob.u64PhyAddr % 16 == 0,
          "a blob is not aligned to 16");
}

Picture picture_of(const SVP_BLOB_S& blob, HI_U32 item, const std::string& order) {
  const uint8_t* data = device_view(blob.u64PhyAddr + item * item_bytes(blob), item_bytes(blob));
  const int stride = static_cast<int>(blob.u32Stride),
            plane = stride * static_cast<int>(blob.unShape.stWhc.u32Height);
  if (blob.enType == SVP_BLOB_TYPE_YVU420SP) return nv12_picture(data, data + plane, stride, true);
  if (blob.enType == SVP_BLOB_TYPE_U8) return byte_picture(data, order, {1, stride, plane});
  return [=](int x, int y) {
    Colour colour;
    for (int i = 0; i < 3; ++i)
      colour[i] =
          static_cast<float>(reinterpret_cast<const int32_t*>(data + i * plane + y * stride)[x]) /
          4096;
    return colour;
  };
}

std::vector<float> planes_of(const Picture& picture, npu::Size size) {
  const int pixels = size.width * size.height;
  std::vector<float> values(3L * pixels);
  for (int i = 0; i < 3 * pixels; ++i)
    values[i] = picture(i % size.width, i % pixels / size.width)[i / pixels];
  return values;
}

void compute(const Run& run) {
  device_view(run.model->stBase.u64PhyAddr, run.model->stBase.u32Size);
  CompiledModel& model = *loaded_models.at(run.model->stBase.u64PhyAddr);
  const bool last = run.control.u32NetSegId + 1 == run.model->u32NetSegNum;
  for (HI_U32 item = 0; item < run.input.u32Num; ++item) {
    const Picture picture = picture_of(run.input, item, model.input);
    const auto values =
        last ? model.run(picture) : std::vector<std::vector<float>>{planes_of(picture, model.size)};
    for (size_t i = 0; i < values.size(); ++i) {
      const SVP_BLOB_S& blob = run.outputs[i];
      require(blob.u32Num == run.input.u32Num, "blobs differ in their batch");
      store(
          device_view(blob.u64PhyAddr + item * item_bytes(blob), item_bytes(blob)),
          item_bytes(blob), values[i],
          [](float value, int) { return quantised<int32_t>(value * 4096); },
          in_rows(static_cast<int>(blob.unShape.stWhc.u32Width),
                  static_cast<int>(blob.u32Stride / 4)));
    }
  }
}

}  // namespace

HI_S32 HI_MPI_SYS_MmzAlloc_Cached(HI_U64* physical, void** data, const char*, const char*,
                                  HI_U32 size) {
  const Call call(__func__);
  if (call.fails()) return failure;
  const Allocation made = allocate(size, true);
  *physical = made.physical;
  *data = made.data;
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SYS_MmzFlushCache(HI_U64 physical, void* data, HI_U32 size) {
  const Call call(__func__);
  require(at(physical).data == data, "a flush's two addresses differ");
  if (call.fails()) return failure;
  clean(data, size);
  invalidate(data, size);
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SYS_MmzFree(HI_U64 physical, void*) {
  const auto held = lock_chip();
  require(!loaded_models.contains(physical) && !task_buffers.contains(physical),
          "memory is freed while the driver has it");
  release(physical);
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_LoadModel(const SVP_MEM_INFO_S* file, SVP_NNIE_MODEL_S* model) {
  const Call call(__func__);
  if (call.fails()) return HI_ERR_SVP_NNIE_NOTREADY;
  const auto parsed = CompiledModel::parse(
      {reinterpret_cast<char*>(device_view(file->u64PhyAddr, file->u32Size)), file->u32Size});
  if (parsed.empty()) return failure;
  const CompiledModel& compiled = *(loaded_models[file->u64PhyAddr] = parsed[0]);
  count("models", 1);
  *model = {SVP_NNIE_RUN_MODE_CHIP, compiled.segments > 1 ? 2U : 1U, scratch_bytes, *file};
  for (SVP_NNIE_SEG_S& segment : model->astSeg) segment = {SVP_NNIE_NET_TYPE_CNN, 1, 1};
  const npu::Shape shape{1, 3, compiled.size.height, compiled.size.width};
  model->astSeg[0].astSrcNode[0] =
      node_of("data", compiled.input == "nv21" ? SVP_BLOB_TYPE_YVU420SP : SVP_BLOB_TYPE_U8, shape);
  model->astSeg[0].astDstNode[0] = node_of("middle", SVP_BLOB_TYPE_S32, shape);
  model->astSeg[1].astSrcNode[0] =
      node_of(compiled.segments == 3 ? "from_cpu" : "middle", SVP_BLOB_TYPE_S32, shape);
  SVP_NNIE_SEG_S& last = model->astSeg[model->u32NetSegNum - 1];
  last.u16DstNum = 0;
  for (const auto& output : compiled.outputs) {
    last.astDstNode[last.u16DstNum++] =
        node_of(output.name, output.shape.size() == 2 ? SVP_BLOB_TYPE_VEC_S32 : SVP_BLOB_TYPE_S32,
                output.shape);
  }
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_UnloadModel(SVP_NNIE_MODEL_S* model) {
  const auto held = lock_chip();
  count("models", -static_cast<int>(loaded_models.erase(model->stBase.u64PhyAddr)));
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_GetTskBufSize(HI_U32 batch, HI_U32, const SVP_NNIE_MODEL_S* model,
                                     HI_U32* sizes, HI_U32 count) {
  require(count == model->u32NetSegNum, "there must be a size for each segment");
  std::fill_n(sizes, count, batch * task_bytes);
  return Call(__func__).fails() ? failure : HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_AddTskBuf(const SVP_MEM_INFO_S* memory) {
  const Call call(__func__);
  if (call.fails()) return failure;
  task_buffers.insert(memory->u64PhyAddr);
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_RemoveTskBuf(const SVP_MEM_INFO_S* memory) {
  const auto held = lock_chip();
  require(task_buffers.erase(memory->u64PhyAddr) == 1,
          "a task buffer is removed that was not added");
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_Forward(SVP_NNIE_HANDLE* handle, const SVP_BLOB_S* inputs,
                               const SVP_NNIE_MODEL_S* model, const SVP_BLOB_S* outputs,
                               const SVP_NNIE_FORWARD_CTRL_S* control, HI_BOOL instant) {
  const Call call(__func__, fmt::format("core={} segment={}", static_cast<int>(control->enNnieId),
                                        control->u32NetSegId));
  const SVP_NNIE_SEG_S& segment = model->astSeg[control->u32NetSegId];
  require(instant == HI_TRUE, "a run that is not instant cannot be waited for");
  require(control->u32SrcNum == 1 && control->u32DstNum == segment.u16DstNum,
          "a segment has other blobs");
  require(control->stTmpBuf.u32Size >= scratch_bytes &&
              control->stTskBuf.u32Size >= inputs->u32Num * task_bytes,
          "the task or temporary buffer is too small");
  for (const auto& [other, run] : runs) {
    require(run.control.stTmpBuf.u64PhyAddr != control->stTmpBuf.u64PhyAddr &&
                run.control.stTskBuf.u64PhyAddr != control->stTskBuf.u64PhyAddr,
            "two runs share a buffer");
  }
  check_blob(*inputs, segment.astSrcNode[0]);
  for (HI_U32 i = 0; i < control->u32DstNum; ++i) check_blob(outputs[i], segment.astDstNode[i]);
  if (call.fails()) return failure;
  static SVP_NNIE_HANDLE last = 0;
  runs[*handle = ++last] = {model, *control, *inputs, {outputs, outputs + control->u32DstNum}};
  return HI_SUCCESS;
}

HI_S32 HI_MPI_SVP_NNIE_Query(SVP_NNIE_ID_E core, SVP_NNIE_HANDLE handle, HI_BOOL* finished,
                             HI_BOOL) {
  const Call call(__func__);
  require(runs.contains(handle) && runs[handle].control.enNnieId == core,
          "there is no such run on that core");
  if (call.times_out() || (!call.fails() && !std::exchange(runs[handle].asked, true)))
    return HI_ERR_SVP_NNIE_QUERY_TIMEOUT;
  const auto run = runs.extract(handle);
  if (call.fails()) return failure;
  compute(run.mapped());
  *finished = HI_TRUE;
  return HI_SUCCESS;
}
