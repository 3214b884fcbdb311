// SPDX-License-Identifier: LGPL-2.1-or-later
#include "profile/presentation.h"

#include "cli/files.h"
#include "npu/base/file.h"
#include "npu/base/text.h"
#include "profile/budget.h"
#include "profile/page.h"
#include "profile/summary.h"
#include "profile/trace.h"

namespace npu {

std::string tables_of(const Profile& profile) {
  std::string text;
  for (const Rows& rows : {element_rows(profile), model_rows(profile), sink_rows(profile)}) {
    if (!rows.empty()) text += aligned(rows, Figures::right) + "\n\n";
  }
  text += process_sentence(profile) + '\n';
  if (const std::string latency = latency_sentence(profile); !latency.empty())
    text += latency + '\n';
  return text + bottleneck_sentence(profile);
}

void Presentation::add_options(const Command& command) {
  command.option("--html", html, "Write a page of charts")
      .option("--trace", trace, "Write the frames as Trace Event JSON, for Perfetto")
      .option("--budget", budgets,
              "Fail past these milliseconds: p99=50 from end to end, or ELEMENT:p95=20");
}

void Presentation::check(const std::vector<std::string>& inputs,
                         const std::string& another_output) const {
  for (const std::string& text : budgets) static_cast<void>(Budget(text));
  check_outputs({html, trace, another_output}, inputs);
}

Json summary_json(Profile profile) {
  profile.recent.clear();
  Json json = Json::parse(to_json(profile));
  json.erase("recent");
  if (profile.elements.empty()) return json;
  json["bottleneck"] = name_of(profile, bottleneck_of(profile));
  json["main_delay"] = main_delay_of(profile);
  return json;
}

void print_summary(const Profile& profile, Report& report) {
  report.json() = summary_json(profile);
  report.line(tables_of(profile));
  for (size_t i = 0; i < std::min<size_t>(3, profile.slowest.size()); ++i) {
    report.line((i == 0 ? "\nSlowest frames:\n  " : "  ") +
                frame_sentence(profile, profile.slowest[i]));
  }
}

void Presentation::conclude(const Profile& profile, Report& report) const {
  if (!html.empty()) write_file(html, page_of(profile));
  if (!trace.empty()) write_file(trace, trace_of(profile));
  std::vector<std::string> breaches;
  for (const std::string& text : budgets) {
    if (const auto breach = Budget(text).breach(profile)) breaches.push_back(*breach);
  }
  if (!budgets.empty()) report.json()["within_budget"] = breaches.empty();
  if (!breaches.empty()) throw Error("{}", join(breaches, "; "));
}

}  // namespace npu
