// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/search_report.h"

namespace npu {
namespace {

void report_trials(const SearchOutcome& outcome, std::span<const Candidate> candidates,
                   Report& report) {
  Rows rows{{"Input", "best decoder", "pictures", "confident", "steady", "strength"}};
  for (const TriedCard& card : outcome.tried) {
    const Consistency& consistency = card.total;
    const std::string decoder = card.candidate->name();
    rows.push_back({card.input_name, decoder, std::to_string(card.by_image.size()),
                    fmt::format("{:.0f}", consistency.confident),
                    fmt::format("{:.0f}", consistency.stable),
                    fmt::format("{:.2f}", consistency.strength)});
    report.json()["tried"].push_back({{"input", card.input_name},
                                      {"decoder", decoder},
                                      {"pictures", card.by_image.size()},
                                      {"confident", consistency.confident},
                                      {"steady", consistency.stable},
                                      {"strength", consistency.strength}});
  }
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) names.push_back(candidate.name());
  report.json()["decoders_tried"] = names;
  report.line(fmt::format("\nDecoders tried:\n  {}\n\n{}", join(names, "\n  "),
                          aligned(rows, Figures::left)));
}

/// What the pictures leave open about the chosen card.
std::vector<std::string> caveats_of(const SearchOutcome& outcome) {
  const Candidate& chosen = *outcome.best.candidate;
  std::vector<std::string> caveats;
  if (!outcome.tied_inputs.empty())
    caveats.push_back(
        "The pictures do not rule out these inputs: " + join(outcome.tied_inputs, "; ") + ".");
  if (outcome.ran_out_of_time)
    caveats.emplace_back("The model is slow, so there was no time to try every input.");
  if (!chosen.spec.anchors.empty())
    caveats.emplace_back(
        "The anchors are the best of the family's usual sets. Check the boxes' sizes.");
  if (chosen.decoder->output_kind == Decoder::OutputKind::embedding)
    caveats.emplace_back(
        "Pictures without names say little about an embedding. Run `gst-npu eval`.");
  return caveats;
}

}  // namespace

std::string report_search(const SearchOutcome& outcome, std::span<const Candidate> candidates,
                          Report& report) {
  report_trials(outcome, candidates, report);
  const Consistency& consistency = outcome.best.total;
  if (!consistency.passes()) {
    throw Error(
        "no card fits. None of those tried gives confident results that follow the picture when it "
        "is shifted, mirrored or scaled, and differ between pictures. Use pictures that show what "
        "the model was made for, name a --detector if it takes crops, or write the card by hand.");
  }
  const size_t pictures = outcome.best.by_image.size();
  const bool is_sure =
      consistency.stable >= 10 && consistency.stable_share() >= 0.7 &&
      outcome.best.candidate->decoder->output_kind != Decoder::OutputKind::embedding;
  const std::vector<std::string> caveats = caveats_of(outcome);
  report.json().update({{"confidence", is_sure ? "sure" : "likely"}, {"doubts", caveats}});
  const std::string summary = fmt::format(
      "{}: {:.0f} of {:.0f} confident results in {} picture{} hold when the picture is moved.",
      is_sure ? "Sure" : "Likely", consistency.stable, consistency.confident, pictures,
      pictures == 1 ? "" : "s");
  report.line("\n" + summary);
  for (const std::string& caveat : caveats) report.line(caveat);
  return summary;
}

}  // namespace npu
