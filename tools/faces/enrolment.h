// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <string>

#include "cli/report.h"
#include "faces/face_choice.h"
#include "npu/gallery/gallery.h"

namespace npu {

/// Stores each usable face as it comes, so that an interruption loses none, and reports each
/// verdict.
class Enrolment {
 public:
  Enrolment(std::string gallery, Report& report);

  void record(const std::string& name, const std::string& source, FaceVerdict face);
  /// Warns of new faces that match another name. Throws if somebody had no usable picture.
  int conclude();

 private:
  void warn_of_other_names();

  std::string path_;
  Report& report_;
  std::unique_ptr<Gallery> gallery_;
  std::map<std::string, int> usable_;
  std::shared_ptr<const Model> embedder_;
  std::vector<Face> added_;
  std::vector<size_t> entries_;  ///< The place of each added face in the report.
};

/// The embedding of a `left` event, with as much of its model as a gallery needs.
Embedding embedding_of(const Json& visit);

/// The embedding of the visitor whom a visit's crop shows. Throws unless it is good enough to
/// enrol.
Embedding embedding_in_crop(const FaceStages& stages, std::string_view jpeg);

/// Reads a visit that `npupublish embeddings=true` wrote. `track` chooses among several; 0 means
/// that there must be only one.
Embedding read_visit(const std::string& path, int64_t track);

}  // namespace npu
