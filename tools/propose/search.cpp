// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "cli/report.h"

namespace npu {
namespace {

/// How many of the inputs that were tried on a few images are tried on all.
constexpr size_t finalists = 3;
/// Another input replaces a default one that passes only if it has at least this many stable
/// results.
constexpr double min_stable_to_override = 5;

/// Whether another way to fit the picture is clearly better than the default one.
bool is_better_fit(const Consistency& other, const Consistency& usual) {
  if (!other.passes() || !usual.passes()) return other.passes();
  return other.stable >= min_stable_to_override &&
         other.strength > usual.strength * usual.significant_ratio();
}

/// Whether `card` decodes one input's outputs better than `best`, which is the likelier by shape.
bool is_better_decoder(const TriedCard& card, const TriedCard& best) {
  if (card.total.passes() != best.total.passes()) return card.total.passes();
  const Decoder *own = card.candidate->decoder, *other = best.candidate->decoder;
  const bool give_objects = own->output_kind == Decoder::OutputKind::objects &&
                            other->output_kind == Decoder::OutputKind::objects;
  // The strengths of different kinds of result cannot be compared.
  if (own != other && !give_objects && best.total.passes()) return card.mean_fit > best.mean_fit;
  if (own == other && card.mean_fit > 1.2 * best.mean_fit) return true;
  // Anchors of another size hardly change an object's score or its movement.
  if (own == other && !card.candidate->spec.anchors.empty() && card.total.passes())
    return card.centre_spread < 0.95 * best.centre_spread;
  return card.total.strength > std::max(0.0, best.total.strength) * best.total.significant_ratio();
}

/// The card's strength. The family's default input gets a bonus, so that chance does not displace
/// it. `most_stable` is the highest number of stable results that any card has.
double adjusted_strength(const TriedCard& card, double most_stable) {
  if (card.input_name != describe(card.candidate->default_input)) return card.total.strength;
  if (most_stable < min_stable_to_override) return INFINITY;
  return card.total.strength * Consistency{.stable = most_stable}.significant_ratio();
}

/// Of two inputs that give different kinds of result, the one that suits its family better wins.
TriedCard best_of(const std::vector<TriedCard>& cards) {
  return std::ranges::max(cards, {}, [&](const TriedCard& card) {
    double fit = 0, most_stable = 0;
    for (const TriedCard& other : cards) {
      most_stable = std::max(most_stable, other.total.stable);
      if (other.candidate->decoder->output_kind == card.candidate->decoder->output_kind &&
          other.total.passes())
        fit = std::max(fit, other.mean_fit);
    }
    return std::tuple(card.total.passes(), fit, adjusted_strength(card, most_stable));
  });
}

/// The inputs to try besides `first`, without repeats.
std::vector<InputSpec> other_inputs(const Trials& trials, const InputSpec& first) {
  std::vector<InputSpec> all, others;
  for (const Candidate& candidate : trials.candidates) all.push_back(candidate.default_input);
  std::ranges::move(common_normalisations(first, trials.request.inputs()[0].info),
                    std::back_inserter(all));
  for (std::set seen{describe(first)}; const InputSpec& input : all) {
    if (seen.insert(describe(input)).second) others.push_back(input);
  }
  return others;
}

}  // namespace

SearchOutcome search_for_card(Trials& trials, Clock::time_point deadline, Report& report) {
  SearchOutcome outcome{};
  std::vector<size_t> all(trials.images.size());
  std::iota(all.begin(), all.end(), 0);
  const auto has_time = [&] {
    outcome.ran_out_of_time = Clock::now() > deadline;
    return !outcome.ran_out_of_time;
  };
  const auto try_input = [&](const InputSpec& input, std::span<const size_t> images, int views) {
    report.progress("runs", trials.runs(), 0);
    const std::vector<TriedCard> cards = trials.run(input, images, views);
    const TriedCard* best = cards.data();
    for (const TriedCard& card : std::span(cards).subspan(1)) {
      if (is_better_decoder(card, *best)) best = &card;
    }
    return *best;
  };
  const auto try_on_all = [&](const InputSpec& input) {
    const auto known = std::ranges::find(outcome.tried, describe(input), &TriedCard::input_name);
    if (known != outcome.tried.end()) return *known;
    return outcome.tried.emplace_back(try_input(input, all, Trials::all_views));
  };

  // The other inputs are screened on the images that seem to show something.
  const TriedCard first = try_on_all(trials.candidates.front().default_input);
  std::vector<size_t> few = first.best_images();
  few.resize(
      std::min(few.size(), std::max<size_t>(2, few.size() / (first.total.passes() ? 4 : 2))));
  std::vector<TriedCard> screened;
  for (const InputSpec& input : other_inputs(trials, first.input)) {
    if (has_time()) screened.push_back(try_input(input, few, 2));
  }
  std::ranges::stable_sort(screened, std::greater(),
                           [](const TriedCard& card) { return card.total.strength; });

  for (const TriedCard& card : std::span(screened).first(std::min(finalists, screened.size()))) {
    if (card.total.strength > 0 && has_time()) try_on_all(card.input);
  }
  if (has_time()) try_on_all(best_of(outcome.tried).candidate->default_input);
  TriedCard& best = outcome.best = best_of(outcome.tried);
  const auto refitted = alternative_fit(best.input, *best.candidate->decoder);
  if (refitted && has_time()) {
    if (best.input.fit == Fit::letterbox || best.input.fit == Fit::letterbox_corner)
      trials.limit_to_letterbox_resolution(*refitted);
    const TriedCard card = try_on_all(*refitted);
    if (is_better_fit(card.total, best.total)) best = card;
  }

  for (const TriedCard& card : outcome.tried) {
    if (card.input_name != best.input_name && card.candidate == best.candidate &&
        card.total.strength * best.total.significant_ratio() > best.total.strength)
      outcome.tied_inputs.push_back(card.input_name);
  }
  for (const TriedCard& card : screened) {
    if (std::ranges::count(outcome.tried, card.input_name, &TriedCard::input_name) == 0)
      outcome.tried.push_back(card);
  }
  return outcome;
}

int image_budget(Clock::duration time, Clock::duration run) {
  // The default input, the finalists and one other fit in all views, and ten inputs on a quarter.
  constexpr int runs_for_each = (finalists + 2) * Trials::all_views + 10 * 2 / 4;
  return static_cast<int>(
      std::clamp<int64_t>(time / (runs_for_each * run + Clock::duration(1)), 2, 1000));
}

}  // namespace npu
