// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: growth FILE. Runs each kind of work at its usual size and at ten times that size, in
// separate processes. Writes to FILE how CPU time and peak memory grew.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <random>

#include "check/harness.h"
#include "gst/npu/npu.h"
#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/gallery/watcher.h"
#include "npu/track/tracker.h"

namespace npu {
namespace {

const std::string after_detection = "nputracker cuts=false ! npuresizer ! " + embed +
                                    " ! npumatch ! npupublish location=/dev/null ! npuoverlay";

void cameras_of(int cameras, int frames) {
  std::vector<std::unique_ptr<TestPipeline>> all;
  for (int i = 0; i < cameras; ++i) {
    all.push_back(std::make_unique<TestPipeline>(fmt::format(
        "videotestsrc num-buffers={} pattern=ball foreground-color=0xffff0000 "
        "! video/x-raw,format=NV12,width=320,height=240 ! npupyramid ! {} ! {} ! fakesink",
        frames, detect, after_detection)));
  }
  for (const auto& camera : all) camera->go(GST_STATE_PAUSED);
  for (const auto& camera : all) gst_element_set_state(camera->get(), GST_STATE_PLAYING);
  for (const auto& camera : all) {
    if (const std::string end = camera->play_to_end(); end != "EOS") throw Error("{}", end);
  }
}

/// The faces stand in rows on a 1080p frame, and all drift to the right.
void crowd_of(int faces) {
  const GstVideoInfo info = video({1920, 1080});
  const Buffer picture = frame_of(info, {{{0, 0, 1920, 1080}, red}});
  Harness harness(after_detection, info);
  for (int frame = 0; frame < 20; ++frame) {
    Results results{.frame = size_of(info)};
    for (int i = 0; i < faces; ++i)
      results.add(
          {.label = "face", .box = Box::of(Rect{i % 60 * 30 + frame, i / 60 * 30, 24, 24})});
    Buffer buffer(gst_buffer_copy_deep(picture.get()));
    write_results(buffer.get(), std::move(results));
    const std::vector<Object> objects = results_on(harness.run(std::move(buffer))).objects;
    if (objects.back().track() != faces || objects.back().embeddings.empty())
      throw Error("the last face was lost");
  }
}

/// Adds objects to a frame one by one, as an application does, for twenty frames.
void added_objects(int objects) {
  const GstVideoInfo info = video({64, 64});
  const Caps caps(gst_video_info_to_caps(&info));
  for (int frame = 0; frame < 20; ++frame) {
    const Buffer buffer = frame_of(info);
    for (int i = 0; i < objects; ++i)
      gst_npu_buffer_add_object(buffer.get(), caps.get(), "face", 1, 0, 0, 8, 8, nullptr, 0);
  }
}

/// Milliseconds per frame to track a thousand overlapping boxes. Each box moves randomly by up to
/// `jitter` pixels.
double overlapping_tracks_ms(float jitter) {
  constexpr int frames = 20;
  std::mt19937 random(1);
  std::vector<Box> boxes(1000);
  const auto within = [&](float reach) {
    return std::uniform_real_distribution(-reach, reach)(random);
  };
  for (Box& box : boxes)
    box = {300 + within(30), 300 + within(30), 200 + within(10), 200 + within(10)};
  Tracker tracker;
  const Clock::duration start = cpu_time();
  for (int frame = 0; frame < frames; ++frame) {
    Results results{.frame = {1920, 1080}};
    for (const Box& box : boxes)
      results.add({.label = "face",
                   .box = {box.x + within(jitter), box.y + within(jitter), box.width, box.height}});
    tracker.update(results, TrackRules());
  }
  return milliseconds(cpu_time() - start) / frames;
}

Json overlapping_tracks() {
  const double steady = overlapping_tracks_ms(0.1F), trembling = overlapping_tracks_ms(3);
  return {
      {"steady", steady}, {"trembling", trembling}, {"met", std::max(steady, trembling) < 22.6}};
}

/// Enrols that many people, reads them back as npumatch does, and looks up 200 of them.
void gallery_of(int people) {
  const TempFolder folder;
  std::mt19937 random(1);
  std::normal_distribution<float> value(0, 1 / std::sqrt(128.F));
  std::vector<Face> faces;
  for (int i = 0; i < people; ++i) {
    faces.push_back({std::to_string(i), "", std::vector<float>(128)});
    std::ranges::generate(faces.back().embedding, [&] { return value(random); });
  }
  Gallery::open(folder / "people.db", Gallery::Access::create)->add({"model", "0"}, faces);
  const GalleryWatcher watcher(folder / "people.db", "");
  watcher.wait_until_ready();
  const auto gallery_index = watcher.view().gallery_index;
  for (int i = 0; i < 200; ++i) {
    const Face& face = faces[random() % people];
    if (gallery_index->nearest(face.embedding, 1).at(0).face->name != face.name)
      throw Error("{} was not found", face.name);
  }
}

struct Cost {
  double seconds, megabytes;
};

/// The median of three runs. Each run first does work of size 1, to load libraries and models.
Cost cost_of(const std::function<void(int)>& work, int size) {
  auto* runs = static_cast<Cost*>(
      mmap(nullptr, 3 * sizeof(Cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (Cost& run : std::span(runs, 3)) {
    if (fork() == 0) {
      gst_init(nullptr, nullptr);
      work(1);
      const Clock::duration start = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
      work(size);
      rusage usage{};
      getrusage(RUSAGE_SELF, &usage);
      run = {milliseconds(cpu_time(CLOCK_PROCESS_CPUTIME_ID) - start) / 1000,
             static_cast<double>(usage.ru_maxrss) * 1024 / 1e6};
      _exit(0);
    }
    int status = 1;
    wait(&status);
    if (status != 0) throw Error("a run of size {} failed", size);
  }
  std::ranges::sort(runs, runs + 3, {}, &Cost::seconds);
  return runs[1];
}

Json growth(const std::function<void(int)>& work, int usual) {
  const Cost few = cost_of(work, usual), many = cost_of(work, 10 * usual);
  return {{"sizes", {usual, 10 * usual}},
          {"seconds", {few.seconds, many.seconds}},
          {"peak_mb", {few.megabytes, many.megabytes}},
          {"met", many.seconds <= 11 * few.seconds && many.megabytes <= 10 * few.megabytes}};
}

}  // namespace
}  // namespace npu

int main(int count, char** arguments) try {
  using namespace npu;
  setenv("GST_NPU_MODEL_PATH", std::getenv("TINY_MODELS"), 1);
  const Json result{{"frames", growth([](int frames) { cameras_of(1, frames); }, 500)},
                    {"faces", growth(crowd_of, 20)},
                    {"crowds", growth(crowd_of, 200)},
                    {"cameras", growth([](int cameras) { cameras_of(cameras, 100); }, 4)},
                    {"gallery", growth(gallery_of, 10'000)},
                    {"added-objects", growth(added_objects, 1000)},
                    {"overlapping-tracks-ms", overlapping_tracks()}};
  for (const auto& [name, figures] : result.items()) std::cout << name << ' ' << figures << '\n';
  if (count > 1) write_file(arguments[1], result.dump(2) + "\n");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
