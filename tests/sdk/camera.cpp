// SPDX-License-Identifier: LGPL-2.1-or-later
// A fake board camera for the example. It gives three frames of a red square that only a device can
// see. The CPU sees junk, so any copy spoils the result.
#include <algorithm>

#include "../../pipelines/apps/board_camera.h"
#include "chip.h"

using namespace standin;

bool camera_get(CameraFrame& frame) {
  constexpr int side = 256;
  static int left = 3;
  if (left-- == 0) return false;
  const auto held = lock_chip();
  frame = {side, side, side};
  for (const int plane : {0, 1}) {
    const int unit = plane + 1;
    const Allocation made = allocate(side * side / unit, true);
    frame.data[plane] = made.data;
    frame.physical[plane] = made.physical;
    uint8_t* bytes = device_view(made.physical, side * side / unit);
    for (int i = 0; i < side * side / unit; ++i) {
      const int x = i % side, y = i / side * unit;
      const bool inside = x >= 60 && x < 160 && y >= 40 && y < 140;
      bytes[i] = plane == 0 ? (inside ? 76 : 0) : !inside ? 128 : x % 2 == 0 ? 85 : 255;
    }
  }
  return true;
}

void camera_release(CameraFrame& frame) {
  const auto held = lock_chip();
  std::ranges::for_each(frame.physical, release);
}
