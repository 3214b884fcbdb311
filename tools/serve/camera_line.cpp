// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/camera_line.h"

#include "gst/npu/queries.h"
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

CameraLine CameraLine::check(const std::string& written) {
  CameraLine line{written};
  if (trim(written).empty()) return line;
  Pipeline trial({fmt::format("appsrc name=npu_source ! {} ! fakesink async=false", written)});
  if (const ObjectRef<GstPad> loose{gst_bin_find_unlinked_pad(GST_BIN(trial.get()), GST_PAD_SINK)})
    throw Error("nothing leads to {}. Is a ! missing?",
                GST_OBJECT_NAME(GST_PAD_PARENT(loose.get())));
  adapt_to_service(trial);
  line.has_pyramid = !trial.elements_of("npupyramid").empty();
  line.has_zones = !trial.elements_of("npuzones").empty();
  for (const auto& match : trial.elements_of("npumatch")) {
    if (!is_unset(match.get(), "gallery"))
      line.galleries.push_back(text_property(match, "gallery"));
  }
  for (const auto& overlay : trial.elements_of("npuoverlay")) {
    line.draws = true;
    for (const std::string& label : split(text_property(overlay, "blur"), ","))
      line.blur += label + ',';
  }
  trial.start(GST_STATE_PAUSED);
  // An element answers this once its model has loaded, or has failed to.
  RequirementsQuery::ask(
      ObjectRef<GstPad>(gst_element_get_static_pad(trial.element("npu_source").get(), "src"))
          .get());
  trial.throw_if_failed();
  return line;
}

std::string CameraLine::completed() const {
  if (trim(written).empty()) return "npupyramid";
  return has_pyramid ? written : "npupyramid ! " + written;
}

}  // namespace npu
