// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/report.h"
#include "eval/degrader.h"
#include "eval/mot_files.h"
#include "gst/npu/metas.h"
#include "media/photo_pipeline.h"
#include "media/photograph.h"
#include "npu/base/file.h"

namespace npu {
namespace {

struct MotOptions {
  std::string folder, stages, results, save;
  bool detect = false, second_half = false, clip = false;
  double min_score = 0.1;
  ConditionOptions condition;
};

/// The frames of a sequence: its pictures if it has them, and otherwise blank ones.
class MotVideo {
 public:
  MotVideo(const MotSequence& sequence, bool needs_pictures) : sequence_(sequence) {
    if (std::filesystem::is_directory(sequence.pictures)) paths_ = find_files(sequence.pictures);
    if ((needs_pictures || !paths_.empty()) && paths_.size() != sequence.length)
      throw Error("{} has {} pictures, but the sequence has {} frames", sequence.pictures,
                  paths_.size(), sequence.length);
    gst_video_info_set_format(&blank_.info, GST_VIDEO_FORMAT_NV12, sequence.frame.width,
                              sequence.frame.height);
    blank_.buffer.reset(gst_buffer_new_allocate(nullptr, blank_.info.size, nullptr));
    gst_buffer_memset(blank_.buffer.get(), 0, 128, blank_.info.size);
  }

  Photograph frame(size_t index, Degrader& degrader) const {
    Photograph picture{Buffer(gst_buffer_copy(blank_.buffer.get())), blank_.info};
    if (!paths_.empty()) {
      Colours colours = with_context(paths_[index], [&] { return read_colours(paths_[index]); });
      degrader.degrade_frame(paths_[index], colours);
      picture = to_frame(colours);
    }
    if (Size{picture.info.width, picture.info.height} != sequence_.frame)
      throw Error("{} is not {}, as seqinfo.ini says", paths_[index], to_string(sequence_.frame));
    gst_util_double_to_fraction(sequence_.frame_rate, &picture.info.fps_n, &picture.info.fps_d);
    GST_BUFFER_PTS(picture.buffer.get()) =
        gst_util_uint64_scale(index, GST_SECOND * picture.info.fps_d, picture.info.fps_n);
    return picture;
  }

