// SPDX-License-Identifier: LGPL-2.1-or-later
#include <gst/gst.h>

#include <algorithm>
#include <map>

#include "cli/command.h"
#include "cli/report.h"
#include "doctor/conformance.h"
#include "hw_config.h"
#include "media/pipeline.h"
#include "npu/base/handle.h"
#include "npu/image/memory.h"
#include "npu/model/catalogue.h"
#include "npu/model/search.h"
#include "npu/runtime/backends.h"
#include "npu/runtime/model_plan.h"
#include "npu/simd/kernels.h"
#include "npu/version.h"
#include "simulator/toolchain.h"

namespace npu {
namespace {

/// Runs checks, and keeps a table row for each.
class Diagnostics {
 public:
  explicit Diagnostics(Report& report) : report_(report) {}

  /// `attempt` returns what it found, or throws the reason why not. Returns whether it worked.
  bool check(const char* group, const std::string& name,
             const std::function<std::string()>& attempt) {
    bool works = true;
    std::string detail;
    try {
      detail = attempt();
    } catch (const std::exception& error) {
      works = false;
      detail = error.what();
    }
    Json& entries = report_.json()[group];
    rows_.push_back({entries.empty() ? group : "", name, works ? "yes" : "no", detail});
    entries.push_back({{"name", name}, {"works", works}, {"detail", detail}});
    return works;
  }

  void print() const { report_.table(rows_); }

 private:
  Report& report_;
  Rows rows_;
};

std::string simd_state(const std::string& name) {
  const auto& sets = supported_kernels();
  if (std::ranges::find(sets, name, &Kernels::name) == sets.end()) {
    throw Error("this processor or this build does not have it");
  }
  return chosen_kernels().name == name ? "in use" : "";
}

/// Which built-in cards `precision=auto` runs in that precision here. Throws the reason if none
/// can.
std::string precision_state(Precision precision) {
  if (!processor_accelerates(precision)) throw Error("this processor has no instructions for it");
  if (!is_allowed(precision)) throw Error("GST_NPU_PRECISION rules it out");
  std::map<std::string, std::vector<std::string>> by_backend;
  for (const BuiltInFile& file : built_in_cards()) {
    const std::string name(file.name);
    if (std::ranges::count(load_card(name).precisions, precision) == 0) continue;
    by_backend[plan_model({.model = name, .precision = precision}).backend].push_back(name);
  }
  std::vector<std::string> uses;
  for (const auto& [backend, names] : by_backend)
    uses.push_back(fmt::format("in use on {} for {}", backend, join(names)));
  return uses.empty() ? "for cards that list it" : join(uses, "; ");
}

struct DoctorOptions {
  std::string model, backend, device;
};

int examine_model(const DoctorOptions& options, Report& report) {
  Diagnostics diagnostics(report);
  const bool conforms =
      check_conformance(plan_model({options.model, options.backend, options.device}),
                        std::bind_front(&Diagnostics::check, &diagnostics, "conformance"));
  diagnostics.print();
  report.json()["conforms"] = conforms;
  return conforms ? 0 : 1;
}

/// The installed back ends, and then those of this project that were not built.
std::vector<std::string> backends_to_list() {
  std::vector<std::string> names = installed_backends();
  for (const std::string& name : split(OWN_BACKENDS, ",")) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

/// What the project's tests have run for each maker's chips. docs/backends.md says the same.
void print_chips(Report& report) {
  const std::map<std::string, std::string> tested{TESTED_CHIPS};
  Rows rows{{"Chips", "toolchain here", "what has run"}};
  for (const auto& [name, what] : tested) {
    const auto toolchain = std::ranges::find(Toolchain::all(), name, &Toolchain::name);
    const bool exists = toolchain != Toolchain::all().end();
    const bool is_here = exists && toolchain->is_available();
    rows.push_back({name, is_here ? "yes" : exists ? "not installed" : "none", what});
    report.json()["chips"].push_back(
        {{"name", name}, {"toolchain", is_here}, {"tested", what}, {"tested_on_a_board", false}});
  }
  report.line("");
  report.table(rows);
  report.line("Nothing has run on a board.\n");
}

int examine_machine(Report& report) {
  Diagnostics diagnostics(report);
  const bool has_plugin = diagnostics.check("gstreamer", "plugin", [] {
    const std::string path = load_plugin();
    return fmt::format("{} on {}", path, Handle<char, g_free>(gst_version_string()).get());
  });

  bool has_backend = false;
  for (const std::string& name : backends_to_list()) {
    has_backend |= diagnostics.check("backends", name, [&] {
      if (!find_module(name))
        throw Error("the {0} module was not built or installed. Meson's option is -D{0}=enabled.",
                    name);
      const Runtime& runtime = open_backend(name);
      return fmt::format("version {}; devices: {}", runtime.version(), join(runtime.devices()));
    });
  }
  for (const std::string_view name : memory_kind_names.spellings) {
    diagnostics.check("memory", std::string(name), [&] {
      const MemoryKind kind = memory_kind_names.parse(name);
      const Memory trial(1, kind);
      return kind == best_memory_kind(false) ? "in use" : "";
    });
  }
  bool has_kernels = false;
  for (const char* name : {"avx512", "avx2", "sse4", "neon", "scalar"}) {
    has_kernels |= diagnostics.check("simd", name, [&] { return simd_state(name); });
  }
  diagnostics.check("precisions", "float32", [] { return "for all other models"; });
  for (const Precision precision : {Precision::bfloat16, Precision::int8}) {
    diagnostics.check("precisions", std::string(precision_names.of(precision)),
                      [&] { return precision_state(precision); });
  }
  diagnostics.print();
  print_chips(report);
  report.json()["cache"] = cache_folder();
  report.line("Models are downloaded to " + cache_folder() + ".");
  return has_plugin && has_backend && has_kernels ? 0 : 1;
}

}  // namespace

void add_doctor(Command top) {
  const auto options = std::make_shared<DoctorOptions>();
  top.subcommand("doctor", "Show what works on this machine, and why the rest does not")
      .option("--model", options->model, "Test a back end with this model instead")
      .option("--backend", options->backend,
              "That back end, if the model's file does not decide it")
      .option("--device", options->device, "Its device or core")
      .action([options](Report& report) {
        report.json()["version"] = GST_NPU_VERSION;
        if (options->model.empty() && !(options->backend.empty() && options->device.empty()))
          throw Error("--backend and --device need --model");
        return options->model.empty() ? examine_machine(report) : examine_model(*options, report);
      });
}

}  // namespace npu
