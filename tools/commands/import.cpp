// SPDX-License-Identifier: LGPL-2.1-or-later
#include "command.h"
#include "npu/base/file.h"
#include "report.h"
#include "toolchain/subject.h"
#include "toolchain/vendor_import.h"

namespace npu {
namespace {

struct ImportOptions {
  std::string configuration, output, model;
};

int import_card(const ImportOptions& options, Report& report) {
  const std::string card = import_configuration(options.configuration, options.model);
  report.json()["card"] = card;
  if (!options.output.empty()) {
    refuse_overwriting(options.output, options.configuration);
    write_file(options.output, card);
  }
  report.line(options.output.empty() ? card
                                     : fmt::format("Wrote {}. Add its decoder.", options.output));
  return 0;
}

}  // namespace

void add_import(Command top) {
  const auto options = std::make_shared<ImportOptions>();
  top.subcommand("import", "Make a card of a vendor mapper's configuration")
      .option("CONFIG", options->configuration,
              "hb_mapper's YAML, NNIE's .cfg or SigmaStar's input_config.ini")
      .option("-o,--output", options->output, "The card to write; it is printed if there is none")
      .option("--model", options->model,
              "The float model's file, if the configuration does not name it")
      .action([options](Report& report) { return import_card(*options, report); });
}

}  // namespace npu
