// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/detect/detector.h"

#include <algorithm>
#include <utility>

#include "npu/decode/registry.h"

namespace npu {

/// The least intersection over union at which two boxes are taken for one object.
constexpr float same_object_iou = 0.3F;

void require_detector(Card card, const DecoderOverrides& overrides, const Selection& selection) {
  card.decoder = overrides.applied_to(card.decoder);
  require_decoder(card.decoder.type);
  if (!is_picture_detector(card)) {
    throw Error(ErrorKind::settings,
                "{} is not a model that finds objects in a picture. Run it with npuinfer.",
                card.name);
  }
  stage_output(card.decoder).check_gives(selection, card.name);
}

void Detector::configure(DetectRules rules) {
  postprocessor_.configure(rules.decoder, rules.tracks.selection);
  rules_ = std::move(rules);
  model_.reset();  // Other objects may be wanted now, so the next frame is scanned.
}

void Detector::flush() {
  tracker_.clear();
  scene_ = {};
  motion_ = MotionDetector();
  model_.reset();
}

void Detector::prepare_for(const std::shared_ptr<const Model>& model, const LayeredFrame& layered) {
  model_ = model;
  frame_ = layered.frame.size();
  pixel_aspect_ = layered.pixel_aspect;
  untracked_.clear();
  scan_ = place(model->card.input, {Box::of(frame_)}, pixel_aspect_);
  mosaic_sizes_ = mosaic_sizes(model->card.input, scan_.input);
  schedule_.restart(model->card.input, scan_);
}

/// Returns the objects in the picture's pixels.
std::vector<Object> Detector::run(Pass& pass, const std::shared_ptr<const LayeredFrame>& picture,
                                  std::vector<Inference> views) {
  Results found{.frame = picture->frame.size(), .stages = {{model_}}};
  if (pass.input.search) found.stages[0].blur_threshold = pass.input.search->threshold;
  const bool is_mosaic = picture != pass.input.layered;
  Inferences inferences = pass.input.infer(picture, std::move(views), is_mosaic);
  if (inferences.runs.empty()) {
    pass.stage.state = Stage::State::failed;
    return {};
  }
  Inferences& log = is_mosaic ? pass.runs.windows : pass.runs.scans;
  log.model = std::exchange(inferences.model, model_);
  postprocessor_.apply(inferences, found);
  for (const Inference& done : inferences.runs)
    log.runs.push_back({.placement = done.placement, .timing = done.timing});
  if (pass.stage.state != Stage::State::failed) pass.stage.state = found.stages[0].state;
  pass.stage.truncated |= found.stages[0].truncated;
  pass.withheld = std::move(found.withheld);
  return std::move(found.objects);
}

void Detector::scan(Pass& pass) {
  const Box seen = scan_.to_frame(Box::of(scan_.content));
  pass.scanned = true;
  pass.stage.covered = pass.searched = {seen};
  pass.detections.clear();
  std::vector<Inference> views{{{Box::of(frame_)}, scan_}};
  pass.stage.step = closest_step(views, pixel_aspect_);
  if (pass.input.search) {
    add_search_views(views, model_->card.input, *pass.input.search);
    pass.stage.step = std::min(pass.stage.step, pass.input.search->step);
  }
  for (Object& object : run(pass, pass.input.layered, std::move(views)))
    pass.detections.push_back({std::move(object), 0, seen});
  schedule_.record_scan();
}

/// Looks at the windows, or scans the frame if they do not fit a mosaic.
void Detector::detect_in_windows(Pass& pass, std::vector<Window> windows) {
  if (windows.empty()) return;
  const std::optional<Mosaic> mosaic = Mosaic::pack(std::move(windows), scan_, mosaic_sizes_);
  if (!mosaic) {
    scan(pass);
    return;
  }
  const ImageLayout layout(mosaic->size);
  const std::shared_ptr<Memory> memory = mosaics_.acquire(layout.bytes());
  const Image picture = layout.view(memory->data(), pass.input.layered->frame.colorimetry);
  mosaic->draw(*pass.input.layered, model_->card.input.pad, resizer_, picture);

  const size_t first_view = pass.stage.covered.size();
  for (const Mosaic::Tile& tile : mosaic->tiles) {
    pass.stage.covered.push_back(tile.window.box);
    if (tile.window.zoom >= 1) pass.searched.push_back(tile.window.box);
  }
  const Inference whole{{Box::of(mosaic->size)}, place_whole(mosaic->size, mosaic->size)};
  for (Object& object :
       run(pass, std::make_shared<LayeredFrame>(LayeredFrame{picture, {}, memory}), {whole})) {
    const auto shared_area = [&](const Mosaic::Tile& tile) {
      return object.box.intersection(Box::of(tile.place)).area();
    };
    const auto tile = std::ranges::max_element(mosaic->tiles, {}, shared_area);
    if (shared_area(*tile) <= object.box.area() / 2) continue;
    object.move(tile->to_frame(), Box::of(frame_));
    const size_t view = first_view + (tile - mosaic->tiles.begin());
    pass.detections.push_back({std::move(object), view, tile->window.box, tile->window.zoom});
  }
}

/// A window can mislead: its edge cuts an object off, or its scale hides one or invents one. This
/// drops the uncertain detections, and runs the model there again at the scale of a scan.
void Detector::recheck(Pass& pass, const DetectionPlan& plan, std::span<const TrackState> tracks) {
  std::vector<Box> uncertain;
  std::erase_if(pass.detections, [&](const ViewDetection& detection) {
    const Box& box = detection.object.box;
    const bool is_partial = cut_off(detection, frame_);
    const bool is_tracked = std::ranges::any_of(tracks, [&](const TrackState& track) {
      return is_partial ? !track.missed && box.intersection(track.expected).area() > box.area() / 2
                        : iou(box, track.expected) > same_object_iou;
    });
    const bool is_trusted = !is_partial && (is_tracked || detection.zoom == 1);
    if (is_trusted) return false;
    // An enlarged object may be too small for a scan, so it is dropped without a second look.
    if (!is_tracked && detection.zoom <= 1 && detection.object.score >= rules_.tracks.threshold)
      uncertain.push_back(is_partial ? box.grown(0.4F) : box);
    return true;
  });
  const auto is_found = [&](const TrackState& track) {
    return std::ranges::any_of(pass.detections, [&](const ViewDetection& detection) {
      const bool would_continue = detection.object.score >= rules_.tracks.threshold ||
                                  iou(detection.object.box, track.expected) >= 0.5F;
      return would_continue && iou(detection.object.box, track.expected) > same_object_iou;
    });
  };
  std::vector<TrackState> not_found = plan.targets;
  std::erase_if(not_found, is_found);
  for (const TrackState& track : not_found) uncertain.push_back(track.expected.grown(0.2F));
  if (pass.input.load == Load::far_behind) return;
  detect_in_windows(pass, schedule_.search_windows(uncertain));
  for (const TrackState& track : not_found) {
    if (is_found(track)) schedule_.enlarge(track.number);
  }
  // The new windows may cut objects off too, unless they did not fit and the frame was scanned.
  if (!pass.scanned)
    std::erase_if(pass.detections, [&](const ViewDetection& one) { return cut_off(one, frame_); });
}

/// Remembers the objects that score too little for a track, and repeats the earlier ones where
/// nothing has looked for them or moved.
void Detector::repeat_untracked(const Pass& pass, const Motion& motion, Results& results) {
  const auto is_own = [&](const Object& object) {
    return object.stage == std::ssize(results.stages) - 1;
  };
  std::erase_if(untracked_, [&](Untracked& kept) {
    const Box& box = kept.last.object.box;
    const auto any_covers = [&](std::span<const Box> parts, float share) {
      return std::ranges::any_of(parts, [&](const Box& part) {
        return part.intersection(box).area() >= share * box.area();
      });
    };
    const auto replaces = [&](const Object& other) {
      return is_own(other) && other.label == kept.last.object.label &&
             iou(other.box, box) > same_object_iou;
    };
    if (kept.frames_since_moved > 0 || any_covers(motion.boxes, 0.5F)) ++kept.frames_since_moved;
    return kept.frames_since_moved >= search_interval || any_covers(pass.searched, 0.99F) ||
           std::ranges::any_of(results.objects, replaces);
  });
  const size_t earlier = untracked_.size();
  // A still weaker object comes and goes from scan to scan, so it would often be repeated wrongly.
  const float min_score = rules_.tracks.threshold * 2 / 3;
  for (const Object& object : results.objects) {
    if (is_own(object) && !object.track() && object.score >= min_score)
      untracked_.push_back({{object}});
  }
  for (const Untracked& kept : std::span(untracked_).first(earlier))
    results.add(kept.last.moved_to(kept.last.object.box, results.frame));
}

DetectorRuns Detector::detect(const Input& input, Results& results) {
  const std::shared_ptr<const Model>& model = input.model;
  const LayeredFrame& layered = *input.layered;
  const FrameStep step{input.seconds, scene_.compare_with_previous(layered.frame.luma, results)};
  const bool cut = step.scene.cut;
  if (cut || model != model_ || results.frame != frame_ || layered.pixel_aspect != pixel_aspect_)
    prepare_for(model, layered);
  // Motion is of no use to a stream that scans every frame.
  const bool uses_motion = rules_.scan_interval > 1 && !input.search;
  const Motion motion = results.motion ? *results.motion
                        : uses_motion  ? motion_.update(layered)
                                       : Motion{{Box::of(frame_)}};
  const std::vector<TrackState> tracks = cut ? std::vector<TrackState>() : tracker_.states();
  DetectionPlan plan = input.search
                           ? schedule_.plan_for_blur(input.seconds, input.load)
                           : schedule_.plan(motion, tracks, rules_.scan_interval, input.load);

  Pass pass{
      input, results.stages.emplace_back(Stage{model, Stage::State::skipped}), {{model}, {model}}};
  plan.scan ? scan(pass) : detect_in_windows(pass, plan.windows);
  if (!pass.scanned && !plan.windows.empty()) recheck(pass, plan, tracks);
  if (pass.scanned) plan.still.clear();
  pass.stage.windowed = !pass.scanned && !pass.stage.covered.empty();
  pass.stage.tracked = true;

  postprocessor_.apply({model}, results);  // This completes the stage's record.
  const int stage = static_cast<int>(results.stages.size()) - 1;
  const float overlap = rules_.decoder.nms_threshold.value_or(model->card.decoder.nms_threshold);
  for (Object& object : merge_views(std::move(pass.detections), frame_, overlap)) {
    object.stage = stage;
    results.add(std::move(object));
  }
  for (Object& object : pass.withheld) {
    object.stage = stage;
    results.add_withheld(std::move(object));
  }
  rules_.tracks.may_track = [stage](const Object& object) { return object.stage == stage; };
  tracker_.update(results, rules_.tracks, step, plan.still);
  repeat_untracked(pass, motion, results);
  return std::move(pass.runs);
}

}  // namespace npu
