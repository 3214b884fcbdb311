// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: streams FILE. Measures whole pipelines with the real face models, on every core, and
// writes the figures to FILE. It needs the assets folder, as GST_NPU_ASSETS.

#include <atomic>
#include <thread>

#include "check/harness.h"
#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/base/thread_pool.h"
#include "npu/preprocess/resizer.h"
#include "npu/runtime/backends.h"
#include "npu/runtime/future.h"
#include "npu/runtime/model_plan.h"
#include "support/footprint.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

const GstVideoInfo full_hd = video({1920, 1080});

double seconds_since(Clock::time_point start) { return milliseconds(Clock::now() - start) / 1000; }

/// The demo clip at 1080p, in memory, as a camera would deliver it.
std::vector<Buffer> load_clip(const std::string& assets) {
  const TestPipeline launch(
      "filesrc location=\"" + assets +
      "/data/demo/short_hamilton_clip.mp4\" ! decodebin ! videoconvert ! videoscale"
      " ! video/x-raw,format=NV12,width=1920,height=1080,colorimetry=bt601 ! fakesink name=sink");
  std::vector<Buffer> frames;
  launch.on_frames("sink", "sink",
                   [&](Buffer& frame) { frames.emplace_back(gst_buffer_copy_deep(frame.get())); });
  if (launch.play_to_end() != "EOS") throw Error("cannot decode the clip");
  return frames;
}

std::string faces(const std::string& detector, const char* between, const char* embedder = "") {
  return fmt::format(
      "npupyramid ! npuinfer name=detector model=retinaface {} ! npupostproc ! {} ! npuinfer "
      "name=embedder"
      " model=mobilefacenet {} ! npupostproc ! npumatch ! npupublish location=/dev/null",
      detector, between, embedder);
}

/// Returns frames per second. `live` paces the frames at 30 per second.
double play(Harness& harness, const std::vector<Buffer>& clip, bool live = false) {
  gst_harness_set_drop_buffers(harness.get(), TRUE);
  const Clock::time_point start = Clock::now();
  for (size_t i = 0; i < clip.size(); ++i) {
    if (live) std::this_thread::sleep_until(start + i * 1'000'000us / 30);
    harness.push(Buffer(gst_buffer_copy(clip[i].get())));
  }
  harness.finish();
  return static_cast<double>(clip.size()) / seconds_since(start);
}

/// With these properties a model runs as its file has it, as it does in runtime_alone().
constexpr const char* as_exported = "reshape=false precision=float32";

/// The frame rate of the same inferences without a pipeline, on `requests` threads. Their inputs
/// are filled from `picture` first, since a network runs faster on zeros.
double runtime_alone(const LayeredFrame& picture, int frames, int crops, int requests) {
  struct Loaded {
    std::unique_ptr<Network> network;
    std::vector<std::unique_ptr<Request>> requests;
  };
  std::vector<Loaded> models;
  for (const char* name : {"retinaface", "mobilefacenet"}) {
    const ModelPlan plan = plan_model({name});
    Card card = plan.card;
    LoadOptions options = plan.load_options();
    options.threads = usable_cores() / requests;
    Loaded& model = models.emplace_back(Loaded{open_backend(plan.backend).load(options), {}});
    for (int i = 0; i < requests; ++i) {
      model.requests.push_back(
          model.network->create_request(resolve_input(card.input, model.network->inputs(), 1)));
      TensorResizer(card.input, model.requests[i]->inputs())
          .cut(picture, place(card.input, {Box::of(picture.frame.size())}), 0);
      model.requests[i]->start(1);
    }
  }
  std::atomic<int> next{0};
  const Clock::time_point start = Clock::now();
  ThreadPool(requests).run([&](int member) {
    for (int job = next++; job < frames + crops; job = next++) {
      Request& request = *models[job < frames ? 0 : 1].requests[member];
      request.start(1);
      request.finish();
    }
  });
  return frames / seconds_since(start);
}

