// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/engine.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <map>

#include "npu/base/file.h"
#include "npu/base/thread_pool.h"
#include "npu/model/search.h"
#include "npu/runtime/backends.h"
#include "npu/runtime/core_budget.h"
#include "npu/runtime/worker.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// A model that leaves its size open seldom takes every size, and no runtime says so.
std::string size_tried(const TensorInfo& input, Size size) {
  const bool open =
      std::any_of(input.shape.begin() + 1, input.shape.end(), [](int64_t n) { return n < 0; });
  return "at " + to_string(size) +
         (open ? " (input.width and input.height; many models need multiples of 32)" : "");
}

/// Fills in what the user left open. Two requests keep a device busy while the next input is cut.
/// On a CPU, small networks gain more from a second request than from a second thread, and little
/// from a fifth thread.
EngineOptions with_defaults(EngineOptions options, const Runtime& runtime) {
  const int cores = usable_cores();
  const bool on_cpu = runtime.uses_cpu(options.device);
  if (options.requests == 0) {
    const bool room_for_two = !on_cpu || cores >= 2 * std::max(1, options.threads);
    options.requests = runtime.shares_weights() && room_for_two ? 2 : 1;
  }
  if (options.threads == 0 && on_cpu && runtime.shares_weights()) {
    options.threads = std::clamp(cores / options.requests, 1, 4);
  }
  return options;
}

Error hung(Clock::duration timeout) {
  return Error(
      "a run has not finished after {} ms. Raise the timeout property if the model is that slow; "
      "otherwise the runtime has hung.",
      timeout / 1ms);
}

/// Loading and unloading leave holes in the heap where the file and the weights were.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

/// Differs whenever loading again could give another model.
std::string sharing_key(const Card& card, const LoadOptions& files, const std::string& device) {
  return join({card.name, card.text, card.backend, device, join(card.decoder.labels),
               file_stamp(files.file), files.weights.empty() ? "" : file_stamp(files.weights)},
              "\n");
}

}  // namespace

struct Engine::Floor {
  struct Bench {
    Worker worker;
    std::atomic<Clock::time_point> running_since{Clock::time_point::max()};

    explicit Bench(Worker made) : worker(std::move(made)) {}
  };

  std::unique_ptr<Network> network;
  std::deque<Bench> benches;
  JobQueue queue;
  int cores;  ///< That one run takes.

  std::mutex lock;  // Guards `serving`.
  std::condition_variable left;
  int serving;

  Floor(std::unique_ptr<Network> loaded, int requests, int batch, int cores_per_run)
      : network(std::move(loaded)),
        queue(requests, batch),
        cores(cores_per_run),
        serving(requests) {}

  void serve(Bench& bench) {
    pthread_setname_np(pthread_self(), "npu-request");

    for (std::vector<Job> jobs = queue.take(); !jobs.empty(); jobs = queue.take()) {
      std::erase_if(jobs, [](const Job& job) { return job.future->cancelled(); });
      std::string failure;
      if (!jobs.empty()) {
        const CoreReservation claim(cores);
        bench.running_since = Clock::now();
        failure = bench.worker.run(jobs);
        bench.running_since = Clock::time_point::max();
      }
      queue.done();
      for (const Job& job : jobs) job.future->finish(failure);
      jobs.clear();
    }
    const std::scoped_lock held(lock);
    --serving;
    left.notify_all();
  }
};

std::shared_ptr<Engine> Engine::open(const EngineOptions& options) {
  Card card = card_to_run(options.model, options.backend);
  const LoadOptions files = load_options(card);
  if (const ModelFile& labels = card.decoder.labels_file; !labels.name.empty()) {
    card.decoder.labels = with_context(
        card.origin, [&] { return read_labels(locate(labels, card.folder, card.name)); });
  }

  // Each model has a lock of its own, so that a slow load holds up only those who want that model.
  struct Slot {
    std::mutex loading;
    std::weak_ptr<Engine> engine;
  };
  static std::mutex lock;
  static std::map<std::string, std::shared_ptr<Slot>> slots;
  const std::string key = sharing_key(card, files, options.device);
  std::unique_lock held(lock);
  std::erase_if(slots, [](const auto& entry) {
    const std::unique_lock idle(entry.second->loading, std::try_to_lock);
    return idle && entry.second.use_count() == 1 && entry.second->engine.expired();
  });
  const std::shared_ptr<Slot> slot = slots.try_emplace(key, std::make_shared<Slot>()).first->second;
  held.unlock();

  const std::scoped_lock loading(slot->loading);
  std::shared_ptr<Engine> engine = slot->engine.lock();
  if (!engine) slot->engine = engine = std::make_shared<Engine>(std::move(card), files, options);
  return engine;
}

