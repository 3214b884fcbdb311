// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cli/report.h"
#include "eval/clip_reader.h"
#include "eval/video_scores.h"
#include "gst/npu/frame.h"
#include "npu/base/file.h"
#include "npu/detect/windows.h"

namespace npu {
namespace {

constexpr std::string_view grid_of_lines = R"(size: [4, 4]
lines:
  x25: [[1, 4], [1, 0]]
  x50: [[2, 4], [2, 0]]
  x75: [[3, 4], [3, 0]]
  y25: [[0, 1], [4, 1]]
  y50: [[0, 2], [4, 2]]
  y75: [[0, 3], [4, 3]]
zones:
  top-left: [[0, 0], [2, 0], [2, 2], [0, 2]]
  top-right: [[2, 0], [4, 0], [4, 2], [2, 2]]
  bottom-left: [[0, 2], [2, 2], [2, 4], [0, 4]]
  bottom-right: [[2, 2], [4, 2], [4, 4], [2, 4]]
)";

struct VideoOptions {
  std::string clip, stages = "npudetect", reference, select, zones;
  StageModel detector{"yolox-nano", "", ""};
  double seconds = 0;
  ConditionOptions condition;

  std::string reference_stages(Size frame) const {
    if (!reference.empty()) return reference;
    // A panorama gets npudetect's tiles. The whole alone would hide small objects.
    const Size grid = scan_grid(1.0 * frame.width / frame.height);
    const std::string tiles =
        fmt::format("npuresizer tiles={} overlap={} ! ", to_string(grid), scan_tile_overlap);
    return (grid == Size{1, 1} ? "" : tiles) + "npuinfer ! npupostproc ! nputracker";
  }

  std::string zones_file() const {
    if (!zones.empty()) return zones;
    provide_file("grid.yaml",
                 {reinterpret_cast<const uint8_t*>(grid_of_lines.data()), grid_of_lines.size()});
    return std::string(provided_folder) + "grid.yaml";
  }
};

/// One of the two pipelines, with what it has counted and cost.
class ClipRun {
 public:
  /// `option` is the one that gives `stages`.
  ClipRun(const char* option, const std::string& stages, const VideoOptions& options,
          const std::string& zones)
      : stages_(stages), pipeline_({line_through(stages + " ! npuzones name=eval_zones")}) {
    g_object_set(pipeline_.element("eval_zones").get(), "config", zones.c_str(), nullptr);
    pipeline_.set_model(options.detector);
    const ObjectRef<GstElement> decoder = first_of("npupostproc");
    const ObjectRef<GstElement> tracker = first_of("nputracker");
    if (!decoder || !tracker)
      throw Error("{} needs an npudetect, or npuinfer ! npupostproc ! nputracker", option);
    set_if_unset(decoder.get(), "select", options.select.c_str());
    const bool is_tracker = factory_of(tracker.get()) == "nputracker";
    g_object_get(tracker.get(), is_tracker ? "threshold" : "track-threshold", &track_threshold_,
                 nullptr);
    pipeline_.start();
  }

  /// Nothing else may work meanwhile, since this takes the whole process's CPU time.
  std::vector<Results> process(const std::vector<Photograph>& frames) {
    std::vector<Results> found;
    for (const Photograph& frame : frames) {
      const Clock::duration before = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
      push_picture(pipeline_, frame);
      found.push_back(pull_results(pipeline_));
      // The first frame waits for the model to load.
      if (frames_++ > 0) cpu_time_ += cpu_time(CLOCK_PROCESS_CPUTIME_ID) - before;
      counts_.add(found.back(), in_seconds(frame.buffer->pts).value_or(0));
    }
    return found;
  }

  float track_threshold() const { return static_cast<float>(track_threshold_); }

  Json finish() {
    counts_.finish();
    Json json = counts_.to_json();
    json["cpu_ms"] = milliseconds(cpu_time_) / static_cast<double>(frames_ - 1);
    json["stages"] = stages_;
    return json;
  }

 private:
  /// An npudetect does the work of either element.
  ObjectRef<GstElement> first_of(std::string_view factory) const {
    for (ObjectRef<GstElement>& element : pipeline_.elements()) {
      const std::string_view own = factory_of(element.get());
      if (own == factory || own == "npudetect") return std::move(element);
    }
    return nullptr;
  }

