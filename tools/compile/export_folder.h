// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <filesystem>

#include "models/samples.h"
#include "npu/runtime/runtime.h"

namespace npu {

/// Throws unless the model takes one picture in a format that the vendors' compilers know.
void check_exportable(const InputSpec& input);

/// Throws if a name from the model holds one of `separators`. For formats that have no quoting.
void check_name(const std::string& name, const char* separators);

/// A folder that is being filled with the input for a vendor's compiler.
struct ExportFolder {
  const Card& card;  ///< Its input must have been through resolve_input().
  const LoadOptions& files;
  const Samples& samples;
  std::filesystem::path path;

  const InputSpec& input() const { return card.input; }
  /// The card's name, with the characters replaced that are special in a configuration or a shell.
  static std::string stem_of(const Card& card);
  std::string stem() const { return stem_of(card); }
  /// The file of the model that was rewritten for the compiler.
  std::string prepared_name() const { return stem() + "-npu.onnx"; }
  /// Writes a card for the float model, with a variant for the compiler's output and its tail.
  void write_card(const std::string& backend, const std::vector<std::string>& compiled,
                  const std::string& tail = "") const;
  /// Copies a model file into the folder, and returns its name there.
  std::string copy(const std::string& file) const;

  /// A sample's pixel levels before mean and scale were applied, channel by channel.
  std::vector<float> levels(size_t sample) const;
  /// The name of a sample's file within the folder.
  std::string sample_name(size_t sample, const char* extension) const;
  /// Writes the samples as pictures of the input's size, so the vendor's tool need not scale them.
  /// images.txt lists them.
  void write_pictures() const;
  /// One of `values` for each of the input's channels.
  std::string listed(std::array<float, 4> values, const char* separator) const;
  /// One over the input's scale, for each channel.
  std::array<float, 4> deviations() const;
  /// The input's shape as NCHW.
  std::string input_shape(const char* separator) const;
};

}  // namespace npu
