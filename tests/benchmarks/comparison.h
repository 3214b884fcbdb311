// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <opencv2/core.hpp>
#include <string>
#include <vector>

#include "npu/image/image.h"

namespace npu {

using Work = std::function<void()>;

struct Peer {
  std::string name;
  Work work;
  /// The mean difference from our output, in levels, after both have run. Unset for a yardstick,
  /// which does other work and is only reported.
  std::function<double()> difference;
};

/// One job, done by us and by others.
struct Comparison {
  std::string name;
  /// The least that the fastest peer's time, over ours, should be. With yardsticks alone, the most
  /// that our time over the first one's should be; or 0 for no target.
  double target;
  Work ours;
  std::vector<Peer> peers;
};

/// A yardstick that moves as many bytes through the processor as work that reads and writes these.
Peer memcpy_of(size_t read, size_t written);

/// A picture for all to work on, as limited-range BT.601, which is what OpenCV assumes.
Image scenery(Size size);

inline cv::Mat mat_of(const Plane& plane) {
  return {plane.size.height, plane.size.width, CV_8UC(plane.channels), plane.data,
          static_cast<size_t>(plane.stride)};
}

inline double mean_difference(const cv::Mat& a, const cv::Mat& b) {
  return cv::norm(a, b, cv::NORM_L1) / static_cast<double>(a.total() * a.channels());
}

/// Work and what it works on live until the program ends.
template <class T, class... Args>
T& keep(Args&&... args) {
  static std::vector<std::unique_ptr<T>> kept;
  return *kept.emplace_back(std::make_unique<T>(std::forward<Args>(args)...));
}

std::vector<Comparison> pyramid_contests();
std::vector<Comparison> resizer_contests();
std::vector<Comparison> element_contests();
/// None without the assets folder.
std::vector<Comparison> decoder_contests();

/// Pictures that together are several times larger than any cache.
std::vector<Image> frames_past_the_cache(Size size);

}  // namespace npu
