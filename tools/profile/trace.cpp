// SPDX-License-Identifier: LGPL-2.1-or-later
#include "profile/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "npu/base/json.h"
#include "profile/summary.h"

namespace npu {
namespace {

class Trace {
 public:
  Trace(const Profile& profile, double start_ms) : start_ms_(start_ms) {
    for (size_t i = 0; i < profile.elements.size(); ++i) names_.push_back(name_of(profile, i));
    add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "gst-npu"}}}});
  }

  void add_frame(const FrameProfile& frame) {
    std::vector<Step> steps = frame.steps;
    std::ranges::stable_sort(steps, {}, &Step::start_ms);
    const std::string name = fmt::format("frame {}", frame.id);
    Json whole{{"ph", "b"}, {"cat", "frame"}, {"name", "frame"}, {"id", frame.id}};
    whole["args"] = {{"pts", frame.pts}, {"crops", frame.crops}, {"age_ms", frame.age_ms}};
    add(whole, frame.captured_ms);
    whole["ph"] = "e";
    add(whole, frame.captured_ms + frame.age_ms);

    std::vector<const Step*> hops;
    for (const Step& step : steps) {
      add_slice(frame, step);
      if (hops.empty() || hops.back()->thread != step.thread) hops.push_back(&step);
    }
    for (size_t i = 0; hops.size() > 1 && i < hops.size(); ++i) {
      const char* phase = i == 0 ? "s" : i + 1 < hops.size() ? "t" : "f";
      add({{"ph", phase},
           {"cat", "flow"},
           {"name", name},
           {"id", frame.id},
           {"bp", "e"},
           {"tid", hops[i]->thread}},
          hops[i]->start_ms);
    }
  }

  std::string text() const {
    return "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" + events_ + "]}\n";
  }

 private:
  void add_slice(const FrameProfile& frame, const Step& step) {
    if (named_threads_.insert(step.thread).second) {
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"tid", step.thread},
           {"args", {{"name", names_[step.element]}}}});
    }
    add({{"ph", "X"},
         {"cat", "element"},
         {"name", names_[step.element]},
         {"tid", step.thread},
         // The file rounds to a tenth of a microsecond, which must not push a slice past its
         // parent.
         {"dur", std::max(0.0, std::floor(step.span_ms * 1e4 - 1.5) / 10)},
         {"args",
          {{"frame", frame.id},
           {"own_ms", step.own_ms},
           {"cpu_ms", step.cpu_ms},
           {"queued_ms", step.queued_ms},
           {"depth", step.depth}}}},
        step.start_ms);
  }

  void add(Json event, std::optional<double> time_ms = std::nullopt) {
    event["pid"] = 1;
    if (time_ms) event["ts"] = std::round((*time_ms - start_ms_) * 1e4) / 10;
    events_ += (events_.empty() ? "" : ",\n") + to_text(event);
  }

  double start_ms_;
  std::vector<std::string> names_;
  std::set<int> named_threads_;
  std::string events_;
};

}  // namespace

std::string trace_of(const Profile& profile) {
  std::map<uint64_t, const FrameProfile*> frames;
  double start_ms = 0;  // Perfetto drops events at negative times.
  for (const auto* list : {&profile.slowest, &profile.recent}) {
    for (const FrameProfile& frame : *list) {
      frames[frame.id] = &frame;
      start_ms = std::min(start_ms, frame.captured_ms);
    }
  }
  Trace trace(profile, start_ms);
  for (const auto& [id, frame] : frames) trace.add_frame(*frame);
  return trace.text();
}

}  // namespace npu
