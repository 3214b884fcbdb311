// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <glib.h>

#include <functional>
#include <future>
#include <memory>

namespace npu {

/// The thread for any of the service's work that would hold up the main loop. Its jobs run in turn,
/// and must own all that they use, because the destructor does not wait for a job that is stuck.
class JobThread {
 public:
  JobThread() = default;
  JobThread(const JobThread&) = delete;
  JobThread& operator=(const JobThread&) = delete;
  ~JobThread() { g_thread_pool_free(pool_, true, false); }

  /// The main loop then calls `done` with the future of what `work` returned or threw. What `done`
  /// holds stays alive until then.
  template <class Work, class Done>
  void run(Work work, Done done) {
    auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto* job = new Job{[task] { (*task)(); },
                        [task, then = std::move(done)] { then(task->get_future()); }};
    g_thread_pool_push(pool_, job, nullptr);
  }
  unsigned waiting() const { return g_thread_pool_unprocessed(pool_); }

 private:
  struct Job {
    std::function<void()> work, done;
  };

  static void work_on(void* job, void* /*data*/) {
    static_cast<Job*>(job)->work();
    const GSourceFunc finish = [](void* finished) -> gboolean {
      std::unique_ptr<Job>(static_cast<Job*>(finished))->done();
      return G_SOURCE_REMOVE;
    };
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, nullptr);
  }

  GThreadPool* const pool_ = g_thread_pool_new(work_on, nullptr, 1, true, nullptr);
};

}  // namespace npu
