// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

// A stand-in with only the names that the back end uses. In all the stand-ins' headers, layouts and
// values differ from the vendor's, so that no code can depend on them.
#include <cstdint>

using hbPackedDNNHandle_t = void*;
using hbDNNHandle_t = void*;
using hbDNNTaskHandle_t = void*;

enum { HB_SYS_MEM_CACHE_CLEAN = 11, HB_SYS_MEM_CACHE_INVALIDATE };
enum { HB_DNN_LAYOUT_NCHW = 21, HB_DNN_LAYOUT_NHWC };
enum { HB_BPU_CORE_ANY = 30, HB_BPU_CORE_0, HB_BPU_CORE_1 };
enum { HB_DNN_PRIORITY_LOWEST = 0, HB_DNN_PRIORITY_HIGHEST = 255 };
enum {
  HB_DNN_IMG_TYPE_NV12 = 40,
  HB_DNN_IMG_TYPE_NV12_SEPARATE,
  HB_DNN_IMG_TYPE_Y,
  HB_DNN_IMG_TYPE_RGB,
  HB_DNN_IMG_TYPE_BGR,
  HB_DNN_IMG_TYPE_YUV444,
  HB_DNN_TENSOR_TYPE_U8,
  HB_DNN_TENSOR_TYPE_S8,
  HB_DNN_TENSOR_TYPE_S16,
  HB_DNN_TENSOR_TYPE_S32,
  HB_DNN_TENSOR_TYPE_S64,
  HB_DNN_TENSOR_TYPE_F16,
  HB_DNN_TENSOR_TYPE_F32
};

struct hbSysMem {
  uint32_t memSize;
  void* virAddr;
  uint64_t phyAddr;
};

struct hbDNNTensorShape {
  int32_t numDimensions, dimensionSize[8];
};

enum hbDNNQuantiType { NONE, SCALE, SHIFT };

struct hbDNNTensorProperties {
  int32_t tensorType, tensorLayout, alignedByteSize, quantizeAxis;
  hbDNNTensorShape validShape, alignedShape;
  hbDNNQuantiType quantiType;
  struct {
    uint8_t* shiftData;
    int32_t shiftLen;
  } shift;
  struct {
    float* scaleData;
    int8_t* zeroPointData;
    int32_t scaleLen, zeroPointLen;
  } scale;
};

struct hbDNNTensor {
  hbDNNTensorProperties properties;
  hbSysMem sysMem[2];
};

struct hbDNNRoi {
  int32_t left, top, right, bottom;
};

struct hbDNNInferCtrlParam {
  int32_t priority, bpuCoreId;
};

int32_t hbSysAllocCachedMem(hbSysMem* memory, uint32_t size);
int32_t hbSysFlushMem(hbSysMem* memory, int32_t how);
int32_t hbSysFreeMem(hbSysMem* memory);

const char* hbDNNGetVersion();
int32_t hbDNNInitializeFromFiles(hbPackedDNNHandle_t* packed, const char** paths, int32_t count);
int32_t hbDNNInitializeFromDDR(hbPackedDNNHandle_t* packed, const void** data, int32_t* sizes,
                               int32_t count);
int32_t hbDNNRelease(hbPackedDNNHandle_t packed);
int32_t hbDNNGetModelNameList(const char*** names, int32_t* count, hbPackedDNNHandle_t packed);
int32_t hbDNNGetModelHandle(hbDNNHandle_t* model, hbPackedDNNHandle_t packed, const char* name);
int32_t hbDNNGetInputCount(int32_t* count, hbDNNHandle_t model);
int32_t hbDNNGetOutputCount(int32_t* count, hbDNNHandle_t model);
int32_t hbDNNGetInputName(const char** name, hbDNNHandle_t model, int32_t index);
int32_t hbDNNGetOutputName(const char** name, hbDNNHandle_t model, int32_t index);
int32_t hbDNNGetInputTensorProperties(hbDNNTensorProperties* to, hbDNNHandle_t model,
                                      int32_t index);
int32_t hbDNNGetOutputTensorProperties(hbDNNTensorProperties* to, hbDNNHandle_t model,
                                       int32_t index);
int32_t hbDNNInfer(hbDNNTaskHandle_t* task, hbDNNTensor** outputs, const hbDNNTensor* inputs,
                   hbDNNHandle_t model, hbDNNInferCtrlParam* control);
int32_t hbDNNRoiInfer(hbDNNTaskHandle_t* task, hbDNNTensor** outputs, const hbDNNTensor* inputs,
                      hbDNNRoi* rois, int32_t count, hbDNNHandle_t model,
                      hbDNNInferCtrlParam* control);
int32_t hbDNNWaitTaskDone(hbDNNTaskHandle_t task, int32_t timeout_ms);
int32_t hbDNNReleaseTask(hbDNNTaskHandle_t task);
