// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/job_queue.h"

#include <algorithm>
#include <tuple>

namespace npu {

void JobQueue::push(uint64_t stream, Options options, std::vector<Job> jobs) {
  {
    const std::scoped_lock held(lock_);
    Line& line = lines_[stream];
    line.options = options;
    waiting_ += jobs.size();
    std::ranges::move(jobs, std::back_inserter(line.jobs));
  }
  changed_.notify_one();
}

void JobQueue::flush_batch(uint64_t stream) {
  const std::scoped_lock held(lock_);
  Line& line = lines_[stream];
  line.flushed = line.jobs.size();
  if (line.flushed > 0) changed_.notify_one();
}

void JobQueue::forget(uint64_t stream) {
  std::unique_lock held(lock_);
  const auto line = lines_.extract(stream);
  if (line) waiting_ -= line.mapped().jobs.size();
  // Releasing a job's frame runs other people's code, so that happens without the lock.
  held.unlock();
}

bool JobQueue::has_room() const {
  const std::scoped_lock held(lock_);
  return waiting_ < (workers_ - busy_) * batch_;
}

Clock::time_point JobQueue::release_time() const {
  Clock::time_point earliest = Clock::time_point::max();
  for (const auto& [stream, line] : lines_) {
    if (line.jobs.empty()) continue;
    if (line.flushed > 0) return {};
    earliest = std::min(earliest, line.jobs.front().submitted + line.options.batch_timeout);
  }
  return earliest;
}

JobQueue::Line& JobQueue::next_line() {
  const auto claim = [](const auto& entry) {
    const Line& line = entry.second;
    return std::tuple(!line.jobs.empty(), line.options.priority, ~line.last_turn);
  };
  return std::ranges::max_element(lines_, {}, claim)->second;
}

std::vector<Job> JobQueue::take() {
  std::unique_lock held(lock_);
  while (!closed_ && waiting_ < batch_) {
    if (waiting_ == 0) {
      changed_.wait(held);
    } else if (const Clock::time_point due = release_time(); due > Clock::now()) {
      changed_.wait_until(held, due);
    } else {
      break;
    }
  }
  std::vector<Job> batch;
  if (closed_) return batch;
  for (; waiting_ > 0 && batch.size() < batch_; --waiting_) {
    Line& line = next_line();
    batch.push_back(std::move(line.jobs.front()));
    line.jobs.pop_front();
    line.flushed -= std::min<size_t>(line.flushed, 1);
    line.last_turn = ++turn_;
  }
  ++busy_;
  if (waiting_ > 0) changed_.notify_one();
  return batch;
}

void JobQueue::done() {
  const std::scoped_lock held(lock_);
  --busy_;
}

void JobQueue::close() {
  const std::scoped_lock held(lock_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace npu
