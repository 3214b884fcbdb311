// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "npu/base/clock.h"

namespace npu {

/// A thread that talks to a server. A library call may block for a long time, so the destructor
/// detaches the thread if it does not end soon. `work` must therefore own everything it uses.
class BackgroundThread {
 public:
  /// Sleeps for the given time. Returns false at once when the thread is asked to stop.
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
