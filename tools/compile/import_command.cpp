// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>

#include "cli/command.h"
#include "cli/report.h"
#include "compile/configuration.h"
#include "compile/vendor.h"
#include "models/card_writer.h"
#include "npu/base/file.h"

namespace npu {
namespace {

struct ImportOptions {
  std::string configuration, output, model;
};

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

int import_card(const ImportOptions& options, Report& report) {
  namespace fs = std::filesystem;
  // Paths in a card are relative to the card's folder.
  const bool moved =
      is_file(options.model) && !options.output.empty() && fs::path(options.model).is_relative();
  const std::string card = import_configuration(
      options.configuration,
      moved ? fs::relative(options.model, fs::absolute(options.output).parent_path()).string()
            : options.model);
  report.json()["card"] = card;
  if (!options.output.empty()) write_new_card(options.output, card);
  report.line(
      options.output.empty()
          ? card
          : fmt::format("Wrote {}. Add its decoder, and input.fit, which is otherwise stretch.",
                        options.output));
  return 0;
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

void add_import(Command top) {
  const auto options = std::make_shared<ImportOptions>();
  std::vector<std::string> formats;
  for (const ImportFormat& format : all_vendors().formats) formats.push_back(format.name);
  top.subcommand("import", "Make a card of a vendor mapper's configuration")
      .option("CONFIG", options->configuration, "One of: " + join(formats))
      .option("-o,--output", options->output, "The card to write; it is printed if there is none")
      .option("--model", options->model,
              "The float model's file, if the configuration does not name it")
      .action([options](Report& report) { return import_card(*options, report); });
}

}  // namespace npu
