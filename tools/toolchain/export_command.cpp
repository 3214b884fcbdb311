// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>

#include "cli/report.h"
#include "toolchain/model_argument.h"
#include "toolchain/targets.h"
#include "toolchain/vendor_export.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

struct ExportOptions {
  std::string model, target, output;
  SampleOptions samples;
};

int export_model(const ExportOptions& options, Report& report) {
  const Vendor vendor =
      with_context("--target", [&] { return vendor_names.parse(options.target); });
  if (options.output.empty()) throw Error("name a new folder with -o");
  fs::path folder = fs::absolute(options.output).lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder)))
    throw Error("{} is there already. Name a new or empty folder.", options.output);
  ModelArgument model_arg(options.model);
  model_arg.require_card();
  model_arg.require_float32();
  check_exportable(vendor, *model_arg.card);
  if ((vendor == Vendor::horizon_x3 || vendor == Vendor::horizon_x5) &&
      is_onnx(model_arg.files.file))
    check_opset(find_target(options.target), Graph(model_arg.files.file), report);
  std::vector<Shape> shapes;
  model_arg.load(shapes);

  const TempFolder beside(folder.parent_path());
  const Samples samples(options.model, "", options.samples, report);
  fs::create_directory(beside / "export");
  const std::string next =
      export_for(vendor, *model_arg.card, model_arg.files, samples, beside / "export", report);
  fs::rename(beside / "export", folder);
  report.json() = {{"folder", options.output}, {"samples", samples.size()}, {"next", next}};
  report.line(fmt::format("Wrote {}, from {} samples. There, run {}", options.output,
                          samples.size(), next));
  return 0;
}

}  // namespace

void add_export(Command top) {
  const auto options = std::make_shared<ExportOptions>();
  const Command command =
      top.subcommand("export", "Write a vendor compiler's configuration and calibration data");
  command.option("MODEL", options->model, "As for npuinfer")
      .option("--target", options->target, "horizon-x3, horizon-x5, hisilicon, sigmastar or ncnn")
      .option("-o,--output", options->output, "A new folder");
  options->samples.add_options(command);
  command.action([options](Report& report) { return export_model(*options, report); });
}

}  // namespace npu
