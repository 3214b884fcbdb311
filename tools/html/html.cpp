// SPDX-License-Identifier: LGPL-2.1-or-later
#include "html/html.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "npu/base/handle.h"

namespace npu {
namespace {

using GlibText = Handle<char, g_free>;

constexpr const char* style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2933; background: #fff; max-width: 1040px;
       margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; margin-bottom: .3em }
h2 { font-size: 1.1em; margin: 1.8em 0 .2em }
h2 + p { color: #616e7c; margin: 0 0 .6em }
section { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; margin: .5em 0 }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #e4e7eb }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
summary { cursor: pointer; padding: .15em 0 }
svg { display: block; font-size: 12px; fill: #1f2933 }
)";

GlibText valid(std::string_view text) {
  return GlibText(g_utf8_make_valid(text.empty() ? "" : text.data(), std::ssize(text)));
}

}  // namespace

std::string escaped(std::string_view text) {
  return GlibText(g_markup_escape_text(valid(text).get(), -1)).get();
}

std::string html_table(const Rows& rows) {
  std::string html = "<table>";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escaped(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

std::string html_section(const std::string& title, const std::string& lead,
                         const std::string& body) {
  return fmt::format("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", escaped(title), escaped(lead),
                     body);
}

std::string html_page(const std::string& title, const std::string& lead, const std::string& body) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" "
      "href=\"data:,\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n<p>{2}</p>\n{3}</html>\n",
      escaped(title), style, escaped(lead), body);
}

void Svg::rect(double x, double y, double width, double height, const std::string& colour,
               const std::string& tip) {
  shapes_ += fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" rx=\"2\" "
      "fill=\"{}\">{}</rect>\n",
      x, y, std::max(width, 0.0), height, colour,
      tip.empty() ? "" : "<title>" + escaped(tip) + "</title>");
}

void Svg::text(double x, double y, const std::string& words, Anchor anchor) {
  constexpr std::array anchors{"start", "middle", "end"};
  shapes_ += fmt::format(
      "<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" pointer-events=\"none\">{}</text>\n", x,
      y, anchors.at(static_cast<size_t>(anchor)), escaped(words));
}

void Svg::path(const std::string& outline, const std::string& colour, double width) {
  shapes_ += fmt::format(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\" "
      "stroke-linejoin=\"round\"/>\n",
      outline, colour, width);
}

void Svg::legend(double x, double y,
                 const std::vector<std::pair<std::string, std::string>>& items) {
  for (const auto& [colour, name] : items) {
    rect(x, y - 10, 11, 11, colour);
    text(x + 16, y, name);
    x += 34 + 6.6 * static_cast<double>(name.size());
  }
}

std::string Svg::html(double width, double height) const {
  return fmt::format("<svg width=\"{:.0f}\" height=\"{:.0f}\" role=\"img\">\n{}</svg>\n", width,
                     height, shapes_);
}

std::vector<double> ticks_to(double most) {
  most = std::clamp(most, 1e-6, 1e18);
  double step = std::pow(10, std::floor(std::log10(most / 6)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= most / step > 6 ? factor : 1;
  std::vector<double> ticks{0};
  while (ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

std::string shortened(const std::string& text, int letters) {
  const GlibText whole = valid(text);
  if (g_utf8_strlen(whole.get(), -1) <= letters) return whole.get();
  return GlibText(g_utf8_substring(whole.get(), 0, letters - 1)).get() + std::string("…");
}

}  // namespace npu
