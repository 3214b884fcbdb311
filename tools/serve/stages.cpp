// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/stages.h"

#include "media/pipeline.h"
#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {
namespace {

std::string text_property(const ObjectRef<GstElement>& element, const char* name) {
  g_autofree char* value = nullptr;
  g_object_get(element.get(), name, &value, nullptr);
  return value ? value : "";
}

}  // namespace

Stages Stages::check(const std::string& line) {
  Stages stages;
  if (trim(line).empty()) return stages;
  Pipeline trial({fmt::format("appsrc ! {} ! fakesink async=false", line)});
  const auto has = [&](const char* factory) { return !trial.elements_of(factory).empty(); };
  stages.line = has("npupyramid") ? line : "npupyramid ! " + line;
  if (has("npupostproc") && !has("npudetect") && !has("nputracker")) {
    const size_t end = stages.line.find('!', stages.line.find("npupostproc"));
    stages.line.insert(std::min(end, stages.line.size()), " ! nputracker ");
  }
  for (const auto& match : trial.elements_of("npumatch")) {
    if (stages.gallery.empty()) stages.gallery = text_property(match, "gallery");
  }
  for (const auto& overlay : trial.elements_of("npuoverlay")) {
    stages.draws = true;
    for (const std::string& label : split(text_property(overlay, "blur"), ","))
      stages.blur += label + ',';
  }
  trial.check_start();
  return stages;
}

}  // namespace npu
