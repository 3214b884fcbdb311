// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/core_budget.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

#include "npu/base/thread_pool.h"

namespace npu {
namespace {

struct Budget {
  const int total = usable_cores();
  std::mutex lock;  // Guards the rest.
  std::condition_variable changed;
  int claimed = 0;
  std::list<const CoreReservation*> waiting;
};

Budget& budget() {
  // Never destroyed, since a hung worker may outlive main().
  static auto& instance = *new Budget;
  return instance;
}

}  // namespace

CoreReservation::CoreReservation(int cores) : cores_(std::min(cores, budget().total)) {
  if (cores_ == 0) return;
  Budget& all = budget();
  std::unique_lock held(all.lock);
  all.waiting.push_back(this);
  all.changed.wait_for(held, std::chrono::seconds(1),
                       [&] { return all.waiting.front() == this && all.claimed <= all.total; });
  all.waiting.remove(this);
  all.claimed += cores_;
  all.changed.notify_all();
}

CoreReservation::~CoreReservation() {
  if (cores_ == 0) return;
  Budget& all = budget();
  const std::scoped_lock held(all.lock);
  all.claimed -= cores_;
  all.changed.notify_all();
}

}  // namespace npu
