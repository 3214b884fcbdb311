// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdint>

// What board_camera.cpp needs from a board. Implement the two functions with the calls in your
// SDK's camera sample:
//
//   Horizon    HB_VPS_GetChnFrame          HB_VPS_ReleaseChnFrame
//   SigmaStar  MI_SYS_ChnOutputPortGetBuf  MI_SYS_ChnOutputPortPutBuf

/// Full-range NV12, as camera ISPs give it.
struct CameraFrame {
  int width, height, stride;
  uint8_t* data[2];  ///< The CPU addresses of luma and chroma.
  uint64_t physical[2];
  void* handle;  ///< For your own use, to release the frame.
};

/// Waits for a frame. Returns false when there are no more.
bool camera_get(CameraFrame& frame);
/// Returns the frame to the camera. It may be called on any thread.
void camera_release(CameraFrame& frame);
