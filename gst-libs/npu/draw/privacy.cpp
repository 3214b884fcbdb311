// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/privacy.h"

#include <algorithm>

#include "npu/base/text.h"
#include "npu/model/model.h"

namespace npu {

namespace {

/// Added on every side of a box, because a detector's box can stop short of the hair and chin.
constexpr float hiding_margin = 0.15F;
/// For how long an object stays hidden after its detector has lost it.
constexpr float seconds_hidden_when_lost = 1;
/// Sizes are rounded to even numbers, so a layer can have a little more detail than was asked for.
constexpr float max_step = 1.05F;

void append(std::vector<Box>& to, const std::vector<Box>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// The frame's objects and the withheld ones, with parents before their children.
std::vector<const Object*> all_objects(const Results& results) {
  std::vector<const Object*> all;
  for (const Object& object : results.objects) all.push_back(&object);
  for (const Object& object : results.withheld) all.push_back(&object);
  return all;
}

/// Works out from the stages' records where a label was searched for on one frame. A stage that
/// runs on crops has searched only those crops, unless its objects are found nowhere else.
class SearchProof {
 public:
  SearchProof(const Results& results, const std::set<std::string>& declared,
              const std::set<std::string>& seen)
      : results_(results) {
    if (results.lost) return;
    external_ = declared;
    for (const std::string& label : seen) {
      // An object from elsewhere proves nothing about a label that npupostproc decodes.
      const auto detects = [&](const Stage& stage) {
        return stage.decoded && stage.output.lists(label);
      };
      if (std::ranges::none_of(results.stages, detects)) external_.insert(label);
    }
  }

  /// The parts of the frame that no stage before `end` searched for `label`.
  std::vector<Box> unsearched(const std::string& label, size_t end) {
    const bool external = external_.contains(label);
    std::vector<Box> covered;
    bool has_source = external;
    for (size_t i = 0; i < end; ++i) {
      const Stage& stage = results_.stages[i];
      // The application may get its objects from this stage's tensors.
      if (!stage.output.lists(label) && !(external && (stage.output.open || !stage.decoded)))
        continue;
      has_source = true;
      append(covered, coverage(i, label, external));
    }
    if (!has_source) fail(no_source(label));
    return external ? std::vector<Box>() : outside(covered, results_.frame);
  }

  std::string failure;  ///< The first reason why the search cannot be trusted.
  bool skipped = false;
  std::set<int> uncropped;  ///< The ids of the objects that were not searched whole.

 private:
  std::vector<Box> coverage(size_t index, const std::string& label, bool external) {
    const Stage& stage = results_.stages[index];
    const std::string& name = stage.model->card.name;
    if (!stage.decoded && !external) {
      fail(fmt::format("no npupostproc has decoded the tensors of {}.", name));
    } else if (stage.state == Stage::State::failed) {
      fail(fmt::format("{} failed on them: its crops or tensors were lost, or it gave NaN.", name));
    } else if (stage.windowed) {
      fail(fmt::format("{} looked only at windows. Give npudetect a scan-interval of 1.", name));
    } else if (stage.step > max_step && !external) {
      fail(fmt::format(
          "{} saw them only at 1/{:.1f} of their size, where small objects are missed. "
          "Put it in the same pipeline as npuoverlay, or scale the frames down to its input first.",
          name, stage.step));
    } else if (stage.truncated) {
      fail(fmt::format("{} found more objects than it may keep. Raise top-k or threshold.", name));
    }
    skipped |= stage.was_skipped();
    uncropped.insert(stage.uncropped.begin(), stage.uncropped.end());
    uncropped.insert(stage.partly_cropped.begin(), stage.partly_cropped.end());
    if (!stage.parents) return stage.covered;
    const std::optional<std::string> container = container_of(label, index);
    if (!container) return stage.covered;
    return outside(unsearched(*container, index), results_.frame);
  }

  /// A label whose objects the stage crops, and outside of which there is no object with `label`.
  std::optional<std::string> container_of(const std::string& label, size_t index) {
    const Selection& parents = *results_.stages[index].parents;
    std::set<std::string> given = external_;
    for (size_t i = 0; i < index; ++i) {
      const StageOutput& output = results_.stages[i].output;
      if (output.labels) given.insert(output.labels->begin(), output.labels->end());
    }
    for (const std::string& parent : parents.labels()) {
      if (!given.contains(parent)) fail(no_source(parent));
    }
    if (given.empty()) {
      fail(fmt::format("{} runs on crops of objects, and nothing upstream gives objects.",
                       results_.stages[index].model->card.name));
    }
    const Role role = results_.stages[index].model->card.roles.of(label);
    const auto found = std::ranges::find_if(given, [&](const std::string& outer) {
      return parents.has(outer) && is_part_of(role, role_before(index, outer));
    });
    return found == given.end() ? std::nullopt : std::optional(*found);
  }

  /// The role that all sources of `label` before the stage `end` agree on, or none.
  Role role_before(size_t end, const std::string& label) const {
    std::set<Role> roles;
    if (external_.contains(label)) roles.insert(Roles().of(label));
    for (size_t i = 0; i < end; ++i) {
      const Stage& stage = results_.stages[i];
      if (stage.output.lists(label)) roles.insert(stage.model->card.roles.of(label));
    }
    return roles.size() == 1 ? *roles.begin() : Role::none;
  }

  std::string no_source(const std::string& label) const {
    if (results_.lost) return "an element upstream dropped the detector's results.";
    const std::vector<std::string> known = results_.known_labels();
    return fmt::format(
        "no model upstream gives the label '{}'. {}If the application or another plugin adds such "
        "objects, name the label in external-labels.",
        label, known.empty() ? "" : suggest(label, known) + " ");
  }

  void fail(std::string reason) {
    if (failure.empty()) failure = std::move(reason);
  }

  const Results& results_;
  std::set<std::string> external_;
};

}  // namespace

void Redactor::configure(Selection hidden, const Selection& external) {
  hidden_ = std::move(hidden);
  declared_external_ = {external.labels().begin(), external.labels().end()};
}

void Redactor::flush() {
  tracker_.clear();
  scene_ = {};
}

/// If no detector produced an object, its label must have a source outside our elements.
void Redactor::note_external_labels(const Results& results) {
  constexpr size_t max_labels = 2000;
  for (const Object* one : all_objects(results)) {
    const Object& object = *one;
    // A predicted object may come from a model that has since been replaced.
    if (object.predicted) continue;
    if (object.stage && results.stages.at(*object.stage).output.labels) continue;
    if (seen_external_.size() < max_labels || hidden_.has(object.label))
      seen_external_.insert(lower(object.label));
  }
}

Redaction Redactor::redact(const Results& results, const Image& frame, float seconds) {
  Redaction redaction;
  if (hidden_.labels().empty()) return redaction;
  note_external_labels(results);
  SearchProof proof(results, declared_external_, seen_external_);
  std::vector<Box> unsearched;
  for (const std::string& label : hidden_.labels())
    append(unsearched, proof.unsearched(label, results.stages.size()));
  if (results.misplaced) proof.failure = "a scaler may have added borders after detection.";

  // What lies inside a hidden object is hidden with it.
  std::set<int> with_children;
  for (const Object* object : all_objects(results)) {
    const bool has_hidden_parent = object->parent && with_children.contains(*object->parent);
    if (hidden_.has(object->label) || has_hidden_parent) {
      with_children.insert(object->id);
    } else if (!proof.uncropped.contains(object->id)) {
      continue;
    }
    redaction.objects.push_back(object->id);
    redaction.boxes.push_back(object->box.grown(hiding_margin));
  }
  std::ranges::sort(redaction.objects);
  hide_lost_objects(results, proof.uncropped, frame, seconds, redaction);

  if (!proof.failure.empty()) {
    redaction.extent = Redaction::Extent::all;
    redaction.warning = "blur hides whole frames, because " + proof.failure;
  } else if (proof.skipped) {
    redaction.extent = Redaction::Extent::skipped;
  } else if (!unsearched.empty()) {
    append(redaction.boxes, unsearched);
    redaction.warning =
        "blur also hides the part of the frame that the detector does not see. Check npuresizer's "
        "roi, the card's input.fit, and whether the detector runs only on crops of objects.";
  }
  return redaction;
}

/// Keeps hiding an object for a while after its detector loses it. `unsearched_parents` are hidden
/// whole, as no model has looked at all that is inside them.
void Redactor::hide_lost_objects(const Results& results, const std::set<int>& unsearched_parents,
                                 const Image& frame, float seconds, Redaction& redaction) {
  // A hidden object scores 1. A visible one scores 0, so it can continue a track, as a person does
  // who has now been searched for faces, but it cannot begin one.
  Results followed{.frame = results.frame, .stages = results.stages};
  for (const Object* one : all_objects(results)) {
    const Object& object = *one;
    const bool is_hidden = hidden_.has(object.label) || unsearched_parents.contains(object.id);
    followed.add({.stage = object.stage,
                  .label = object.label,
                  .score = is_hidden ? 1.F : 0.F,
                  .box = object.box});
  }
  const bool cut =
      results.trackers > 0 ? results.cut : scene_.compare_with_previous(frame.luma, followed).cut;
  tracker_.update(
      followed, {.threshold = 1, .lost_seconds = seconds_hidden_when_lost, .by_overlap_only = true},
      {.seconds = seconds, .scene = {.cut = cut}});
  for (const Track& track : tracker_.tracks()) {
    if (track.misses == 0 || track.last.object.score == 0) continue;
    redaction.boxes.push_back(track.last.object.box.grown(hiding_margin));
    redaction.boxes.push_back(track.motion.box().grown(hiding_margin));
  }
}

}  // namespace npu
