// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/stages.h"

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {
namespace {

std::string text_property(const ObjectRef<GstElement>& element, const char* name) {
  g_autofree char* value = nullptr;
  g_object_get(element.get(), name, &value, nullptr);
  return value ? value : "";
}

void insert_after(const Pipeline& pipeline, GstElement* before, const char* factory) {
  const ObjectRef<GstPad> output(gst_element_get_static_pad(before, "src"));
  const ObjectRef<GstPad> input(gst_pad_get_peer(output.get()));
  if (!input) throw Error("nothing follows {}", GST_OBJECT_NAME(before));
  GstElement* added = gst_element_factory_make(factory, nullptr);
  gst_bin_add(GST_BIN(pipeline.get()), added);
  gst_pad_unlink(output.get(), input.get());
  gst_element_link(before, added);
  gst_element_link_pads(added, "src", GST_PAD_PARENT(input.get()), GST_PAD_NAME(input.get()));
}

}  // namespace

void adapt_to_service(const Pipeline& pipeline) {
  const auto decoders = pipeline.elements_of("npupostproc");
  if (!decoders.empty() && pipeline.elements_of("npudetect").empty() &&
      pipeline.elements_of("nputracker").empty())
    insert_after(pipeline, decoders[0].get(), "nputracker");
  for (const auto& publisher : pipeline.elements_of("npupublish"))
    g_object_set(publisher.get(), "append", TRUE, nullptr);
}

Stages Stages::check(const std::string& written) {
  Stages stages{written};
  if (trim(written).empty()) return stages;
  Pipeline trial({fmt::format("appsrc ! {} ! fakesink async=false", written)});
  adapt_to_service(trial);
  stages.has_pyramid = !trial.elements_of("npupyramid").empty();
  stages.has_zones = !trial.elements_of("npuzones").empty();
  for (const auto& match : trial.elements_of("npumatch")) {
    if (stages.gallery.empty()) stages.gallery = text_property(match, "gallery");
  }
  for (const auto& overlay : trial.elements_of("npuoverlay")) {
    stages.draws = true;
    for (const std::string& label : split(text_property(overlay, "blur"), ","))
      stages.blur += label + ',';
  }
  trial.start(GST_STATE_PAUSED);
  return stages;
}

std::string Stages::line() const {
  if (trim(written).empty()) return "npupyramid";
  return has_pyramid ? written : "npupyramid ! " + written;
}

}  // namespace npu
