// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>

#include "eval/task.h"

namespace npu {

/// Average precision as PASCAL VOC has had it since 2010, and WIDER FACE too: a match needs an
/// intersection over union of a half, and the area under the whole envelope of the curve counts.
class BoxTask : public Task {
 public:
  struct Truth {
    std::string label;
    Box box;
    bool difficult = false;  ///< Neither finding nor missing it counts.
  };

  /// `only_label`, if given, is what every object is taken for.
  BoxTask(const char* figure, std::string only_label)
      : figure_(figure), only_label_(std::move(only_label)) {}

  void add_image(const std::string& path, Size size, std::vector<Truth> truths);
  void add(size_t image, const Json& line) override;
  Json score() override;

 private:
  struct InferStats {
    std::string name;
    int truths = 0;
    std::vector<std::pair<float, bool>>
        verdicts;  ///< Each detection's score, and whether it was right.
  };

  const char* figure_;
  std::string only_label_;
  std::vector<Size> sizes_;
  std::vector<std::vector<Truth>> truths_;
  std::map<std::string, InferStats> tallies_;
  LabelCounts labels_;
};

}  // namespace npu
