// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/publish/file_sink.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <utility>

#include "npu/base/error.h"
#include "npu/base/file.h"

namespace npu {
namespace {

/// As write(2), but a closed pipe gives EPIPE and does not kill the application.
ssize_t write_without_sigpipe(int descriptor, std::string_view bytes) {
  sigset_t pipe_only, before;
  sigemptyset(&pipe_only);
  sigaddset(&pipe_only, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_only, &before);
  const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
  const int cause = errno;
  const timespec no_wait{};
  if (written != std::ssize(bytes)) sigtimedwait(&pipe_only, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return written;
}

/// Removes a partly written line if it is still at the end of the file, so that another writer's
/// line is not joined to it. Returns whether it was removed.
bool remove_partial_line(int descriptor, size_t bytes) {
  struct stat status{};
  return bytes > 0 && fstat(descriptor, &status) == 0 &&
         lseek(descriptor, 0, SEEK_CUR) == status.st_size &&
         ftruncate(descriptor, status.st_size - static_cast<off_t>(bytes)) == 0;
}

}  // namespace

FileSink::FileSink(std::string path, const Options& options)
    : path_(std::move(path)),
      append_(options.append),
      descriptor_(path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                               : ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                                        options.secret ? 0600 : 0666)) {
  if (descriptor_ < 0)
    throw errno_error(ErrorKind::open_write, fmt::format("cannot open {} for writing", path_));
}

FileSink::~FileSink() { close(descriptor_); }

void FileSink::claim() const {
  struct stat status{};
  if (path_ == "-" || fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return;
  // Every writer holds a shared lock, so only one that is alone gets the exclusive one.
  const bool alone = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  if (alone && !append_ && ftruncate(descriptor_, 0) != 0) {
    throw errno_error(ErrorKind::write, "cannot empty " + path_);
  }
  // A power cut can leave half a line. End it, so that the next line is intact.
  std::ifstream file(path_);
  if (alone && file.seekg(-1, std::ios::end) && file.get() != '\n') put("\n");
  flock(descriptor_, LOCK_SH);
}

void FileSink::put(std::string_view line) const {
  for (size_t done = 0; done < line.size();) {
    const ssize_t written = write_without_sigpipe(descriptor_, line.substr(done));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const Error error = errno_error(ErrorKind::write, "cannot write to " + path_);
      if (path_ != "-") remove_partial_line(descriptor_, done);
      throw error;
    }
    done += written;
  }
}

void FileSink::write(std::string_view line) {
  if (!std::exchange(claimed_, true)) claim();
  put(line);
  ++lines_;
}

}  // namespace npu
