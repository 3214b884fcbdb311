// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>

#include "eval/task.h"

namespace npu {

/// Average precision as in PASCAL VOC since 2010, and in WIDER FACE. A match needs an intersection
/// over union of at least 0.5. The score is the area under the whole precision-recall envelope.
class BoxTask : public Task {
 public:
  struct Truth {
    std::string label;
    Box box;
    bool difficult = false;  ///< Neither finding nor missing it counts.
  };

  /// If `only_label` is not empty, every object is treated as having that label.
  BoxTask(const char* figure, std::string only_label)
      : figure_(figure), only_label_(std::move(only_label)) {}

  void add_image(const std::string& path, Size size, std::vector<Truth> truths);
  void add(size_t image, const Json& line) override;
  Json score() override;

 private:
  struct Counts {
    std::string name;
    int truths = 0;
    /// Each detection's score, and whether it was right.
    std::vector<std::pair<float, bool>> results;
  };

  const char* figure_;
  std::string only_label_;
  std::vector<Size> sizes_;
  std::vector<std::vector<Truth>> truths_;
  std::map<std::string, Counts> counts_;
};

}  // namespace npu
