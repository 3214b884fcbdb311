// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: tracker-speed FILE. FILE is JSON with each frame's boxes. Prints the milliseconds that the
// tracker takes for each frame, and how many tracks it began.
#include <iostream>

#include "npu/base/clock.h"
#include "npu/base/json.h"
#include "npu/track/tracker.h"

int main(int count, char** arguments) try {
  using namespace npu;
  if (count != 2) return 1;
  std::vector<Results> frames;
  for (const Json& boxes : read_json(arguments[1])) {
    Results& results = frames.emplace_back(Results{.frame = {1920, 1080}});
    for (const Json& box : boxes)
      results.add({.label = "person", .score = box[4], .box = {box[0], box[1], box[2], box[3]}});
  }
  Tracker tracker;
  const Clock::time_point start = Clock::now();
  for (Results& results : frames) tracker.update(results, {});
  const double ms = milliseconds(Clock::now() - start) / static_cast<double>(frames.size());
  std::cout << Json{{"ms", ms}, {"tracks", tracker.tracks().back().key().number}} << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
