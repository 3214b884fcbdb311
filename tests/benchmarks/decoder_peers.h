// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <opencv2/core.hpp>

#include "npu/decode/decoder.h"

// What each family's publisher does to its outputs, written with OpenCV.
namespace npu {

/// Tensors that a real model gave for a real photograph.
struct Recorded {
  DecoderSpec spec;
  Size size;
  std::vector<Tensor> tensors;
  Decoded ours;
  std::vector<cv::Rect2d> theirs;
  std::string their_text;

  const float* floats(size_t output) const {
    return reinterpret_cast<const float*>(tensors[output].data);
  }
};

using PeerWork = std::function<void()>;

PeerWork opencv_retinaface(Recorded& recorded);
PeerWork opencv_yolov8(Recorded& recorded, int classes);
PeerWork opencv_nanodet(Recorded& recorded);
PeerWork opencv_db(Recorded& recorded);
PeerWork opencv_ctc(Recorded& recorded);

}  // namespace npu
