// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/lfw.h"

#include <algorithm>
#include <map>

#include "cli/files.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {
namespace {

/// Returns the point midway between the two neighbouring similarities that split the pairs best.
float best_threshold(std::vector<std::pair<float, bool>> pairs) {
  std::ranges::sort(pairs);
  float threshold = pairs.front().first;
  int gain = 0, best_gain = 0;  // Right answers gained over answering "same" for every pair.
  for (size_t i = 0; i < pairs.size(); ++i) {
    gain += pairs[i].second ? -1 : 1;
    const float next = i + 1 < pairs.size() ? pairs[i + 1].first : pairs[i].first + 1;
    if (gain > best_gain && next > pairs[i].first) {
      best_gain = gain;
      threshold = (pairs[i].first + next) / 2;
    }
  }
  return threshold;
}

}  // namespace

LfwPairs read_lfw_pairs(const std::string& path, int max_folds) {
  LfwPairs list;
  std::map<std::string, size_t> known;
  size_t per_fold = 0, seen = 0;
  for_each_line(read_text(path), path, [&](const std::string& line) {
    std::vector<std::string> words = split(line, " \t");
    const auto count = [&](size_t i) {
      const int value = parse_number<int>(words[i]).value_or(0);
      if (value < 1) throw Error("expected a number from 1, not '{}'", words[i]);
      return value;
    };
    if (per_fold == 0) {
      if (words.size() != 2 || count(0) < 2)
        throw Error(
            "expected the number of folds, at least 2, and of same pairs in each, such as '10 "
            "300'");
      list.folds = count(0);
      per_fold = size_t{2} * count(1);
      return;
    }

    const bool same = words.size() == 3;
    if (same) words.insert(words.begin() + 2, std::string(words[0]));
    if (words.size() != 4) throw Error("expected 'name 1 2' or 'name 1 other 2', not '{}'", line);
    const auto image = [&](size_t i) {
      const std::string name = fmt::format("{0}/{0}_{1:04}.jpg", words[i], count(i + 1));
      const auto [entry, is_new] = known.try_emplace(name, list.images.size());
      if (is_new) list.images.push_back(name);
      return entry->second;
    };
    const int fold = static_cast<int>(seen++ / per_fold);
    if (max_folds == 0 || fold < max_folds) list.pairs.push_back({image(0), image(2), same, fold});
  });
  if (seen == 0) throw Error("{} lists no pairs", path);
  if (seen != per_fold * list.folds) {
    throw Error("{} has {} pairs, but its first line promises {}", path, seen,
                per_fold * list.folds);
  }
  if (max_folds > 0) list.folds = std::min(list.folds, max_folds);
  return list;
}

std::vector<FoldScore> score_lfw(const LfwPairs& list, std::span<const float> similarities) {
  std::vector<FoldScore> scores;
  for (int fold = 0; fold < list.folds; ++fold) {
    std::vector<std::pair<float, bool>> own, others;
    for (size_t i = 0; i < list.pairs.size(); ++i) {
      (list.pairs[i].fold == fold ? own : others).emplace_back(similarities[i], list.pairs[i].same);
    }
    const float threshold = best_threshold(others);
    const auto right = std::ranges::count_if(
        own, [&](const auto& pair) { return (pair.first >= threshold) == pair.second; });
    scores.push_back({static_cast<double>(right) / static_cast<double>(own.size()), threshold});
  }
  return scores;
}

}  // namespace npu
