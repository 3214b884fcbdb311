// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/condition.h"

#include <algorithm>

#include "npu/base/enum_names.h"

namespace npu {
namespace {

using Effect = Condition::Effect;

constexpr EnumNames<Effect, 9> effect_names{
    {"masked", "panorama", "rain", "soft", "enlarged", "dark", "noisy", "compressed", "fps"}};
constexpr const char* all_conditions = "soft,enlarged,dark,noisy,compressed,masked";

/// What may follow an effect's name.
struct AmountRule {
  Effect effect;
  const char* usual;
  const char* meaning;
  double lowest, highest;
  bool takes_percentage = false;
};

constexpr std::array amount_rules{
    AmountRule{Effect::soft, "1%", "the blur's deviation in pixels", 0.1, 100, true},
    AmountRule{Effect::enlarged, "25%", "the pixels of the shorter side", 2, 8192, true},
    AmountRule{Effect::dark, "30%", "the level of white", 1, 255, true},
    AmountRule{Effect::noisy, "20", "the noise's deviation in levels", 1, 255},
    AmountRule{Effect::compressed, "10", "a JPEG quality", 1, 100},
    AmountRule{Effect::fps, "5", "frames a second", 1, 120},
};

Condition::Amount parse_amount(const AmountRule& rule, std::string_view text) {
  const bool is_percentage = rule.takes_percentage && text.ends_with('%');
  if (is_percentage) text.remove_suffix(1);
  const double number = parse_number<double>(text).value_or(0);
  const bool is_valid = is_percentage ? number >= 0.01 && number <= 100
                                      : number >= rule.lowest && number <= rule.highest;
  if (is_valid) return {number, is_percentage};
  throw Error("expected {}, from {} to {}{}, such as {}={}", rule.meaning, rule.lowest,
              rule.highest, rule.takes_percentage ? ", or a percentage" : "",
              effect_names.of(rule.effect), rule.usual);
}

Condition parse_condition(const std::string& text) {
  Condition condition{text, {}};
  for (const std::string& word : split(text, "+")) {
    const size_t equals = word.find('=');
    const bool has_amount = equals != std::string::npos;
    const Effect effect = effect_names.parse(word.substr(0, equals));
    if (condition.has(effect)) throw Error("it has {} twice", effect_names.of(effect));
    Condition::Amount& amount = condition.effects[effect];
    const auto* const rule = std::ranges::find(amount_rules, effect, &AmountRule::effect);
    if (rule != amount_rules.end()) {
      amount = parse_amount(*rule, has_amount ? word.substr(equals + 1) : rule->usual);
    } else if (has_amount) {
      throw Error("{} takes no amount", effect_names.of(effect));
    }
  }
  if (condition.effects.empty()) throw Error("expected a name, such as dark");
  return condition;
}

std::vector<Condition> parse_conditions(const ConditionOptions& options) {
  std::vector<Condition> conditions;
  for (const std::string& entry : split(options.conditions, ",")) {
    for (const std::string& text : split(entry == "all" ? all_conditions : entry, ",")) {
      conditions.push_back(
          with_context("--condition " + text, [&] { return parse_condition(text); }));
    }
  }
  if (conditions.empty() && !options.save.empty())
    throw Error("--save-pictures keeps the pictures of a condition, so give --condition too");
  return conditions;
}

Condition only_condition(const std::vector<Condition>& conditions) {
  if (conditions.size() > 1)
    throw Error("only `eval identify` takes several conditions. To combine them, join them with +");
  return conditions.empty() ? Condition() : conditions.front();
}

}  // namespace

void ConditionOptions::add_options(const Command& command) {
  command
      .option("--condition", conditions,
              "Degrade the pictures: soft, enlarged, dark, noisy, compressed, masked or rain; for "
              "a video also fps or panorama. Amounts and combinations go as in enlarged=56+dark")
      .option("--seed", seed, "Chooses the condition's noise, masks and rain")
      .option("--save-pictures", save, "Keep the degraded pictures in this folder");
}

std::vector<Condition> ConditionOptions::list() const {
  std::vector<Condition> chosen = parse_conditions(*this);
  for (const Condition& condition : chosen) {
    if (condition.has(Effect::fps) || condition.has(Effect::panorama))
      throw Error("--condition {}: fps and panorama are only for `eval video`", condition.name);
  }
  return chosen;
}

Condition ConditionOptions::for_pictures() const { return only_condition(list()); }

Condition ConditionOptions::for_video() const { return only_condition(parse_conditions(*this)); }

}  // namespace npu
