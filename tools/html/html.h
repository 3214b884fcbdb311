// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "cli/report.h"

// The page layout and parts of the HTML reports. The pages load nothing and run no script.
namespace npu {

/// Escapes text for use in an HTML element or attribute.
std::string escaped(std::string_view text);

/// The first row is the heading.
std::string html_table(const Rows& rows);

/// `lead` is text, and `body` is HTML.
std::string html_section(const std::string& title, const std::string& lead,
                         const std::string& body);
std::string html_page(const std::string& title, const std::string& lead, const std::string& body);

/// A drawing. Colours are CSS, and every text is escaped.
class Svg {
 public:
  enum class Anchor { start, middle, end };

  /// `tip` is the tooltip.
  void rect(double x, double y, double width, double height, const std::string& colour,
            const std::string& tip = "");
  void text(double x, double y, const std::string& words, Anchor anchor = Anchor::start);
  /// `outline` is SVG path data.
  void path(const std::string& outline, const std::string& colour, double width = 1);
  /// A row of swatches, each a colour and a name.
  void legend(double x, double y, const std::vector<std::pair<std::string, std::string>>& items);
  std::string html(double width, double height) const;

 private:
  std::string shapes_;
};

/// Round values from 0 up to the first that reaches `most`.
std::vector<double> ticks_to(double most);

/// Shortens text to at most `letters` characters, ending with an ellipsis if it was cut.
std::string shortened(const std::string& text, int letters);

}  // namespace npu
