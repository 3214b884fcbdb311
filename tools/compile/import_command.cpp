// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>

#include "cli/command.h"
#include "cli/report.h"
#include "compile/vendor.h"
#include "compile/vendor_import.h"
#include "models/card_writer.h"
#include "npu/base/file.h"

namespace npu {
namespace {

struct ImportOptions {
  std::string configuration, output, model;
};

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
