// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/privacy.h"

#include <algorithm>

#include "npu/base/text.h"
#include "npu/model/model.h"

namespace npu {

namespace {

/// Added on every side of a box, because a detector's box can stop short of the hair and chin.
constexpr float hiding_margin = 0.15F;
/// For how many frames an object stays hidden after its detector has lost it.
constexpr int frames_hidden_when_lost = 30;

/// The parts of the frame that lie outside all of `boxes`. Slivers that come from rounding are
/// ignored.
std::vector<Box> outside(const std::vector<Box>& boxes, Size frame) {
  std::vector<Box> rest{Box::of(frame)};
  for (const Box& box : boxes) {
    for (const Box& part : std::exchange(rest, {})) {
      const Box inner = box.intersection(part);
      if (inner.area() <= 0) {
        rest.push_back(part);
        continue;
      }
      for (const Box side :
           {Box{part.x, part.y, part.width, inner.y - part.y},
            {part.x, inner.bottom(), part.width, part.bottom() - inner.bottom()},
            {part.x, inner.y, inner.x - part.x, inner.height},
            {inner.right(), inner.y, part.right() - inner.right(), inner.height}}) {
        if (std::min(side.width, side.height) >= 1) rest.push_back(side);
      }
    }
  }
  return rest;
}

/// Works out from the stages' records where a label was searched for on one frame. A stage that
/// runs on crops of objects has searched wherever those objects were searched for.
class SearchProof {
 public:
  SearchProof(const Results& results, std::set<std::string> external)
      : results_(results), external_(std::move(external)) {}

  /// The parts of the frame that the stages before `end` searched for `label`.
  std::vector<Box> searched(const std::string& label, size_t end) {
    const bool external = !results_.lost && external_.contains(label);
    std::vector<Box> covered;
    if (external) covered.push_back(Box::of(results_.frame));
    bool has_source = external;
    for (size_t i = 0; i < end; ++i) {
      const Stage& stage = results_.stages[i];
      // The application may get its objects from this stage's tensors.
      if (!stage.gives.lists(label) && !(external && (stage.gives.open || !stage.decoded)))
        continue;
      has_source = true;
      add_coverage(i, external, covered);
    }
    if (!has_source) fail(no_source(label));
    return covered;
  }

  std::string failure;  ///< The first reason why the search cannot be trusted.
  bool skipped = false;
  std::set<int> withheld;  ///< The ids of the objects that got no crop to search.

 private:
  void add_coverage(size_t index, bool external, std::vector<Box>& covered) {
    const Stage& stage = results_.stages[index];
    const std::string& name = stage.model->card.name;
    if (!stage.decoded && !external) {
      fail(fmt::format("no npupostproc has decoded the tensors of {}.", name));
    } else if (stage.state == Stage::State::failed) {
      fail(fmt::format("{} failed on them: its crops or tensors were lost, or it gave NaN.", name));
    }
    skipped |= stage.passed_over();
    withheld.insert(stage.withheld.begin(), stage.withheld.end());
    const std::vector<Box> own = stage.parents ? searched_for_parents(index) : stage.covered;
    covered.insert(covered.end(), own.begin(), own.end());
  }

  std::vector<Box> searched_for_parents(size_t index) {
    const Selection& parents = *results_.stages[index].parents;
    std::vector<Box> covered;
    for (const std::string& label : parents.labels()) {
      const std::vector<Box> own = searched(label, index);
      covered.insert(covered.end(), own.begin(), own.end());
    }
    if (!parents.everything()) return covered;

    const bool external = !results_.lost && !external_.empty();
    if (external) covered.push_back(Box::of(results_.frame));
    for (size_t i = 0; i < index; ++i) {
      if (results_.stages[i].gives.may_give(parents)) add_coverage(i, external, covered);
    }
    if (covered.empty() && !skipped)
      fail(fmt::format("{} runs on crops of objects, and nothing upstream gives objects.",
                       results_.stages[index].model->card.name));
    return covered;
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
  cuts_ = {};
}

/// If no detector produced an object, its label must have a source outside our elements.
void Redactor::note_external_labels(const Results& results) {
  constexpr size_t max_labels = 2000;
  for (const Object& object : results.objects) {
    if (object.stage && results.stages.at(*object.stage).gives.labels) continue;
    if (seen_external_.size() < max_labels || hidden_.has(object.label))
      seen_external_.insert(lower(object.label));
  }
}

Redaction Redactor::redact(const Results& results, const Image& frame) {
  Redaction redaction;
  if (hidden_.everything()) return redaction;
  note_external_labels(results);
  std::set<std::string> external = seen_external_;
  external.insert(declared_external_.begin(), declared_external_.end());
  SearchProof proof(results, std::move(external));
  std::vector<Box> unsearched;
  for (const std::string& label : hidden_.labels()) {
    for (const Box& box : outside(proof.searched(label, results.stages.size()), results.frame))
      unsearched.push_back(box);
  }
  if (results.reshapes.size() > 1)
    proof.failure = "their proportions were changed twice after detection.";

  // What lies inside a hidden object is hidden with it. Parents come before their children.
  std::set<int> with_children;
  for (const Object& object : results.objects) {
    if (hidden_.has(object.label) || (object.parent && with_children.contains(*object.parent))) {
      with_children.insert(object.id);
    } else if (!proof.withheld.contains(object.id)) {
      continue;
    }
    redaction.objects.push_back(object.id);
    redaction.boxes.push_back(object.box.grown(hiding_margin));
  }
  hide_lost_objects(results, frame, redaction);

  if (!proof.failure.empty()) {
    redaction.extent = Redaction::Extent::all;
    redaction.warning = "blur hides whole frames, because " + proof.failure;
  } else if (proof.skipped) {
    redaction.extent = Redaction::Extent::skipped;
  } else if (!unsearched.empty()) {
    redaction.boxes.insert(redaction.boxes.end(), unsearched.begin(), unsearched.end());
    redaction.warning =
        "blur also hides the part of the frame that the detector does not see. Check npuresizer's "
        "roi and the card's input.fit.";
  }
  // The scaler may have stretched the picture or added borders, so both places are hidden.
  for (const Box& picture : results.reshapes) {
    for (const Box& box : std::vector(redaction.boxes))
      redaction.boxes.push_back(Affine::between(Box::of(results.frame), picture)(box));
  }
  return redaction;
}

void Redactor::hide_lost_objects(const Results& results, const Image& frame, Redaction& redaction) {
  Results followed{.frame = results.frame, .stages = results.stages};
  for (const Object& object : results.objects) {
    if (hidden_.has(object.label))
      followed.add({.stage = object.stage, .label = object.label, .box = object.box});
  }
  const bool resized = std::exchange(frame_, results.frame) != results.frame;
  const bool cut = results.tracked ? results.cut : cuts_.is_cut(frame.luma);
  tracker_.update(followed, {Selection(), 0, frames_hidden_when_lost}, cut || resized);
  for (const auto& [last_seen, expected] : tracker_.lost_boxes()) {
    redaction.boxes.push_back(last_seen.grown(hiding_margin));
    redaction.boxes.push_back(expected.grown(hiding_margin));
  }
}

}  // namespace npu
