// SPDX-License-Identifier: LGPL-2.1-or-later
// The Hungarian method, by shortest augmenting paths.
#include "npu/track/assignment.h"

#include <algorithm>
#include <limits>

namespace npu {

std::vector<std::optional<size_t>> assign(const std::vector<std::vector<float>>& worth) {
  constexpr double far = std::numeric_limits<double>::infinity();
  const size_t rows = worth.size();
  const size_t real_columns = rows == 0 ? 0 : worth[0].size();
  // Columns that are worth nothing are added until every row can have one.
  const size_t columns = std::max(rows, real_columns);
  const auto gain = [&](size_t row, size_t column) {
    return column < real_columns && worth[row][column] > 0 ? worth[row][column] : 0.0;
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
        // Among equals a free column ends the search, which keeps crowds of strangers cheap.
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

}  // namespace npu
