// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace npu {

class Report;

/// A command or sub-command. This class keeps CLI11, which is slow to compile, in one file.
class Command {
 public:
  /// Returns the exit status.
  using Action = std::function<int(Report&)>;

  /// Parses the arguments with the commands that `describe` adds, and runs the one they name.
  static int run(int count, char** arguments, const std::function<void(Command)>& describe);

  Command subcommand(const std::string& name, const std::string& help) const;
  /// A name without dashes is a positional argument, which is required unless it is a list. `value`
  /// holds the default, and must live as long as the action.
  template <class Value>
  const Command& option(const std::string& name, Value& value, const std::string& help) const;
  /// An option that takes no value.
  const Command& flag(const std::string& name, bool& value, const std::string& help) const;
  /// Sets what the command does, and adds the --json option.
  void action(Action work) const;

 private:
  struct Outcome;

  Command(CLI::App* app, Outcome* outcome) : app_(app), outcome_(outcome) {}

  CLI::App* app_;
  Outcome* outcome_;
};

using AddCommand = void(Command parent);
AddCommand add_models, add_decoders, add_gallery, add_doctor, add_info, add_check, add_import,
    add_export, add_toolchains, add_compile, add_quantize, add_verify, add_perf, add_eval,
    add_eval_lfw, add_eval_identify, add_eval_mot, add_eval_video, add_profile, add_report,
    add_serve, add_redact;

}  // namespace npu
