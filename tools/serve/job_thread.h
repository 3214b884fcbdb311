// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <glib.h>

#include <functional>
#include <future>
#include <memory>

namespace npu {

/// A thread for work that would hold up the main loop. Its jobs run in turn, and must own all that
/// they use, because the destructor does not wait for a job that is stuck.
class JobThread {
 public:
  JobThread();
  JobThread(const JobThread&) = delete;
  JobThread& operator=(const JobThread&) = delete;
  ~JobThread();

  /// The main loop then calls `done` with the future of what `work` returned or threw.
  template <class Work, class Done>
  void run(Work work, Done done) {
    auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    add({[task] { (*task)(); }, [task, then = std::move(done)] { then(task->get_future()); }});
  }
  unsigned waiting() const { return g_thread_pool_unprocessed(pool_); }

 private:
  struct Job {
    std::function<void()> work, done;
  };

  void add(Job job);

  GThreadPool* pool_;
};

}  // namespace npu