Engine::Engine(Card card, LoadOptions files, const EngineOptions& options) {
  Runtime& runtime = open_backend(card.backend);
  const EngineOptions chosen = with_defaults(options, runtime);
  threads_per_request_ = chosen.threads;
  batch_asked_ = options.batch;
  const int cores = chosen.threads > 0 ? chosen.threads : usable_cores();

  const std::string subject =
      fmt::format("{} cannot use {} ({} bytes)", card.backend, files.file, file_size(files.file));
  files.device = options.device;
  files.threads = chosen.threads;
  files.requests = chosen.requests;
  with_context(subject, [&] {
    auto network = runtime.load(files);
    const std::vector<TensorInfo> inputs = network->inputs();
    const std::vector<Shape> shapes = resolve_input(card.input, *network, options.batch);
    if (card.decoder.labels.empty())
      card.decoder.labels = parse_label_map(network->metadata("names"));
    batch_ = static_cast<int>(shapes[0][0]);
    floor_ = std::make_shared<Floor>(std::move(network), chosen.requests, batch_,
                                     runtime.uses_cpu(options.device) ? cores : 0);
    for (int i = 0; i < chosen.requests; ++i) {
      floor_->benches.emplace_back(
          Worker(floor_->network->create_request(shapes), card.input, inputs[0].shape[0] > 0));
    }
    release_free_memory();
    warm_time_ = warm_up(options.timeout, size_tried(inputs[0], card.input.size));
  });

  const bool apart = !files.weights.empty();
  std::string fingerprint = (apart ? card.weights : card.file).sha256;
  if (fingerprint.empty()) fingerprint = sha256_of_file(apart ? files.weights : files.file);
  if (!card.network.empty()) fingerprint += ":" + card.network;
  model_ =
      std::make_shared<Model>(Model{std::move(card), std::move(fingerprint),
                                    floor_->network->needs(), options.device, chosen.requests});
  for (Floor::Bench& bench : floor_->benches) {
    threads_.emplace_back(&Floor::serve, floor_, std::ref(bench));
  }
}

Clock::duration Engine::warm_up(Clock::duration timeout, const std::string& subject) {
  // On a thread that can be left behind. The first run also allocates and tunes, so only the second
  // tells the latency.
  std::packaged_task<Clock::duration()> runs([floor = floor_] {
    floor->benches.front().worker.warm_up();
    return floor->benches.back().worker.warm_up();
  });
  std::future<Clock::duration> result = runs.get_future();
  std::thread thread(std::move(runs));
  if (timeout > 0s && result.wait_for(2 * timeout) == std::future_status::timeout) {
    thread.detach();
    throw hung(timeout);
  }
  thread.join();
  return with_context(subject, [&] { return result.get(); });
}

Engine::~Engine() {
  floor_->queue.close();
  for (Floor::Bench& bench : floor_->benches) bench.worker.cancel();
  std::unique_lock held(floor_->lock);
  const bool all_left = floor_->left.wait_for(held, 2s, [&] { return floor_->serving == 0; });
  held.unlock();
  for (std::thread& thread : threads_) all_left ? thread.join() : thread.detach();
  floor_.reset();
  release_free_memory();
}

bool Engine::honours(const EngineOptions& options) const {
  return (options.threads == 0 || options.threads == threads()) &&
         (options.requests == 0 || options.requests == requests()) &&
         (options.batch == 1 || options.batch == batch_asked_);
}

Clock::duration Engine::longest_run() const {
  const Clock::time_point now = Clock::now();
  Clock::time_point oldest = now;
  for (const Floor::Bench& bench : floor_->benches) {
    oldest = std::min(oldest, bench.running_since.load());
  }
  return now - oldest;
}

JobQueue& Engine::queue() { return floor_->queue; }

Stream::Stream(const EngineOptions& options)
    : engine_(Engine::open(options)), timeout_(options.timeout) {
  static std::atomic<uint64_t> streams{0};
  id_ = ++streams;
}

Stream::~Stream() { forget(); }

std::shared_ptr<InferenceFuture> Stream::submit(const std::shared_ptr<const LayeredFrame>& layered,
                                                const std::vector<Region>& regions,
                                                JobQueue::Options options, bool keep_inputs) {
  std::vector<Inference> runs;
  runs.reserve(regions.size());
  for (const Region& region : regions) {
    runs.push_back({region, place(engine_->model()->card.input, region), {}, {}});
  }
  auto future = std::make_shared<InferenceFuture>(std::move(runs), keep_inputs);
  std::vector<Job> jobs;
  jobs.reserve(regions.size());
  for (size_t i = 0; i < regions.size(); ++i) {
    jobs.push_back({future, i, layered, Clock::now(), options.priority});
  }
  engine_->queue().push(id_, options, std::move(jobs));
  return future;
}

void Stream::wait(InferenceFuture& future) const {
  while (!future.wait_for(100ms)) {
    if (timeout_ > 0s && engine_->longest_run() > timeout_) throw hung(timeout_);
  }
}

}  // namespace npu
