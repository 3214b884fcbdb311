// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/vendor_import.h"

#include "compile/configuration.h"
#include "compile/vendor.h"
#include "models/card_writer.h"
#include "npu/base/file.h"
#include "npu/base/json.h"

namespace npu {
namespace {

/// If the file has the markers of several formats, the longest marker decides.
const ImportFormat& format_of(const ConfigurationFile& file) {
  const std::string text = lower(file.text);
  const ImportFormat* best = nullptr;
  std::vector<std::string> markers;
  for (const ImportFormat& format : all_vendors().formats) {
    markers.push_back(fmt::format("{} ({})", format.marker, format.name));
    if (text.find(format.marker) == std::string::npos) continue;
    if (!best || format.marker.size() > best->marker.size()) best = &format;
  }
  if (!best)
    throw Error("{} has none of the known configurations' words: {}", file.path, join(markers));
  return *best;
}

}  // namespace

std::string import_configuration(const std::string& path, const std::string& model) {
  const ConfigurationFile file{path, read_text(path), model};
  const ImportedModel found = format_of(file).read(file);
  CardWriter card(model.empty() ? found.file : model);
  if (!found.weights.empty() && !lower(model).ends_with(".onnx"))
    card.keys["weights"] = found.weights;
  card.set_input(found.input);
  if (found.compiled_has_normalisation) {
    Json& variant = card.add_compiled_variant(found.backend, {found.compiled});
    if (found.compiled_has_limited_range) variant["input"]["range"] = "limited";
  } else {
    card.keys["backends"][found.backend] = found.compiled;
  }
  return card.text(found.comment +
                   "# The configuration gives neither input.fit nor the decoder. Add them, for "
                   "example\n# `fit: letterbox` under input, and `decoder: {type: yolov8}`.\n");
}

}  // namespace npu
