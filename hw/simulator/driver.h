// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdio>
#include <functional>
#include <map>

#include "npu/base/file.h"
#include "npu/base/handle.h"
#include "npu/base/json.h"
#include "simulator/toolchain.h"

namespace npu {

/// A Python process that calls one vendor's toolchain for us. Its code, the files and the tensors
/// all travel over its standard input and output, so it can run in a container with no shared
/// folder. driver.py is the other end.
class Driver {
 public:
  struct Reply {
    Json json;
    std::map<std::string, std::string> files;  ///< Their bytes, by name.
  };

  /// What the toolchain prints goes to the file `log`, or to an unnamed file if that is empty.
  explicit Driver(const Toolchain& toolchain, const std::string& log = "")
      : Driver(toolchain, log, toolchain.python()) {}
  Driver(const Toolchain& toolchain, const std::string& log, std::vector<std::string> python);
  Driver(const Driver&) = delete;
  ~Driver();

  /// Writes a file in the driver's private working folder.
  void send_file(const std::string& name, std::string_view bytes);
  /// Calls a function of the vendor's driver. Throws the driver's own message if that fails. The
  /// kind is ErrorKind::library_run if the fault lies with the toolchain, and not with the model.
  Reply call(const std::string& function, Json arguments = Json::object(),
             std::string_view payload = {});
  /// Ends the process, and with it a call in progress. Any thread may call this.
  void cancel() const;

  /// Called with the name of each step of a long call.
  std::function<void(const std::string&)> on_progress;

 private:
  void end_process() const;
  void write(std::string_view bytes);
  Reply receive();
  [[noreturn]] void fail_as_ended() const;

  const Toolchain& toolchain_;
  Handle<FILE, close_file> log_, channel_;
  int process_ = 0;
};

}  // namespace npu
