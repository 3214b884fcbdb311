// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "npu/runtime/job_queue.h"
#include "npu/runtime/runtime.h"

namespace npu {

struct EngineOptions {
  std::string model;
  std::string backend;
  std::string device;
  int threads = 0;   ///< For each request; 0 chooses.
  int requests = 0;  ///< In flight at once; 0 chooses.
  int batch = 1;
  /// How long one run may take before the runtime counts as hung; 0 is for ever.
  Clock::duration timeout{};

  bool operator==(const EngineOptions&) const = default;
};

/// A loaded model, its queue, and a thread for each of its requests.
class Engine {
 public:
  /// Everyone in the process who names the same model, back end and device gets the same engine.
  /// The first of them sets its threads, requests and batch.
  static std::shared_ptr<Engine> open(const EngineOptions& options);

  Engine(Card card, LoadOptions files, const EngineOptions& options);
  /// Leaves a thread behind if its runtime does not come back within two seconds.
  ~Engine();

  const std::shared_ptr<const Model>& model() const { return model_; }
  int requests() const { return static_cast<int>(threads_.size()); }
  int threads() const { return threads_per_request_; }
  int batch() const { return batch_; }
  /// Whether the threads, requests and batch that `options` asks for, if any, are those in force.
  bool honours(const EngineOptions& options) const;
  /// How long a full batch took, once warm.
  Clock::duration warm_time() const { return warm_time_; }
  /// The age of the oldest run that has not come back.
  Clock::duration longest_run() const;
  JobQueue& queue();

 private:
  struct Floor;

  Clock::duration warm_up(Clock::duration timeout, const std::string& subject);

  std::shared_ptr<const Model> model_;
  int threads_per_request_ = 0;
  int batch_ = 1;
  int batch_asked_ = 1;
  Clock::duration warm_time_{};
  std::shared_ptr<Floor> floor_;  ///< All that the threads touch; they share its ownership.
  std::vector<std::thread> threads_;
};

/// One element's use of an engine. Safe to use from any thread.
class Stream {
 public:
  explicit Stream(const EngineOptions& options);
  ~Stream();

  const Engine& engine() const { return *engine_; }
  std::shared_ptr<InferenceFuture> submit(const std::shared_ptr<const LayeredFrame>& layered,
                                          const std::vector<Region>& regions,
                                          JobQueue::Options options, bool keep_inputs = false);
  /// Returns when the ticket is done or cancelled. Throws if the runtime has hung.
  void wait(InferenceFuture& future) const;
  bool has_room() const { return engine_->queue().has_room(); }
  void flush_batch() { engine_->queue().flush_batch(id_); }
  /// Drops the jobs that have not begun. Their tickets never finish, so cancel those.
  void forget() { engine_->queue().forget(id_); }

 private:
  std::shared_ptr<Engine> engine_;
  Clock::duration timeout_;
  uint64_t id_;
};

}  // namespace npu
