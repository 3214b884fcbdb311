// SPDX-License-Identifier: LGPL-2.1-or-later
#include <glib.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <filesystem>

#include "cli/command.h"
#include "cli/report.h"
#include "compile/vendor.h"
#include "simulator/driver.h"

namespace npu {
namespace {

std::string find_conda() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (const Handle<char, g_free> path{g_find_program_in_path(name)}) return path.get();
  }
  throw Error(
      "the vendors' packages need their own versions of Python, which come from conda-forge. Put "
      "micromamba, mamba or conda on the PATH, and try again.");
}

/// Runs a program with its output appended to `log`. The lock is on that file, so it holds
/// for as long as the program runs, even if this process is killed.
void run_installer(std::vector<std::string> words, FILE* log, const std::string& log_path) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  GPid process = 0;
  int status = 1;
  if (g_spawn_async_with_fds(
          nullptr, arguments.data(), nullptr,
          static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD), nullptr,
          nullptr, &process, -1, fileno(log), fileno(log), nullptr))
    waitpid(process, &status, 0);
  if (status == 0) return;
  std::vector<std::string> log_lines = split(FileBytes(log_path).text(), "\n");
  log_lines.erase(log_lines.begin(),
                  log_lines.end() - std::min<ptrdiff_t>(4, std::ssize(log_lines)));
  throw Error("the installation has failed:\n{}\nThe whole log is in {}. It is safe to try again.",
              join(log_lines, "\n"), log_path);
}

std::vector<std::string> conda_command(const std::string& conda, const Toolchain& toolchain) {
  std::vector<std::string> words{
      conda, "create",     "-y", "-q", "-p", toolchain.folder(), "--override-channels",
      "-c",  "conda-forge"};
  for (const auto& [pin, sha256] : toolchain.conda_packages) words.push_back(pin);
  return words;
}

/// conda ignores a hash on its command line. It checks each download against the channel's hash,
/// and records that in the environment, where this compares it with ours.
void check_conda_hashes(const Toolchain& toolchain) {
  for (const auto& [pin, sha256] : toolchain.conda_packages) {
    const std::string record =
        fmt::format("{}/conda-meta/{}.json", toolchain.folder(), join(split(pin, "="), "-"));
    const std::string found = parse_json(read_text(record), record).value("sha256", "");
    if (found == sha256) continue;
    std::filesystem::remove_all(toolchain.folder());
    throw Error(
        "the download of {} has the SHA-256 '{}', and not {}. Check conda's mirror and its cache.",
        pin, found, sha256);
  }
}

/// Writes the list of requirements that the command reads.
std::vector<std::string> pip_command(const Toolchain& toolchain) {
  const std::string path = toolchain.folder() + "/gst-npu-requirements.txt";
  write_file(path, toolchain.pip_requirements);
  std::vector<std::string> words = toolchain.own_python();
  words.insert(words.end(), {"-m", "pip", "install", "--require-hashes", "--only-binary=:all:",
                             "--no-deps", "--no-compile", "--no-input", "-r", path});
  return words;
}

void install_toolchain(const Toolchain& toolchain, Report& report) {
  const std::string folder = toolchain.folder(), log_path = folder + ".log";
  std::filesystem::create_directories(std::filesystem::path(folder).parent_path());
  // The log is also the lock, so two installations of one toolchain take turns.
  const Handle<FILE, close_file> log(std::fopen(log_path.c_str(), "ae"));
  if (!log || flock(fileno(log.get()), LOCK_EX) != 0)
    throw errno_error(ErrorKind::open_write, "cannot write " + log_path);
  if (toolchain.is_installed()) {
    report.line(fmt::format("{} is installed already, in {}.", toolchain.name, folder));
    return;
  }
  report.note(fmt::format("{} comes under {}", toolchain.package(), toolchain.terms));
  const std::string conda = find_conda();
  std::filesystem::resize_file(log_path, 0);
  std::filesystem::remove_all(folder);
  report.note(fmt::format("{} 1/3: Python, from conda-forge", toolchain.name));
  run_installer(conda_command(conda, toolchain), log.get(), log_path);
  check_conda_hashes(toolchain);
  report.note(
      fmt::format("{} 2/3: {} packages, through pip", toolchain.name, toolchain.pip_wanted.size()));
  run_installer(pip_command(toolchain), log.get(), log_path);
  report.note(fmt::format("{} 3/3: a first start", toolchain.name));
  const std::string version =
      Driver(toolchain, log_path, toolchain.own_python()).call("version").json.at("version");
  write_file(toolchain.receipt_path(), toolchain.receipt());
  report.line(fmt::format("Installed {} in {}.", version, folder));
}

Json describe_toolchain(const Toolchain& toolchain) {
  std::vector<std::string> chips;
  for (const Target& target : all_vendors().targets) {
    if (target.toolchain == toolchain.name) chips.push_back(target.name);
  }
  const std::string own = toolchain.users_command();
  return {{"name", toolchain.name},         {"installed", toolchain.is_available()},
          {"package", toolchain.package()}, {"targets", chips},
          {"terms", toolchain.terms},       {"place", own.empty() ? toolchain.folder() : own}};
}

int list_toolchains(Report& report) {
  Rows rows{{"Name", "package", "targets", "installed"}};
  for (const Toolchain& toolchain : Toolchain::all()) {
    const Json& entry = report.json()["toolchains"].emplace_back(describe_toolchain(toolchain));
    const std::string place = entry["place"];
    rows.push_back({toolchain.name, toolchain.package(), join(entry["targets"]),
                    !toolchain.users_command().empty() ? "your own: " + place
                    : toolchain.is_installed()         ? place
                                                       : "no"});
  }
  report.table(rows);
  return 0;
}

int install_toolchains(const std::vector<std::string>& names, Report& report) {
  if (names.empty())
    throw Error("name the toolchains to install. `gst-npu toolchains list` shows them.");
  for (const std::string& name : names) Toolchain::find(name);
#ifndef __x86_64__
  throw Error("the vendors publish their toolchains only for x86-64");
#endif
  for (const std::string& name : names) {
    const Toolchain& toolchain = Toolchain::find(name);
    install_toolchain(toolchain, report);
    if (!toolchain.users_command().empty())
      report.warning(toolchain.variable() +
                     " is set, so that toolchain is used in place of this one");
    report.json()["toolchains"].push_back(describe_toolchain(toolchain));
  }
  return 0;
}

}  // namespace

void add_toolchains(Command top) {
  const Command command =
      top.subcommand("toolchains", "List and install the vendors' compilers and simulators");
  command.subcommand("list", "Show which are installed").action(list_toolchains);
  const auto names = std::make_shared<std::vector<std::string>>();
  command
      .subcommand("install", "Install them, each in an environment of its own in the user's cache")
      .option("NAME", *names, "As `gst-npu toolchains list` shows them")
      .action([names](Report& report) { return install_toolchains(*names, report); });
}

}  // namespace npu
