// SPDX-License-Identifier: LGPL-2.1-or-later
#include <atomic>

#include "npu/base/thread_pool.h"
#include "npu/runtime/core_budget.h"
#include "npu/runtime/stream.h"
#include "npu/tensor/reader.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// Jobs that carry their stream's number as their index.
void push(JobQueue& queue, size_t stream, size_t count, JobOptions options = {}) {
  queue.push(std::vector<Job>(count, {nullptr, stream, nullptr, Clock::now(), stream, options}));
}

std::string served(JobQueue& queue, int batches) {
  std::string order;
  for (; batches > 0; --batches) {
    for (const Job& job : queue.take(false)) order += std::to_string(job.index);
    order += ' ';
    queue.done();
  }
  return order;
}

TEST(JobQueue, StreamsTakeTurnsHoweverManyJobsEachHas) {
  JobQueue queue(1, 1);
  push(queue, 1, 100);
  push(queue, 2, 2);
  push(queue, 3, 1);
  EXPECT_EQ(served(queue, 7), "1 2 3 1 2 1 1 ");
}

TEST(JobQueue, AHigherPriorityGoesFirstAndBatchesMixStreams) {
  JobQueue queue(1, 3);
  push(queue, 1, 2);
  push(queue, 2, 2, {.priority = 5});
  push(queue, 3, 3);
  queue.remove_stream(3);
  push(queue, 4, 1, {.batch_timeout = 1h});
  queue.flush_batch(4);
  EXPECT_EQ(served(queue, 2), "221 41 ");
}

TEST(JobQueue, AJobThatRunsAloneJoinsNoBatch) {
  JobQueue queue(1, 3);
  push(queue, 1, 1);
  queue.push_front({{.index = 2, .stream = 2, .runs_alone = true}});
  push(queue, 3, 2);
  EXPECT_EQ(served(queue, 3), "1 2 33 ");
}

TEST(CoreReservation, LetsAtMostOneMoreRunThanThereAreCores) {
  std::atomic<int> running{0};
  std::atomic<bool> exceeded{false};
  ThreadPool(usable_cores() + 3).run([&](int) {
    for (int round = 0; round < 50; ++round) {
      const CoreReservation claim(1);
      if (++running > usable_cores() + 1) exceeded = true;
      std::this_thread::sleep_for(100us);
      --running;
    }
  });
  EXPECT_FALSE(exceeded);
}

EngineOptions replayed(const TempFolder& folder) {
  folder.write("net.bin", "replayed");
  return {.model = folder.write("net.yaml", "file: net.bin"),
          .backend = "replay",
          .device = "embedder",
          .requests = 3};
}

TEST(Engine, IsSharedByThoseWhoNameTheSameModelAndDevice) {
  const TempFolder folder;
  EngineOptions options = replayed(folder);
  const Stream first(options);
  options.model = folder / "net.bin";
  EXPECT_EQ(&Stream(options).engine(), &first.engine());
  options.device = "detector";
  EXPECT_NE(&Stream(options).engine(), &first.engine());
}

// Mostly for ThreadSanitizer.
TEST(Engine, GivesEachStreamItsOwnResultsWhileOthersComeCancelAndGo) {
  const TempFolder folder;
  const EngineOptions options = replayed(folder);
  const Size input = Stream(options).engine().model()->card.input.size;
  ThreadPool(6).run([&](int member) {
    const auto picture = std::make_shared<Picture>(Size{64, 64});
    picture->paint([&](double, double, int channel) { return channel == 0 ? 30 * member : 128; });
    const auto layered = std::make_shared<LayeredFrame>(LayeredFrame{picture->image, {}, picture});
    const std::vector<Inference> runs(3, {{{0, 0, 64, 64}}, place_whole({64, 64}, input)});
    for (int life = 0; life < 10; ++life) {
      Stream stream(options);
      for (int frame = 0; frame < 5; ++frame) {
        stream.submit(layered, runs, {member % 2})->cancel();
        const auto future = stream.submit(layered, runs, {member % 2, 1ms});
        if (!stream.has_room()) stream.flush_batch();
        stream.wait(*future);
        for (const Inference& run : future->take())
          EXPECT_EQ(TensorReader(run.outputs.at(0))(0, 0, 5), 30 * member);
      }
      stream.submit(layered, runs, {});
    }
  });
}

}  // namespace
}  // namespace npu
