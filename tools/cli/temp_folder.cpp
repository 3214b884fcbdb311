// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cli/temp_folder.h"

#include <glib.h>
#include <unistd.h>

#include "npu/base/error.h"
#include "npu/base/file.h"

namespace npu {

TempFolder::TempFolder(const std::string& parent) {
  std::string name =
      std::filesystem::absolute(parent.empty() ? g_get_tmp_dir() : parent) / ".gst-npu-XXXXXX";
  if (!g_mkdtemp(name.data())) throw Error("cannot make a folder like {}: {}", name, errno_text());
  folder_ = name;
  // A shell removes the folder when our end of its pipe closes. Unlike a signal handler, this works
  // however the process ends.
  std::array<const char*, 5> words{
      "/bin/sh", "-c", R"(trap '' INT TERM HUP; read -r _; rm -rf -- "$0")", name.c_str()};
  g_spawn_async_with_pipes(
      nullptr, const_cast<char**>(words.data()), nullptr,
      static_cast<GSpawnFlags>(G_SPAWN_CLOEXEC_PIPES | G_SPAWN_STDOUT_TO_DEV_NULL |
                               G_SPAWN_STDERR_TO_DEV_NULL),
      nullptr, nullptr, nullptr, &cleanup_pipe_, nullptr, nullptr, nullptr);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  if (cleanup_pipe_ >= 0) close(cleanup_pipe_);
}

}  // namespace npu
