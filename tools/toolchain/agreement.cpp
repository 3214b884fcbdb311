// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/agreement.h"

#include "npu/decode/registry.h"
#include "npu/tensor/reader.h"
#include "toolchain/difference.h"

namespace npu {
namespace {

constexpr double least_embedding_cosine = 0.97, least_share_found = 0.95,
                 least_share_of_classes = 0.9, least_tensor_cosine = 0.9;
constexpr float same_object_iou = 0.8F, same_place_iou = 0.3F;

Agreement::Kind kind_for(const Card& card) {
  using enum Agreement::Kind;
  const Decoder* decoder = find_decoder(card.decoder.type);
  if (!decoder) return tensors;
  if (card.decoder.type == "classification") return classes;
  const Decoder::OutputKind output = decoder->output_kind;
  return output == Decoder::OutputKind::objects     ? objects
         : output == Decoder::OutputKind::embedding ? embeddings
                                                    : tensors;
}

/// An object just above the threshold comes and goes with any rounding, so it does not count.
void compare_objects(const Card& card, const Results& expected, const Results& actual,
                     Agreement& agreement) {
  const float sure = std::max(0.5F, std::min(0.9F, card.decoder.threshold.value_or(0) + 0.1F));
  const auto is_sure = [&](const Object& object, const Results& results) {
    return object.score >= sure && object.stage == std::ssize(results.stages) - 1;
  };
  const auto has_match = [](const Object& object, const Results& among, float least_iou) {
    return std::ranges::any_of(among.objects, [&](const Object& other) {
      return other.stage == object.stage && other.label == object.label &&
             iou(other.box, object.box) >= least_iou;
    });
  };
  for (const Object& object : expected.objects) {
    if (!is_sure(object, expected)) continue;
    ++agreement.count;
    agreement.matched += has_match(object, actual, same_object_iou) ? 1 : 0;
  }
  for (const Object& object : actual.objects)
    agreement.invented +=
        is_sure(object, actual) && !has_match(object, expected, same_place_iou) ? 1 : 0;
}

/// Between two close classes any rounding decides, so a class counts only if it is three times as
/// likely as any other.
void compare_classes(std::vector<float> expected, const std::vector<float>& actual,
                     Agreement& agreement) {
  if (const auto [low, high] = std::ranges::minmax(expected); low < 0 || high > 1)
    softmax(expected);
  const auto best = std::ranges::max_element(expected);
  if (std::ranges::count_if(expected, [&](float share) { return 3 * share > *best; }) > 1) return;
  ++agreement.count;
  if (best - expected.begin() == std::ranges::max_element(actual) - actual.begin())
    ++agreement.matched;
}

/// The values of all the outputs, one after another.
std::vector<float> all_outputs(const Samples& samples, size_t index) {
  std::vector<float> all;
  for (const Tensor& tensor : samples.outputs(index))
    std::ranges::copy(real_values(tensor), std::back_inserter(all));
  return all;
}

}  // namespace

Samples::Keep Agreement::needs(const Card& card) {
  return kind_for(card) == Kind::objects ? Samples::Keep::results : Samples::Keep::outputs;
}

Agreement Agreement::compare(const Card& card, const Samples& reference, const Samples& other) {
  Agreement agreement{.kind = kind_for(card)};
  for (size_t i = 0; i < reference.size(); ++i) {
    const std::vector<float> expected = all_outputs(reference, i), actual = all_outputs(other, i);
    Difference difference;
    difference.add(expected, actual);
    agreement.worst_cosine = std::min(agreement.worst_cosine, difference.cosine());
    agreement.mean_cosine += difference.cosine() / static_cast<double>(reference.size());
    if (agreement.kind == Kind::classes) compare_classes(expected, actual, agreement);
    if (agreement.kind == Kind::embeddings || agreement.kind == Kind::tensors) ++agreement.count;
  }
  for (size_t i = 0; agreement.kind == Kind::objects && i < reference.results().size(); ++i)
    compare_objects(card, reference.results()[i], other.results().at(i), agreement);
  return agreement;
}

bool Agreement::is_good() const {
  switch (kind) {
    case Kind::objects:
      return count > 0 && matched >= least_share_found * count &&
             invented <= (1 - least_share_found) * count + 1;
    case Kind::classes: return count > 0 && matched >= least_share_of_classes * count;
    case Kind::embeddings: return worst_cosine >= least_embedding_cosine;
    default: return worst_cosine >= least_tensor_cosine;
  }
}

bool Agreement::is_poor() const {
  const bool is_counted = kind == Kind::objects || kind == Kind::classes;
  return !is_good() && (!is_counted || count - matched + invented > 1);
}

std::string Agreement::text() const {
  if (kind == Kind::objects && count == 0)
    return "the reference finds no sure object in these pictures";
  if (kind == Kind::objects)
    return fmt::format(
        "it finds {} of the reference's {} sure objects at an IoU of {}, and {} others", matched,
        count, same_object_iou, invented);
  if (kind == Kind::classes)
    return fmt::format(
        "it gives the same class for {} of the {} samples that the reference is sure of", matched,
        count);
  return fmt::format(
      "its {} have a cosine of {:.3f} at worst and {:.3f} on average, over {} samples",
      kind == Kind::embeddings ? "embeddings" : "outputs", worst_cosine, mean_cosine, count);
}

Json Agreement::json() const {
  Json json{{"kind", kind_names.of(kind)},
            {"good", is_good()},
            {"count", count},
            {"worst_cosine", worst_cosine},
            {"mean_cosine", mean_cosine}};
  if (kind == Kind::objects || kind == Kind::classes) json["matched"] = matched;
  if (kind == Kind::objects) json["invented"] = invented;
  return json;
}

std::string inherited_space(const ModelArgument& source, double cosine, Report& report) {
  if (!stage_output(source.card->decoder).embeddings) return "";
  if (cosine >= least_embedding_cosine) return report.json()["space"] = source.space();
  report.warning(
      fmt::format("its embeddings agree with the float model's to a cosine of {:.3f}, which is "
                  "under {}. It needs galleries of its own.",
                  cosine, least_embedding_cosine));
  return "";
}

}  // namespace npu
