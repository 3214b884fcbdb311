// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <cmath>

#include "eval/identify.h"
#include "html/html.h"
#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {

std::string identify_page(const std::string& lead, const std::vector<IdentifyTrials>& trials,
                          const std::vector<IdentifyRates>& marked, const Rows& table,
                          const Rows& conditions) {
  constexpr double left = 60, top = 50, width = 780, height = 340;
  constexpr int decades = 4;
  constexpr std::array colours{"#2a6fdb", "#e07b00", "#1f9d55", "#c2255c", "#7048e8"};
  double lowest = 0.8;
  for (const IdentifyRates& rates : marked)
    lowest = std::min(lowest, std::max(0.0, std::floor(10 * rates.named_rightly - 1) / 10));
  const auto x_of = [&](double share) {
    return left + width * std::max(0.0, 1 + std::log10(std::max(share, 1e-9)) / decades);
  };
  const auto y_of = [&](double share) {
    return top + height * std::min(1.0, (1 - share) / (1 - lowest));
  };

  Svg svg;
  for (const char* percent : {"0.01", "0.1", "1", "10", "100"}) {
    const double x = x_of(parse_number<double>(percent).value_or(1) / 100);
    svg.path(fmt::format("M{:.1f} {}v{}", x, top, height), "#8884");
    svg.text(x, top + height + 18, fmt::format("{}%", percent), Svg::Anchor::middle);
  }
  for (int step = 0; step <= 10; ++step) {
    const double share = lowest + (1 - lowest) * step / 10;
    svg.path(fmt::format("M{} {:.1f}h{}", left, y_of(share), width), "#8884");
    svg.text(left - 8, y_of(share) + 4, fmt::format("{:.0f}%", 100 * share), Svg::Anchor::end);
  }
  svg.text(left + width / 2, top + height + 40, "Strangers named", Svg::Anchor::middle);
  svg.text(0, top - 14, "Enrolled people named rightly");
  std::vector<std::pair<std::string, std::string>> legend;
  for (size_t i = 0; i < trials.size(); ++i) {
    const std::string colour = colours[i % colours.size()];
    std::string outline;
    for (int step = 0; step <= 500; ++step) {
      const IdentifyRates rates = trials[i].rates(static_cast<float>(step) / 500);
      outline += fmt::format("{}{:.1f} {:.1f}", step == 0 ? 'M' : 'L', x_of(rates.strangers_named),
                             y_of(rates.named_rightly));
      if (rates.strangers_named == 0 || rates.named_rightly < lowest) break;
    }
    svg.path(outline, colour, 2);
    svg.rect(x_of(marked[i].strangers_named) - 4, y_of(marked[i].named_rightly) - 4, 8, 8, colour);
    legend.emplace_back(colour, fmt::format("{} enrolled", trials[i].enrolled()));
  }
  svg.legend(left + 200, top - 24, legend);
  return html_page(
      "Identification", lead,
      html_section("Rates", "", html_table(table)) +
          (conditions.empty() ? "" : html_section("Conditions", "", html_table(conditions))) +
          html_section("Curves",
                       "Each curve shows every threshold, and its square the one in the table.",
                       svg.html(left + width + 30, top + height + 50)));
}

}  // namespace npu
