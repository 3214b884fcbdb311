// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/job_thread.h"

namespace npu {

JobThread::JobThread() {
  const GFunc work = [](void* job, void*) {
    static_cast<Job*>(job)->work();
    const GSourceFunc finish = [](void* finished) -> gboolean {
      std::unique_ptr<Job>(static_cast<Job*>(finished))->done();
      return G_SOURCE_REMOVE;
    };
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, nullptr);
  };
  pool_ = g_thread_pool_new(work, nullptr, 1, true, nullptr);
}

JobThread::~JobThread() { g_thread_pool_free(pool_, true, false); }

void JobThread::add(Job job) { g_thread_pool_push(pool_, new Job(std::move(job)), nullptr); }

}  // namespace npu
