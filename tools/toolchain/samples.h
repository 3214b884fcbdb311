// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>

#include "cli/command.h"
#include "cli/temp_folder.h"
#include "npu/model/card.h"
#include "npu/tensor/tensor.h"

namespace npu {

struct SampleOptions {
  std::string images;
  std::string detector;
  std::string select;
  double margin = 0;
  int count = 100;

  void add_options(const Command& command);
};

/// Inputs of a model, as `npuinfer dump-dir=` wrote them. They stay on disk, so many samples need
/// no more memory than one.
class Samples {
 public:
  /// Runs photographs through the real elements, so the samples match the inputs in deployment.
  Samples(const std::string& model, const std::string& backend, const SampleOptions& options,
          Report& report);
  /// Reads an existing dump folder. `model` selects among the files of several models.
  Samples(const std::string& folder, const std::string& model);

  size_t size() const { return stems_.size(); }
  std::vector<Tensor> inputs(size_t index) const { return read(index, "input"); }
  /// Available only for an existing dump folder.
  std::vector<Tensor> outputs(size_t index) const { return read(index, "output"); }
  std::vector<Shape> shapes() const;

 private:
  void list(const std::string& folder, const std::string& model);
  std::vector<Tensor> read(size_t index, const char* side) const;

  std::unique_ptr<TempFolder> scratch_;
  std::vector<std::string> stems_;
};

}  // namespace npu
