// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "npu/gallery/match.h"
#include "npu/results/results.h"

namespace npu {

/// Measures how alike one camera makes different people. Two faces in one frame are two people, so
/// every crowd gives impostor scores.
class CameraImpostors {
 public:
  struct Sighting {
    Box box;
    const Embedding* view;
  };

  /// Takes the usable views of one frame. They are of one calibrated model, and a change of model
  /// starts the measurement again.
  void add(std::span<const Sighting> frame);

  /// The number of recent pairs of different people.
  size_t pairs() const { return pairs_.size() - reflections_; }
  /// How far this camera's impostors score above the card's. Unset until there are enough pairs.
  std::optional<float> excess() const { return excess_; }
  /// The part of the excess that chance does not explain. It is never negative.
  float tightening() const { return tightening_; }

 private:
  struct Person {
    int64_t id;
    std::vector<float> embedding;
  };
  struct Pair {
    std::pair<int64_t, int64_t> people;
    float score;
    bool is_reflection;  ///< It may be one person and their mirror image or photograph.
  };

  std::vector<int64_t> recognise(std::span<const Sighting> frame);
  void count(const Pair& pair);
  void estimate();

  std::shared_ptr<const Model> model_;
  /// The same people come back on every frame and on every day, and each pair must count once.
  std::deque<Person> people_;
  int64_t last_id_ = 0;
  std::deque<Pair> pairs_;
  size_t reflections_ = 0;
  std::optional<float> excess_;
  float tightening_ = 0;
};

}  // namespace npu