 private:
  const MotSequence& sequence_;
  std::vector<std::string> paths_;
  Photograph blank_{};
};

MotFrames run_tracker(const MotOptions& options, const MotSequence& sequence, size_t first,
                      Report& report) {
  const MotFrames detections =
      options.detect ? MotFrames(sequence.length) : sequence.read_detections();
  const std::string usual =
      options.detect ? "npudetect model=yolox-nano select=person" : "nputracker";
  Pipeline pipeline({line_through(options.stages.empty() ? usual : options.stages)});
  const Condition condition = options.condition.for_pictures();
  Degrader degrader(condition, options.condition, options.folder);
  const MotVideo video(sequence, !condition.effects.empty() ||
                                     !pipeline.elements_of("npudetect").empty() ||
                                     !pipeline.elements_of("npuinfer").empty());
  pipeline.start();
  MotFrames tracks(sequence.length);
  for (size_t index = first; index < sequence.length; ++index) {
    const Photograph frame = video.frame(index, degrader);
    Results given{.frame = sequence.frame};
    for (const MotBox& one : detections[index]) {
      if (one.score >= options.min_score)
        given.add({.label = "person", .score = std::min(one.score, 1.F), .box = one.box});
    }
    write_results(frame.buffer.get(), std::move(given));
    push_picture(pipeline, frame);
    const Results results = pull_results(pipeline);
    if (results.trackers == 0) throw Error("--stages has no nputracker or npudetect");
    for (const Object& object : results.objects) {
      if (object.track() && !object.parent)
        tracks[index].push_back({*object.track(), object.box, object.score});
    }
    report.progress(sequence.name, index + 1 - first, sequence.length - first);
  }
  return tracks;
}

void clip_boxes(MotFrames& frames, Size frame) {
  for (std::vector<MotBox>& boxes : frames) {
    for (MotBox& one : boxes) one.box = one.box.intersection(Box::of(frame));
    std::erase_if(boxes, [](const MotBox& one) { return one.box.area() == 0; });
  }
}

int evaluate_mot(const MotOptions& options, Report& report) {
  if (!options.results.empty() && !options.save.empty())
    throw Error("give --results or --save, not both");
  if (!options.results.empty() &&
      (options.detect || !options.stages.empty() || options.min_score != MotOptions().min_score))
    throw Error("--results runs nothing, so leave out --detect, --stages and --min-score");
  if (!options.results.empty() && !options.condition.list().empty())
    throw Error("--results reads no pictures, so leave out --condition");
  if (!(options.min_score <= 1))
    throw Error("--min-score is {}, but scores go up to 1", options.min_score);
  if (!options.save.empty()) std::filesystem::create_directories(options.save);
  Rows rows{{"SEQUENCE", "HOTA", "IDF1", "MOTA", "SWITCHES"}};
  const auto describe = [&](const std::string& name, const MotCounts& counts) {
    const auto switches = static_cast<int64_t>(counts.switches);
    rows.push_back({name, as_percentage(counts.hota()), as_percentage(counts.idf1()),
                    as_percentage(counts.mota()), std::to_string(switches)});
    return Json{{"hota", counts.hota()},
                {"idf1", counts.idf1()},
                {"mota", counts.mota()},
                {"switches", switches}};
  };
  MotCounts all;
  Json sequences;
  for (const MotSequence& sequence : MotSequence::find(options.folder)) {
    const size_t first = options.second_half ? sequence.length / 2 + 1 : 0;
    const std::string file = "/" + sequence.name + ".txt";
    MotFrames labels = sequence.read_labels();
    MotFrames tracks = options.results.empty() ? run_tracker(options, sequence, first, report)
                                               : sequence.read_boxes(options.results + file);
    require_unique_ids(tracks, options.results.empty() ? sequence.name : options.results + file);
    if (!options.save.empty()) write_file(options.save + file, to_mot_text(tracks));
    for (size_t index = 0; index < first; ++index) labels[index] = tracks[index] = {};
    if (options.clip) clip_boxes(labels, sequence.frame), clip_boxes(tracks, sequence.frame);
    const MotCounts counts = score_tracks(std::move(labels), std::move(tracks));
    if (counts.labels == 0) throw Error("{} has no label of a pedestrian to score", sequence.name);
    sequences[sequence.name] = describe(sequence.name, counts);
    all += counts;
  }
  report.json() = describe("all", all);
  report.json()["sequences"] = sequences;
  report.table(rows, Figures::right);
  return 0;
}

}  // namespace

void add_eval_mot(Command eval) {
  const auto options = std::make_shared<MotOptions>();
  const Command mot = eval.subcommand(
      "mot", "HOTA, IDF1, MOTA and switches of a tracker, on the MOTChallenge's layout");
  mot.option("FOLDER", options->folder, "A sequence, or a folder of them")
      .option("--stages", options->stages, "Part of a launch line to run instead of nputracker")
      .flag("--detect", options->detect, "Find the people in the pictures, and ignore det.txt")
      .option("--min-score", options->min_score, "The least score of a detection in det.txt")
      .flag("--second-half", options->second_half, "Use only the second half of each sequence")
      .flag("--clip", options->clip,
            "Clip the labels to the frame, as the elements clip their boxes")
      .option("--results", options->results, "Score the files NAME.txt here, and run nothing")
      .option("--save", options->save, "Write the tracks to this folder, as TrackEval reads them");
  options->condition.add_options(mot);
  mot.action([options](Report& report) { return evaluate_mot(*options, report); });
}

}  // namespace npu
