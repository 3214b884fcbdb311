// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "npu/base/clock.h"

namespace npu {

/// A thread that talks to a server. A library's call may block for long, so the thread is left
/// behind if it does not end soon, and its work must own all that it uses.
class BackgroundThread {
 public:
  /// Waits for that long. Returns false, at once, if the work is to end.
  using Pause = std::function<bool(Clock::duration)>;

  BackgroundThread(const char* name, std::function<void(const Pause&)> work);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread();

 private:
  struct Flags {
    std::mutex lock;  // Guards the two flags.
    std::condition_variable changed;
    bool stopping = false, ended = false;
  };

  std::shared_ptr<Flags> flags_ = std::make_shared<Flags>();
  std::thread thread_;
};

}  // namespace npu
