// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>

#include "npu/tensor/input_spec.h"

// The reading of a vendor compiler's configuration, for `gst-npu import`.
namespace npu {

struct ConfigurationFile {
  std::string path, text;
  std::string model;  ///< The value of --model, which may be empty.
};

struct ImportedModel {
  std::string file, weights;  ///< The float model.
  InputSpec input;
  std::string backend, compiled;
  bool compiled_has_normalisation = true;  ///< Whether the compiler builds the mean and scale in.
  bool compiled_has_limited_range = false;
  std::string comment;  ///< Whole lines for the card, each beginning with #.
};

/// A configuration's values by lower-case key. Errors give the file, the line and the key.
class Configuration {
 public:
  explicit Configuration(std::string path) : path_(std::move(path)) {}

  /// `line` is 0 for a value that comes from no single line.
  void set(const std::string& key, std::string_view value, size_t line = 0);
  bool has_key(const std::string& key) const { return entries_.contains(key); }
  bool has_value(const std::string& key) const { return !text(key).empty(); }

  /// Returns `otherwise` if the key is missing or has no value.
  std::string text(const std::string& key, const std::string& otherwise = "") const;
  std::string require(const std::string& key) const;
  /// The value in lower case, which must be one of `words`. It is required if `otherwise` is empty.
  std::string one_of(const std::string& key, const std::vector<std::string>& words,
                     const std::string& otherwise = "") const;
  /// One number for all three channels, or one for each.
  std::array<float, 4> channels(const std::string& key) const;
  /// One over each of channels().
  std::array<float, 4> reciprocals(const std::string& key) const;
  /// The width and height in a shape such as 1,3,320,240. Empty if the key has no value.
  Size size_in_shape(const std::string& key, std::optional<Layout> layout) const;

  [[noreturn]] void fail(const std::string& key, const std::string& expected) const;

 private:
  struct Entry {
    std::string value;
    size_t line = 0;
  };

  std::string path_;
  std::map<std::string, Entry> entries_;
};

/// Converts a configuration to the text of a card. `model` names the model file if the
/// configuration does not.
std::string import_configuration(const std::string& path, const std::string& model);

/// The last part of a path, which may have been written on Windows.
std::string base_name(std::string path);

}  // namespace npu