  std::string stages_;
  Pipeline pipeline_;
  double track_threshold_ = 0;
  ClipCounts counts_;
  size_t frames_ = 0;
  Clock::duration cpu_time_{};
};

void print_comparison(Report& report) {
  const Json& json = report.json();
  const Json &reference = json["reference"], &tested = json["tested"];
  report.line(fmt::format("{} frames, in the condition {}.", json["frames"].get<size_t>(),
                          json["condition"].get<std::string>()));
  report.line("Tested: " + tested["stages"].get<std::string>());
  report.line("Reference: " + reference["stages"].get<std::string>());
  report.line("The reference is model-labelled: these figures show agreement, not accuracy.\n");

  Rows rows{{"", "REFERENCE", "TESTED", "SHARE"}};
  const auto add_row = [&](const char* name, const Json& whole, const Json& part, int digits) {
    const auto figure = [&](double value) { return fmt::format("{:.{}f}", value, digits); };
    rows.push_back({name, figure(whole), figure(part),
                    as_percentage(part.get<double>() / whole.get<double>())});
  };
  add_row("sure objects", json["sure_objects"], json["sure_objects_found"], 0);
  rows.push_back(
      {"false objects", "", to_text(json["false_objects"]), as_percentage(json["false_share"])});
  for (const char* count : {"tracks", "visits", "crossings", "entries"})
    add_row(count, reference[count], tested[count], 0);
  add_row("CPU ms a frame", reference["cpu_ms"], tested["cpu_ms"], 2);
  report.table(rows, Figures::right);
}

int evaluate_video(const VideoOptions& options, Report& report) {
  if (!(options.seconds >= 0))
    throw Error("--seconds is {}. Expected a length, or 0 for the whole clip.", options.seconds);
  const std::string zones = options.zones_file();
  ClipReader clip(options.clip, options.condition, options.seconds);
  // Decoding and the two runs take turns, so that each run's CPU time is its own. A turn is long,
  // because a decoder reads ahead and a runtime's threads spin for a while after their work.
  constexpr size_t frames_in_turn = 32;
  std::vector<Photograph> frames = clip.read(frames_in_turn);
  if (frames.size() < 2)
    throw Error("it takes two frames or more, and {} gave {}", options.clip, frames.size());
  ClipRun reference("--reference", options.reference_stages(size_of(frames[0].info)), options,
                    zones);
  ClipRun tested("--stages", options.stages, options, zones);

  ClipAgreement agreement;
  size_t count = 0;
  while (!frames.empty()) {
    const std::vector<Results> expected = reference.process(frames);
    const std::vector<Results> found = tested.process(frames);
    for (size_t i = 0; i < frames.size(); ++i)
      agreement.add(expected[i], found[i], reference.track_threshold());
    count += frames.size();
    report.progress("frames", count, 0);
    frames =
        frames.size() == frames_in_turn ? clip.read(frames_in_turn) : std::vector<Photograph>();
  }

  const auto share = [](double part, double whole) { return part / whole; };
  report.json() = {{"labels", "model-labelled"},
                   {"condition", options.condition.for_video().name},
                   {"frames", count},
                   {"sure_objects", agreement.sure_objects},
                   {"sure_objects_found", agreement.sure_objects_found},
                   {"recall", share(agreement.sure_objects_found, agreement.sure_objects)},
                   {"objects", agreement.objects},
                   {"false_objects", agreement.false_objects},
                   {"false_share", share(agreement.false_objects, agreement.objects)},
                   {"reference", reference.finish()},
                   {"tested", tested.finish()}};
  print_comparison(report);
  return 0;
}

}  // namespace

void add_eval_video(Command eval) {
  const auto options = std::make_shared<VideoOptions>();
  const Command video =
      eval.subcommand("video", "Compare npudetect with detection on every frame, on any clip");
  video.option("CLIP", options->clip, "A video, which needs no labels")
      .option("--model", options->detector.model, "The detector")
      .option("--backend", options->detector.backend, "Its runtime")
      .option("--device", options->detector.device, "That runtime's device")
      .option("--select", options->select, "Labels of the objects to keep; all if unset")
      .option("--zones", options->zones, "A zones file; a grid of lines if unset")
      .option("--seconds", options->seconds, "Use only the start of the clip; 0 is all")
      .option("--stages", options->stages, "The part of a launch line to test")
      .option("--reference", options->reference,
              "What to compare it with, instead of npuinfer ! npupostproc ! nputracker");
  options->condition.add_options(video);
  video.action([options](Report& report) { return evaluate_video(*options, report); });
}

}  // namespace npu
