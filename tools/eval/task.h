// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <span>

#include "cli/files.h"
#include "npu/base/json.h"
#include "npu/image/geometry.h"

namespace npu {

/// Where a data set is.
struct DataOptions {
  std::string folder;
  std::string annotations;         ///< A file or a folder, where that is not the usual one.
  std::string coco_results, save;  ///< Files to write.
};

/// A data set and its way of scoring. It reads result lines, so it scores a board's as it does
/// ours.
class Task {
 public:
  virtual ~Task() = default;
  /// Takes the line for one of the images. Each comes at most once.
  virtual void add(size_t image, const Json& line) = 0;
  /// Figures from 0 to 1, with one for each class under "classes".
  virtual Json score() = 0;

  std::vector<std::string> images;  ///< Paths, in the order of their file names.
};

/// Notices when no label that was found is a class of the data set, which would score 0.
class LabelCounts {
 public:
  void add(const std::string& label, bool known);
  /// Throws in that case.
  void require_a_match() const;

 private:
  std::string stray_;
  bool any_known_ = false;
};

using OpenTask = std::unique_ptr<Task>(const DataOptions& options);
OpenTask open_imagenet, open_voc, open_coco, open_widerface, open_segmentation;

/// What find_files gives, by their names without folder or extension.
class FileIndex {
 public:
  explicit FileIndex(const std::string& folder, const std::string& extension = "");

  /// Throws if there is none of that name.
  const std::string& operator[](const std::string& name) const;
  const std::map<std::string, std::string>& all() const { return paths_; }

 private:
  std::string folder_;
  std::map<std::string, std::string> paths_;
};

std::string stem_of(const std::string& path);
/// `options.annotations`, or else the first of these that is in the folder. Throws if none is, or
/// it is an output too.
std::string find_annotations(const DataOptions& options, const std::vector<std::string>& usual);
/// One spelling for the names that VOC and COCO give a class.
std::string plain_label(const std::string& label);

/// A result line's box. `size` is the image's own, where the frame may have been scaled.
Box box_in(const Json& line, const Json& object, Size size);
/// A line's `mask` as a byte for each pixel of the image, row by row.
std::vector<uint8_t> mask_in(const Json& line, const Json& mask, Size size);

}  // namespace npu
