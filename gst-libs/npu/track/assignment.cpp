// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/assignment.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>

namespace npu {
namespace {

/// The Hungarian method, by shortest augmenting paths. It gives each row's column.
std::vector<std::optional<size_t>> best_columns(const std::vector<std::vector<float>>& weight) {
  constexpr double far = std::numeric_limits<double>::infinity();
  const size_t rows = weight.size();
  const size_t real_columns = weight[0].size();
  // Columns that are worth nothing are added until every row can have one.
  const size_t columns = std::max(rows, real_columns);
  const auto gain = [&](size_t row, size_t column) {
    return column < real_columns ? weight[row][column] : 0.0;
  };

  // Each search starts from one more column, which holds the row that is being placed.
  const size_t start = columns, nobody = rows;
  std::vector<size_t> holder(columns + 1, nobody), came_from(columns + 1);
  std::vector<double> row_price(rows), column_price(columns + 1);
  for (size_t row = 0; row < rows; ++row) {
    std::vector<double> distance(columns + 1, far);
    std::vector<bool> reached(columns + 1);
    holder[start] = row;
    size_t at = start;
    while (holder[at] != nobody) {
      reached[at] = true;
      size_t nearest = start;
      for (size_t column = 0; column < columns; ++column) {
        if (reached[column]) continue;
        const double cost =
            -gain(holder[at], column) - row_price[holder[at]] - column_price[column];
        if (cost < distance[column]) {
          distance[column] = cost;
          came_from[column] = at;
        }
        // Among equals a free column ends the search.
        if (distance[column] < distance[nearest] ||
            (distance[column] == distance[nearest] && holder[column] == nobody)) {
          nearest = column;
        }
      }
      const double step = distance[nearest];
      for (size_t column = 0; column <= columns; ++column) {
        if (reached[column]) row_price[holder[column]] += step;
        (reached[column] ? column_price : distance)[column] -= step;
      }
      at = nearest;
    }
    for (; at != start; at = came_from[at]) holder[at] = holder[came_from[at]];
  }

  std::vector<std::optional<size_t>> chosen(rows);
  for (size_t column = 0; column < real_columns; ++column) {
    if (holder[column] != nobody && gain(holder[column], column) > 0)
      chosen[holder[column]] = column;
  }
  return chosen;
}

/// The pairings that compete for rows and columns, directly or through others.
std::vector<std::vector<Match>> rival_groups(std::span<const Match> possible) {
  size_t rows = 0, columns = 0;
  for (const Match& one : possible) {
    rows = std::max(rows, one.row + 1);
    columns = std::max(columns, one.column + 1);
  }
  // Union-find over the rows, and after them the columns.
  std::vector<size_t> leader(rows + columns);
  std::iota(leader.begin(), leader.end(), 0);
  const auto head = [&](size_t at) {
    while (leader[at] != at) at = leader[at] = leader[leader[at]];
    return at;
  };
  for (const Match& one : possible) leader[head(rows + one.column)] = head(one.row);
  std::vector<std::vector<Match>> groups(rows);
  for (const Match& one : possible) groups[head(one.row)].push_back(one);
  std::erase_if(groups, std::ranges::empty);
  return groups;
}

}  // namespace

std::vector<Match> assign(std::span<const Match> possible) {
  std::vector<Match> chosen;
  for (const std::vector<Match>& rivals : rival_groups(possible)) {
    if (rivals.size() == 1) {
      chosen.push_back(rivals[0]);
      continue;
    }
    std::map<size_t, size_t> rows, columns;  // Their places in the group's own table.
    for (const Match& one : rivals) {
      rows.try_emplace(one.row, rows.size());
      columns.try_emplace(one.column, columns.size());
    }
    std::vector weight(rows.size(), std::vector<float>(columns.size()));
    for (const Match& one : rivals) weight[rows[one.row]][columns[one.column]] = one.weight;
    const auto best = best_columns(weight);
    std::ranges::copy_if(rivals, std::back_inserter(chosen), [&](const Match& one) {
      return best[rows[one.row]] == columns[one.column];
    });
  }
  return chosen;
}

}  // namespace npu
