// SPDX-License-Identifier: LGPL-2.1-or-later
#include "simulator/toolchain.h"

#include <glib.h>

#include <algorithm>
#include <filesystem>

#include "npu/base/handle.h"
#include "npu/base/yaml.h"

namespace npu {
namespace {

std::string vendor_file(const std::string& stem) {
  for (const BuiltInFile& file : vendor_files()) {
    if (file.name == stem) return std::string(file.text);
  }
  throw Error("the build has no file for {}. Run scripts/pin, and configure it again.", stem);
}

Toolchain read_toolchain(const std::string& name) {
  const YamlValue top = YamlValue::parse(vendor_file(name), name);
  const std::optional<YamlValue> takes_options = top.find("takes-options");
  Toolchain toolchain{.name = name,
                      .terms = top.require("terms").text(),
                      .extension = top.require("extension").text(),
                      .takes_options = takes_options && takes_options->boolean(),
                      .conda_wanted = top.require("conda").texts(),
                      .pip_wanted = top.require("pip").texts(),
                      .pip_requirements = vendor_file(name + "-pip")};
  for (const std::string& line : split(vendor_file(name + "-conda"), "\n")) {
    const std::vector<std::string> words = split(line, " ");
    if (!line.starts_with('#')) toolchain.conda_packages[words.at(0)] = words.at(1);
  }
  return toolchain;
}

}  // namespace

const std::vector<Toolchain>& Toolchain::all() {
  // Never destroyed, because a detached thread may still read it at exit.
  static const auto& toolchains = *[] {
    auto* list = new std::vector<Toolchain>;
    for (const BuiltInFile& file : driver_files()) {
      if (file.name != "driver") list->push_back(read_toolchain(std::string(file.name)));
    }
    return list;
  }();
  return toolchains;
}

const Toolchain& Toolchain::find(std::string_view name) {
  std::vector<std::string> names;
  for (const Toolchain& toolchain : all()) {
    if (names.emplace_back(toolchain.name) == lower(name)) return toolchain;
  }
  throw Error(ErrorKind::settings, "there is no toolchain '{}'. {}", name, suggest(name, names));
}

std::string Toolchain::variable() const {
  return std::string("GST_NPU_TOOLCHAIN_") +
         Handle<char, g_free>(g_ascii_strup(name.c_str(), -1)).get();
}

std::string Toolchain::users_command() const {
  const char* value = g_getenv(variable().c_str());
  return std::string(trim(value ? value : ""));
}

std::string Toolchain::folder() const {
  return std::filesystem::path(g_get_user_cache_dir()) / "gst-npu" / "toolchains" / name;
}

std::string Toolchain::receipt_path() const { return folder() + "/gst-npu-receipt.txt"; }

std::string Toolchain::receipt() const {
  return fmt::format("version 1\n{}\n{}\n", join(conda_wanted, "\n"), join(pip_wanted, "\n"));
}

bool Toolchain::is_installed() const {
  return is_file(receipt_path()) && FileBytes(receipt_path()).text() == receipt();
}

std::vector<std::string> Toolchain::own_python() const {
  // The user's own Python packages and libraries must not replace the pinned ones.
  return {"env",
          "-uPYTHONPATH",
          "-uPYTHONHOME",
          "-uLD_LIBRARY_PATH",
          "PYTHONNOUSERSITE=1",
          folder() + "/bin/python"};
}

std::vector<std::string> Toolchain::python() const {
  const std::string command = users_command();
  if (command.empty() && !is_installed()) {
    throw Error(ErrorKind::library_init,
                "the {0} toolchain is not installed. Run `gst-npu toolchains install {0}`, or set "
                "{1} to a Python that has it.",
                name, variable());
  }
  if (command.empty()) return own_python();
  std::error_code ignored;
  if (std::filesystem::is_directory(command, ignored)) return {command + "/bin/python"};
  if (std::filesystem::exists(command, ignored)) return {command};
  char** words = nullptr;
  int count = 0;
  if (!g_shell_parse_argv(command.c_str(), &count, &words, nullptr))
    throw Error(ErrorKind::settings, "{} is not a command: {}", variable(), command);
  const Handle<char*, g_strfreev> owner(words);
  return {words, words + count};
}

}  // namespace npu
