// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/candidates.h"

#include <algorithm>

#include "models/card_writer.h"
#include "npu/decode/registry.h"
#include "npu/model/card.h"
#include "npu/postprocess/plausibility.h"

namespace npu {
namespace {

/// Whether the input takes pixel values as they are, without a mean or a scale.
bool takes_raw_pixels(const TensorInfo& tensor) {
  return tensor.type != DataType::float32 && tensor.type != DataType::float16 &&
         tensor.quantisation.scale(0) == 1;
}

/// Adapts `pixels` to the model's channels, size and layout.
InputSpec for_model(InputSpec pixels, const DryRun& dry_run) {
  if (dry_run.shape.channels() != 3) pixels.format = dry_run.shape.format;
  if (pixels.format == PixelFormat::gray) {
    pixels.mean.fill(pixels.mean[1]);
    pixels.scale.fill(pixels.scale[1]);
  }
  if (takes_raw_pixels(dry_run.input)) {
    pixels.clear_normalisation();
    if (dry_run.input.type == DataType::int8 && dry_run.input.quantisation.scales.empty())
      pixels.mean.fill(128);
  }
  pixels.size = dry_run.shape.size;
  pixels.layout = dry_run.shape.layout;
  return pixels;
}

InputSpec default_input_of(const Decoder& decoder, const DecoderInput& outputs,
                           const DryRun& dry_run) {
  InputSpec input = decoder.default_input ? decoder.default_input(outputs) : InputSpec();
  if (decoder.name == "classification" && dry_run.shape.layout == Layout::nhwc)
    input = centred_input();
  // Ultralytics records the task, and trains all its models on levels from 0 to 1.
  if (!dry_run.metadata("task").empty()) {
    const InputSpec theirs = unit_input();
    std::tie(input.format, input.mean, input.scale) =
        std::tie(theirs.format, theirs.mean, theirs.scale);
  }
  return for_model(input, dry_run);
}

/// A blank picture has no objects, but even the least likely ones lie within it.
bool gives_plausible_boxes(const Decoder& decoder, DecoderSpec spec, const DryRun& dry_run) {
  if (decoder.output_kind != Decoder::OutputKind::objects) return true;
  spec.threshold = 0;
  spec.top_k = 20;
  spec.labels.clear();
  Decoded decoded = decoder.decode({spec, dry_run.shape.size, dry_run.outputs});
  // Rows of zeros only fill a table.
  std::erase_if(decoded.objects, [](const Object& object) { return object.box.area() == 0; });
  return !decoded.invalid && why_implausible(decoded.objects, dry_run.shape.size).empty();
}

DecoderSpec spec_of(const Decoder& decoder, const std::string& settings, const DryRun& dry_run) {
  Card card;
  parse_decoder(YamlValue::parse("type: " + decoder.name + "\n" + settings, decoder.name), card);
  if (!dry_run.labels.empty()) card.decoder.labels = dry_run.labels;
  complete_from_metadata(card.decoder, dry_run.metadata);
  return card.decoder;
}

/// Returns what `attempt` does, or an empty value if the decoder refuses the outputs.
template <class Attempt>
auto empty_on_error(const Attempt& attempt) -> decltype(attempt()) {
  try {
    return attempt();
  } catch (const Error&) {
    return {};
  }
}

std::optional<Candidate> candidate_of(const Decoder& decoder, const std::string& settings,
                                      const DryRun& dry_run) {
  const DecoderSpec spec = spec_of(decoder, settings, dry_run);
  const DecoderInput outputs{spec, dry_run.shape.size, dry_run.outputs};
  decoder.decode(outputs);
  const int fit = decoder.fit(outputs);
  if (fit == 0) return std::nullopt;
  // Implausible boxes for a blank picture are rare, so such a candidate is still tried on pictures.
  return Candidate{&decoder, settings, spec,
                   gives_plausible_boxes(decoder, spec, dry_run) ? fit : 0,
                   default_input_of(decoder, outputs, dry_run)};
}

}  // namespace

std::string Candidate::name() const {
  std::vector<std::string> parts{decoder->name};
  for (const std::string& line : split(settings, "\n")) {
    // The first level of anchors stands for all.
    if (line.starts_with('-') && parts.back() == "anchors:")
      parts.back() += line.substr(1) + " ...";
    if (!line.starts_with('-')) parts.push_back(line);
  }
  return join(parts);
}

std::vector<Candidate> find_candidates(const DryRun& dry_run) {
  std::vector<Candidate> candidates;
  for (const Decoder* decoder : all_decoders()) {
    if (!decoder->fit || dry_run.outputs.empty()) continue;
    const DecoderSpec defaults = spec_of(*decoder, "", dry_run);
    const auto variants = empty_on_error([&] {
      return decoder->variants ? decoder->variants({defaults, dry_run.shape.size, dry_run.outputs})
                               : std::vector<std::string>{""};
    });
    for (const std::string& settings : variants) {
      if (auto candidate =
              empty_on_error([&] { return candidate_of(*decoder, settings, dry_run); }))
        candidates.push_back(std::move(*candidate));
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::fit);
  return candidates;
}

std::vector<InputSpec> common_normalisations(const InputSpec& like, const TensorInfo& tensor) {
  const DecoderSpec none;
  const std::array normalisations{unit_input(), centred_input(), imagenet_input({none}),
                                  InputSpec(), InputSpec{.mean = {123, 117, 104}}};
  std::vector<InputSpec> inputs;
  for (const InputSpec& normalisation : normalisations) {
    for (const PixelFormat format : {PixelFormat::rgb, PixelFormat::bgr}) {
      InputSpec input = like;
      if (like.channels() == 3) input.format = format;
      for (size_t i = 0; i < 3 && !takes_raw_pixels(tensor); ++i) {
        const size_t from = like.channels() == 1 ? 1 : format == PixelFormat::bgr ? 2 - i : i;
        input.mean[i] = normalisation.mean[from];
        input.scale[i] = normalisation.scale[from];
      }
      inputs.push_back(input);
    }
  }
  return inputs;
}

std::optional<InputSpec> alternative_fit(const InputSpec& like, const Decoder& decoder) {
  InputSpec other = like;
  if (decoder.name == "ctc") {
    other.fit = like.fit == Fit::stretch ? Fit::text_line : Fit::stretch;
  } else if (decoder.output_kind == Decoder::OutputKind::objects) {
    other.fit = like.fit == Fit::stretch ? Fit::letterbox : Fit::stretch;
  } else {
    return std::nullopt;
  }
  other.pad.fill(other.fit == Fit::stretch ? 0 : 114);
  return other;
}

std::string describe(const InputSpec& input) {
  InputSpec pixels = input;
  pixels.size = {};
  pixels.layout.reset();
  pixels.pad = {};
  std::vector<std::string> parts;
  const Json keys = input_keys(pixels);
  for (const auto& [key, value] : keys.items()) {
    const std::string text = value.is_array()
                                 ? "[" + join(value.get<std::vector<std::string>>()) + "]"
                                 : value.get<std::string>();
    parts.push_back(key == "format" || key == "fit" ? text : fmt::format("{} {}", key, text));
  }
  if (input.fit == Fit::stretch) parts.emplace_back("stretch");
  return join(parts);
}

bool has_matching_class_count(const Candidate& candidate, const DryRun& dry_run,
                              std::vector<std::string> labels) {
  DecoderSpec spec = candidate.spec;
  spec.labels = std::move(labels);
  const auto decodes = [&] {
    return empty_on_error([&] {
      candidate.decoder->decode({spec, dry_run.shape.size, dry_run.outputs});
      return true;
    });
  };
  if (!decodes()) return false;
  spec.labels.resize(spec.labels.size() + 3, "more");
  return !decodes();
}

}  // namespace npu
