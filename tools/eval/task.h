// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <span>

#include "cli/files.h"
#include "npu/base/error.h"
#include "npu/base/json.h"
#include "npu/image/geometry.h"

namespace npu {

/// Where a data set is.
struct DataOptions {
  std::string folder;
  std::string annotations;  ///< A file or folder, if the annotations are not in the usual place.
  std::string coco_results, save;  ///< Files to write.
};

/// A data set and its scoring method. It reads result lines, so it can also score results that were
/// recorded on a board.
class Task {
 public:
  virtual ~Task() = default;
  /// Adds the result line for one image. Each image is added at most once.
  virtual void add(size_t image, const Json& line) = 0;
  /// Figures from 0 to 1, with one for each class under "classes".
  virtual Json score() = 0;

  std::vector<std::string> images;  ///< Paths, in the order of their file names.

 protected:
  /// Records whether a label that was found is a class of the data set.
  void note_label(const std::string& label, bool known);
  /// Throws if labels were found but none was known, which would score 0.
  void require_a_known_label() const;

 private:
  std::string unknown_label_;
  bool any_known_ = false;
};

using OpenTask = std::unique_ptr<Task>(const DataOptions& options);
OpenTask open_imagenet, open_voc, open_coco, open_widerface, open_segmentation;

/// The paths from find_files(), indexed by file name without folder or extension.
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

/// Some tools write whole numbers as 640.0, so those are taken too.
template <class Integer = int>
Integer integer_in(const Json& number) {
  if (std::abs(number.get<double>()) >= static_cast<double>(std::numeric_limits<Integer>::max()))
    throw Error("the number {} is too large", to_text(number));
  return number.get<Integer>();
}

std::string stem_of(const std::string& path);
/// Returns `options.annotations`, or else the first of `usual` that is in the folder, or else an
/// empty string. Throws if the file is also an output.
std::string find_annotations(const DataOptions& options, const std::vector<std::string>& usual);
/// Like find_annotations(), but throws if there are none.
std::string require_annotations(const DataOptions& options, const std::vector<std::string>& usual);
/// Normalises a label, so that VOC's and COCO's names for a class are equal.
std::string plain_label(const std::string& label);

/// Returns an object's box in the pixels of an image of `size`, since the frame may have been
/// scaled.
Box box_in(const Json& line, const Json& object, Size size);
/// A line's `mask` as a byte for each pixel of the image, row by row.
std::vector<uint8_t> mask_in(const Json& line, const Json& mask, Size size);

}  // namespace npu
