// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/assignment.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

namespace npu {

namespace {

/// The Hungarian method by shortest augmenting paths, on the listed matches only. Rows are placed
/// one at a time. A search finds the cheapest chain of rows that give up their columns, and ends at
/// a free column or at a row that stays unmatched.
class Solver {
 public:
  explicit Solver(std::span<const Match> possible) {
    for (const Match& match : possible) {
      rows_.resize(std::max(rows_.size(), match.row + 1));
      columns_.resize(std::max(columns_.size(), match.column + 1));
      rows_[match.row].possible.push_back(&match);
    }
  }

  std::vector<Match> solve() {
    for (size_t row = 0; row < rows_.size(); ++row) place(row);
    std::vector<Match> matches;
    for (const Row& row : rows_) {
      if (row.chosen) matches.push_back(*row.chosen);
    }
    return matches;
  }

 private:
  static constexpr double unreached = std::numeric_limits<double>::infinity();

  struct Row {
    std::vector<const Match*> possible;
    const Match* chosen = nullptr;
  };
  struct Column {
    const Match* chosen = nullptr;
    double price = 0;
    // The state of the current search.
    double distance = unreached;
    const Match* reached_by = nullptr;
    bool visited = false;
  };
  /// The cheapest end of a chain so far: `row` takes `match`, or nothing if that is null.
  struct End {
    double distance;
    size_t row;
    const Match* match;
  };

  double cost(const Match& match) const { return columns_[match.column].price - match.weight; }

  void reach_from(size_t row, double base, End& end) {
    if (base < end.distance) end = {base, row, nullptr};
    for (const Match* match : rows_[row].possible) {
      Column& column = columns_[match->column];
      const double distance = base + cost(*match);
      if (column.visited || distance >= std::min(column.distance, end.distance)) continue;
      if (!column.chosen) {
        end = {distance, row, match};
        continue;
      }
      if (column.distance == unreached) reached_.push_back(&column);
      column.distance = distance;
      column.reached_by = match;
      nearest_.emplace(-distance, match->column);
    }
  }

  void place(size_t row) {
    End end{unreached, row, nullptr};
    reach_from(row, 0, end);
    while (!nearest_.empty()) {
      Column& column = columns_[nearest_.top().second];
      nearest_.pop();
      if (column.visited || column.distance >= end.distance) continue;
      column.visited = true;
      reach_from(column.chosen->row, column.distance - cost(*column.chosen), end);
    }
    // Each row of the chain takes its new column, and the row before it takes the one it gave up.
    for (End step = end;;) {
      const Match* given_up = std::exchange(rows_[step.row].chosen, step.match);
      if (step.match) columns_[step.match->column].chosen = step.match;
      if (!given_up) break;
      step.match = columns_[given_up->column].reached_by;
      step.row = step.match->row;
    }
    for (Column* column : reached_) {
      if (column->visited) column->price += end.distance - column->distance;
      column->distance = unreached;
      column->visited = false;
    }
    reached_.clear();
  }

  std::vector<Row> rows_;
  std::vector<Column> columns_;
  std::vector<Column*> reached_;
  std::priority_queue<std::pair<double, size_t>> nearest_;
};

}  // namespace

std::vector<Match> assign(std::span<const Match> possible) { return Solver(possible).solve(); }

}  // namespace npu
