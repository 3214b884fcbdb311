// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/job_queue.h"

#include <algorithm>
#include <tuple>

namespace npu {
namespace {

bool can_share_batch(const Job& first, const Job& next) {
  return !first.runs_alone && !next.runs_alone &&
         first.inference.placement.input == next.inference.placement.input;
}

}  // namespace

void JobQueue::push(std::vector<Job> jobs) {
  if (jobs.empty()) return;
  {
    const std::scoped_lock held(lock_);
    waiting_ += jobs.size();
    std::ranges::move(jobs, std::back_inserter(streams_[jobs[0].stream].jobs));
  }
  changed_.notify_one();
}

void JobQueue::push_front(std::vector<Job> jobs) {
  const std::scoped_lock held(lock_);
  waiting_ += jobs.size();
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    StreamQueue& queue = streams_[job->stream];
    queue.jobs.push_front(std::move(*job));
    ++queue.flushed;
  }
  changed_.notify_all();
}

void JobQueue::flush_batch(uint64_t stream) {
  const std::scoped_lock held(lock_);
  StreamQueue& queue = streams_[stream];
  queue.flushed = queue.jobs.size();
  if (queue.flushed > 0) changed_.notify_one();
}

void JobQueue::remove_stream(uint64_t stream) {
  std::unique_lock held(lock_);
  const auto queue = streams_.extract(stream);
  if (queue) waiting_ -= queue.mapped().jobs.size();
  // Releasing a job's frame can call back into other code, so that happens without the lock.
  held.unlock();
}

bool JobQueue::has_room() const {
  const std::scoped_lock held(lock_);
  return waiting_ < (workers_ - busy_) * batch_;
}

Clock::time_point JobQueue::release_time() const {
  Clock::time_point earliest = Clock::time_point::max();
  for (const auto& [stream, queue] : streams_) {
    if (queue.jobs.empty()) continue;
    if (queue.flushed > 0) return {};
    earliest =
        std::min(earliest, queue.jobs.front().submitted + queue.jobs.back().options.batch_timeout);
  }
  return earliest;
}

JobQueue::StreamQueue& JobQueue::next_stream() {
  const auto precedence = [](const auto& entry) {
    const StreamQueue& queue = entry.second;
    return std::tuple(!queue.jobs.empty(),
                      queue.jobs.empty() ? 0 : queue.jobs.back().options.priority,
                      ~queue.last_turn);
  };
  return std::ranges::max_element(streams_, {}, precedence)->second;
}

std::vector<Job> JobQueue::take(const std::atomic<bool>& stop) {
  std::unique_lock held(lock_);
  while (!stop && waiting_ < batch_) {
    if (waiting_ == 0) {
      changed_.wait(held);
    } else if (const Clock::time_point due = release_time(); due > Clock::now()) {
      changed_.wait_until(held, due);
    } else {
      break;
    }
  }
  std::vector<Job> batch;
  if (stop) {
    changed_.notify_one();  // This thread may have been woken for a job that another must now take.
    return batch;
  }
  for (; waiting_ > 0 && batch.size() < batch_; --waiting_) {
    StreamQueue& queue = next_stream();
    if (!batch.empty() && !can_share_batch(batch[0], queue.jobs.front())) break;
    batch.push_back(std::move(queue.jobs.front()));
    queue.jobs.pop_front();
    queue.flushed -= std::min<size_t>(queue.flushed, 1);
    queue.last_turn = ++turn_;
  }
  ++busy_;
  if (waiting_ > 0) changed_.notify_one();
  return batch;
}

void JobQueue::done() {
  const std::scoped_lock held(lock_);
  --busy_;
}

void JobQueue::wake_all() {
  const std::scoped_lock held(lock_);
  changed_.notify_all();
}

}  // namespace npu
