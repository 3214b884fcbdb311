// SPDX-License-Identifier: LGPL-2.1-or-later
#include <map>
#include <set>

#include "cli/command.h"
#include "cli/report.h"
#include "eval/degrader.h"
#include "eval/task.h"
#include "media/photo_pipeline.h"
#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/text.h"
#include "npu/publish/file_sink.h"
#include "npu/publish/json_lines.h"

namespace npu {
namespace {

struct Kind {
  const char* name;
  const char* help;
  OpenTask* open;
  const char* model;
  double threshold;  ///< Low, because average precision needs even the least likely detections.
  int top_k = -1;
};

constexpr std::array tasks{
    Kind{"imagenet", "Top-1 and top-5 accuracy", open_imagenet, "mobilenet-v2", 0, 5},
    Kind{"voc", "Mean average precision on PASCAL VOC", open_voc, "yolox-nano", 0.001},
    Kind{"coco", "Average precision of boxes and masks on COCO", open_coco, "yolox-nano", 0.001},
    Kind{"widerface", "Average precision on WIDER FACE", open_widerface, "retinaface", 0.02},
    Kind{"segmentation", "Mean intersection over union on VOC or Cityscapes", open_segmentation,
         "lraspp", -1},
};

struct EvalOptions {
  DataOptions data;
  std::string model, backend, device, stages;
  std::string results;
  ConditionOptions condition;
};

/// Fills in the properties that the launch line leaves unset: the model and back end of every
/// npuinfer, and the task's threshold and top-k on the last npupostproc.
void complete_stages(const Kind& kind, const EvalOptions& options, const Pipeline& pipeline) {
  pipeline.set_model({options.model, options.backend, options.device});
  for (const auto& infer : pipeline.elements_of("npuinfer"))
    set_if_unset(infer.get(), "timeout", 0);

  const auto decoders = pipeline.elements_of("npupostproc");
  if (decoders.empty())
    throw Error("--stages has no npupostproc, so there would be nothing to score");
  set_if_unset(decoders.back().get(), "threshold", kind.threshold);
  set_if_unset(decoders.back().get(), "top-k", kind.top_k);
}

/// Returns the labels that the models can give, or none if they do not all list theirs.
std::set<std::string> run_model(const Kind& kind, const EvalOptions& options, Task& task,
                                Report& report) {
  std::set<std::string> labels;
  Degrader degrader(options.condition.for_pictures(), options.condition, options.data.folder);
  Pipeline pipeline(
      {line_through(options.stages.empty() ? "npuinfer ! npupostproc" : options.stages)});
  complete_stages(kind, options, pipeline);
  std::optional<FileSink> saved;
  if (!options.data.save.empty()) saved.emplace(options.data.save, FileSink::Options());
  const auto score = [&](size_t index, const PhotoResults& photo) {
    const std::string& path = task.images[index];
    if (!photo.unreadable.empty()) throw Error("cannot read {}: {}", path, photo.unreadable);
    const std::string line =
        result_line({index, std::nullopt, std::chrono::system_clock::now(), stem_of(path)},
                    photo.results, {.masks = true});
    if (saved) saved->write(line);
    with_context("the result for " + path, [&] { task.add(index, parse_json(line, "it")); });
    report.progress("images", index + 1, task.images.size());
    const auto is_open = [](const Stage& stage) { return stage.output.open; };
    if (index > 0 || std::ranges::any_of(photo.results.stages, is_open)) return;
    for (const std::string& label : photo.results.known_labels()) labels.insert(plain_label(label));
  };
  process_photographs(pipeline, task.images, score, degrader.for_photographs());
  return labels;
}

void warn_of_unknown_classes(const std::set<std::string>& labels, Report& report) {
  if (labels.empty() || labels.contains("0") || !report.json().contains("classes")) return;
  std::vector<std::string> unknown;
  for (const auto& [name, figure] : report.json()["classes"].items()) {
    if (!labels.contains(plain_label(name))) unknown.push_back(name);
  }
  if (unknown.empty()) return;
  report.warning(fmt::format(
      "The model has no label for these classes, which score 0 and lower the mean: {}. Classes are "
      "matched by name.",
      join(unknown)));
}

/// Each line's `source` names its image. If all lines have the same source, that is a camera's
/// name, and `frame` is the image's index.
void read_results(const std::string& path, Task& task) {
  std::map<std::string, size_t> by_name;
  for (size_t i = 0; i < task.images.size(); ++i) by_name[stem_of(task.images[i])] = i;
  std::set<size_t> seen;
  std::optional<std::string> first_source;
  for_each_line(read_text(path, size_t{1} << 30), path, [&](const std::string& text) {
    const Json line = parse_json(text, "it");
    const std::string source = line.value("source", "");
    const auto named = by_name.find(stem_of(source));
    if (!first_source) first_source = source;
    if (source != *first_source &&
        (named == by_name.end() || !by_name.contains(stem_of(*first_source)))) {
      throw Error("the source '{}' names none of the images",
                  named == by_name.end() ? source : *first_source);
    }
    const size_t image = named != by_name.end() ? named->second : line.at("frame").get<size_t>();
    if (image >= task.images.size())
      throw Error("it is of frame {}, but there are only {} images", image, task.images.size());
    if (!seen.insert(image).second) throw Error("it is the second line for {}", task.images[image]);
    task.add(image, line);
  });
  if (seen.size() < task.images.size())
    throw Error("{} has lines for only {} of the {} images", path, seen.size(), task.images.size());
}

int evaluate(const Kind& kind, const EvalOptions& options, Report& report) {
  if (!options.results.empty() && !options.data.save.empty())
    throw Error("give --results or --save, not both");
  if (!options.results.empty() && (options.model != kind.model || !options.backend.empty() ||
                                   !options.device.empty() || !options.stages.empty()))
    throw Error("--results runs nothing, so leave out --model, --backend, --device and --stages");
  if (!options.results.empty() && !options.condition.list().empty())
    throw Error("--results reads no pictures, so leave out --condition");
  check_outputs({options.data.coco_results, options.data.save},
                {options.data.annotations, options.results, options.model});
  const std::unique_ptr<Task> task = kind.open(options.data);
  if (task->images.empty())
    throw Error("no annotated image was found under {}", options.data.folder);
  std::set<std::string> labels;
  if (options.results.empty()) {
    labels = run_model(kind, options, *task, report);
  } else {
    read_results(options.results, *task);
  }
  report.json() = task->score();
  warn_of_unknown_classes(labels, report);
  Rows rows;
  for (const auto& [name, figure] : report.json().items()) {
    if (figure.is_number()) rows.push_back({name, as_percentage(figure)});
    if (figure.is_number() || name == "classes") continue;
    for (const auto& [part, value] : figure.items())
      rows.push_back({name + " " + part, as_percentage(value)});
  }
  rows.push_back({"images", std::to_string(task->images.size())});
  report.json()["images"] = task->images.size();
  report.table(rows, Figures::right);
  return 0;
}

}  // namespace

void add_eval(Command top) {
  const Command eval = top.subcommand("eval", "Measure accuracy through the real elements");
  add_eval_lfw(eval);
  add_eval_identify(eval);
  add_eval_mot(eval);
  add_eval_video(eval);
  for (const Kind& kind : tasks) {
    const auto options = std::make_shared<EvalOptions>(EvalOptions{.model = kind.model});
    const Command command = eval.subcommand(kind.name, kind.help);
    command.option("FOLDER", options->data.folder, "The data set, as it unpacks")
        .option("--annotations", options->data.annotations,
                "Its annotations or its split's list, if not the usual")
        .option("--model", options->model, "The model")
        .option("--backend", options->backend, "Its runtime")
        .option("--device", options->device,
                "That runtime's device, or simulator for a compiled model")
        .option("--stages", options->stages,
                "Part of a launch line to run instead, from npuinfer or npuresizer on")
        .option("--results", options->results,
                "Score these JSON lines, recorded elsewhere, and run nothing")
        .option("--save", options->data.save, "Keep the JSON lines");
    if (kind.open == open_coco)
      command.option("--coco-results", options->data.coco_results,
                     "Write the detections in COCO's result format");
    options->condition.add_options(command);
    command.action([&kind, options](Report& report) { return evaluate(kind, *options, report); });
  }
}

}  // namespace npu
