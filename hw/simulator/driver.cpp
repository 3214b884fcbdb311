// SPDX-License-Identifier: LGPL-2.1-or-later
#include "simulator/driver.h"

#include <glib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "npu/base/text.h"

namespace npu {
namespace {

/// Reads the modules from the first line of the input, and serves the last of them.
constexpr const char* bootstrap = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import json, types
for name, text in json.loads(sys.stdin.buffer.readline()):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(text, name + ".py", "exec"), module.__dict__)
sys.modules["driver"].serve(module)
)";

constexpr size_t largest_file = size_t{1} << 31;

Json module_named(const std::string& name) {
  const std::span<const BuiltInFile> files = driver_files();
  return Json::array({name, std::ranges::find(files, name, &BuiltInFile::name)->text});
}

}  // namespace

Driver::Driver(const Toolchain& toolchain, const std::string& log, std::vector<std::string> python)
    : toolchain_(toolchain) {
  std::vector<std::string> words = std::move(python);
  words.insert(words.end(), {"-c", bootstrap});
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  log_.reset(log.empty() ? fdopen(memfd_create("toolchain log", MFD_CLOEXEC), "a+")
                         : std::fopen(log.c_str(), "a+e"));
  if (!log_) throw errno_error(ErrorKind::open_write, "cannot write the log " + log);
  // Unlike a pipe, a socket can be written without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw errno_error(ErrorKind::library_init, "cannot make a socket");
  channel_.reset(fdopen(ends[0], "r"));
  GError* error = nullptr;
  g_spawn_async_with_fds(nullptr, arguments.data(), nullptr,
                         static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD),
                         nullptr, nullptr, &process_, ends[1], ends[1], fileno(log_.get()), &error);
  close(ends[1]);
  if (const Handle<GError, g_error_free> failure{error})
    throw Error(ErrorKind::library_init, "{}: {}", toolchain.variable(), failure->message);
  try {
    write(to_text(Json::array({module_named("driver"), module_named(toolchain.name)})) + '\n');
    // Python reads ahead, so nothing more is sent until it says that it is ready.
    receive();
  } catch (const Error&) {
    end_process();
    throw;
  }
}

Driver::~Driver() { end_process(); }

/// The driver ends its children and removes its folder when its input closes.
void Driver::end_process() const {
  cancel();
  waitpid(process_, nullptr, 0);
}

void Driver::cancel() const { shutdown(fileno(channel_.get()), SHUT_RDWR); }

void Driver::send_file(const std::string& name, std::string_view bytes) {
  call("write_file", {{"name", name}}, bytes);
}

Driver::Reply Driver::call(const std::string& function, Json arguments, std::string_view payload) {
  const Json header{
      {"function", function}, {"arguments", std::move(arguments)}, {"payload", payload.size()}};
  write(to_text(header) + '\n');
  write(payload);
  for (;;) {
    Reply reply = receive();
    if (reply.json.contains("failure"))
      throw Error(ErrorKind::library_run, "the {} toolchain has failed: {}", toolchain_.name,
                  reply.json["failure"].get<std::string>());
    if (reply.json.contains("error")) throw Error("{}", reply.json["error"].get<std::string>());
    if (!reply.json.contains("progress")) return reply;
    if (on_progress) on_progress(reply.json["progress"]);
  }
}

/// A failure is left for receive() to report, with the log.
void Driver::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(fileno(channel_.get()), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

Driver::Reply Driver::receive() {
  // A container's start-up script may print before Python starts. A reply begins with this mark.
  constexpr std::string_view mark = "gst-npu ";
  std::string line;
  while (!line.starts_with(mark)) {
    char* text = nullptr;
    size_t capacity = 0;
    const ssize_t length = getline(&text, &capacity, channel_.get());
    const Handle<char, std::free> owner(text);
    if (length <= 0) fail_as_ended();
    line.assign(text, length);
  }
  Reply reply{parse_json(line.substr(mark.size()), "the reply of " + toolchain_.name)};
  for (const auto& [name, size] : reply.json.at("files").items()) {
    std::string& bytes = reply.files[name];
    bytes.resize(std::min(size.get<size_t>(), largest_file));
    if (std::fread(bytes.data(), 1, bytes.size(), channel_.get()) != size) fail_as_ended();
  }
  reply.json.erase("files");
  return reply;
}

void Driver::fail_as_ended() const {
  std::string end(600, '\0');
  const int log = fileno(log_.get());
  const off_t start = std::max<off_t>(0, lseek(log, 0, SEEK_END) - std::ssize(end));
  end.resize(std::max<ssize_t>(0, pread(log, end.data(), end.size(), start)));
  throw Error(ErrorKind::library_run, "the {} toolchain has stopped. The end of its log:\n{}",
              toolchain_.name, trim(end));
}

}  // namespace npu
