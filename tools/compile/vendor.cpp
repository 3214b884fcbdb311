// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/vendor.h"

#include "hw_config.h"
#include "simulator/toolchain.h"

namespace npu {

using DescribeVendor = Vendor();
DescribeVendor VENDOR_FUNCTIONS;

namespace {

bool is_for(const Target& target, TargetUse use) {
  return use == TargetUse::exporting ? target.export_model != nullptr : !target.toolchain.empty();
}

}  // namespace

InputSpec Target::input_on_chip(InputSpec input) const {
  input.layout = input_layout;
  if (normalises) input.clear_normalisation();
  const bool is_even = input.size.width % 2 == 0 && input.size.height % 2 == 0;
  if (!nv12_range || input.format == PixelFormat::gray || !is_even) return input;
  input.format = PixelFormat::nv12;
  input.colorimetry = {YuvMatrix::bt601, *nv12_range};
  input.layout.reset();
  return input;
}

const Vendor& all_vendors() {
  static const Vendor together = [] {
    Vendor all;
    for (DescribeVendor* describe_vendor : {VENDOR_FUNCTIONS}) {
      const Vendor one = describe_vendor();
      all.targets.insert(all.targets.end(), one.targets.begin(), one.targets.end());
      all.formats.insert(all.formats.end(), one.formats.begin(), one.formats.end());
    }
    return all;
  }();
  return together;
}

std::vector<std::string> target_names(TargetUse use) {
  std::vector<std::string> names;
  for (const Target& target : all_vendors().targets) {
    if (is_for(target, use)) names.push_back(target.name);
  }
  return names;
}

const Target& find_target(std::string_view name, TargetUse use) {
  for (const Target& target : all_vendors().targets) {
    if (target.name != lower(name)) continue;
    if (is_for(target, use)) return target;
    if (use == TargetUse::exporting)
      throw Error("{} has no configuration to export. Use `gst-npu compile`.", target.name);
    throw Error("gst-npu does not run the compiler for {}. Use `gst-npu export`.", target.name);
  }
  if (name.empty()) throw Error("name a chip with --target: {}", join(target_names(use)));
  throw Error("there is no --target '{}'. {}", name, suggest(name, target_names(use)));
}

std::optional<YamlValue> operator_table(const Target& target) {
  for (const BuiltInFile& file : vendor_files()) {
    if (file.name == target.operator_table)
      return YamlValue::parse(std::string(file.text), target.operator_table);
  }
  return std::nullopt;
}

}  // namespace npu