/// A shared machine's speed drifts, so the pipeline and the bare runtime take turns. The round with
/// the median ratio is reported.
Json every_frame(const std::vector<Buffer>& clip) {
  const auto picture = map_layered_frame(clip[clip.size() / 2].get(), full_hd);
  const auto frames = static_cast<int>(clip.size());
  std::vector<std::pair<double, double>> rounds;
  double one_request = 0;
  for (int round = 0; round < 3; ++round) {
    Harness harness(faces(as_exported, "npuresizer", as_exported), full_hd);
    const double ours = play(harness, clip);
    const auto crops = static_cast<int>(harness.count("embedder", "inferences"));
    const double alone = runtime_alone(*picture, frames, crops, usable_cores());
    if (round == 0) one_request = runtime_alone(*picture, frames / 4, crops / 4, 1);
    rounds.emplace_back(ours, std::max(alone, one_request));
  }
  std::ranges::sort(rounds, {}, [](const auto& round) { return round.first / round.second; });
  const auto [ours, alone] = rounds[1];
  return {{"fps", ours},
          {"runtime_alone_fps", alone},
          {"share", ours / alone},
          {"rounds", rounds},
          {"met", ours >= 0.95 * alone}};
}

Json tracked(const std::vector<Buffer>& clip) {
  const std::string line = faces(std::string(as_exported) + " interval=3 leaky=true",
                                 "nputracker ! npuresizer refresh-interval=15", as_exported) +
                           " ! npuoverlay";
  Json result;
  for (const bool live : {false, true}) {
    Harness harness(line, full_hd, live);
    result[live ? "live_fps" : "flat_out_fps"] = play(harness, clip, live);
    if (live) result["live_frames_late"] = harness.count("detector", "late");
  }
  result["met"] = result["flat_out_fps"] >= 30 && result["live_fps"] >= 29.5;
  return result;
}

/// A sink that drops late frames must allow for an inference of 50 ms.
Json live_sink() {
  const TestPipeline launch(
      "videotestsrc is-live=true num-buffers=45 ! video/x-raw,format=NV12,width=256,height=128 ! " +
      scripted("delay=50", "requests=3") + " ! fakevideosink name=sink");
  launch.play_to_end();
  const uint64_t rendered = launch.count("sink", "rendered");
  return {{"frames", 45}, {"rendered", rendered}, {"met", rendered == 45}};
}

/// Live 360p cameras join one detector, which is far too slow for all their frames.
Json many_cameras() {
  std::vector<std::unique_ptr<TestPipeline>> cameras;
  Json result;
  for (const size_t count : {1, 4, 8, 12, 16}) {
    while (cameras.size() < count) {
      cameras.push_back(std::make_unique<TestPipeline>(
          "videotestsrc is-live=true pattern=black ! "
          "video/x-raw,format=NV12,width=640,height=360,framerate=15/1 ! npupyramid"
          " ! npuinfer name=detector model=retinaface leaky=true " +
          std::string(as_exported) + " ! npupostproc ! fakesink"));
      cameras.back()->go(GST_STATE_PLAYING);
    }
    std::this_thread::sleep_for(2s);
    result["resident_mb"][std::to_string(count)] = std::round(resident_megabytes());
  }
  std::vector<uint64_t> shares(cameras.size());
  for (size_t i = 0; i < shares.size(); ++i) shares[i] -= cameras[i]->count("detector", "inferred");
  std::this_thread::sleep_for(12s);
  for (size_t i = 0; i < shares.size(); ++i) shares[i] += cameras[i]->count("detector", "inferred");

  // Each loaded copy of a model has its own request threads.
  int request_threads = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    request_threads += read_start(task.path() / "comm", 99) == "npu-request\n" ? 1 : 0;
  }
  const auto [least, most] = std::ranges::minmax(shares);
  result.update({{"least_share", least},
                 {"most_share", most},
                 {"request_threads", request_threads},
                 {"met", 10 * most <= 11 * least && request_threads <= 2}});
  return result;
}

}  // namespace
}  // namespace npu

int main(int count, char** arguments) try {
  const char* assets = std::getenv("GST_NPU_ASSETS");
  if (!assets) {
    std::cout << "Skipped: set GST_NPU_ASSETS to the folder with models/ and data/.\n";
    return 77;
  }
  const std::string models = fmt::format("{}:{}", assets, std::getenv("TINY_MODELS"));
  setenv("GST_NPU_MODEL_PATH", models.c_str(), 1);
  gst_init(nullptr, nullptr);
  npu::Json results{{"cores", npu::usable_cores()}};
  results["sixteen-cameras"] = npu::many_cameras();
  const std::vector<npu::Buffer> clip = npu::load_clip(assets);
  results["every-frame"] = npu::every_frame(clip);
  results["tracked"] = npu::tracked(clip);
  results["live-sink"] = npu::live_sink();
  std::cout << results.dump(2) << '\n';
  if (count > 1) npu::write_file(arguments[1], results.dump(2) + "\n");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
