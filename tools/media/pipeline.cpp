// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/pipeline.h"

#include <gst/app/app.h>

#include <filesystem>

#include "cli/report.h"
#include "npu/base/error.h"
#include "npu/base/modules.h"
#include "npu/base/text.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

Error error_in(GstMessage* message) {
  return Error("{}: {}", GST_MESSAGE_SRC_NAME(message), error_text(message));
}

}  // namespace

std::string error_text(GstMessage* message) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* debug = nullptr;
  gst_message_parse_error(message, &error, &debug);
  // The debug text has the place in the source, and then often the cause on a line of its own.
  const std::vector<std::string> details = split(debug ? debug : "", "\n");
  return error->message + (details.size() > 1 ? ' ' + details.back() : "");
}

std::string load_plugin() {
  gst_init(nullptr, nullptr);
  ObjectRef<GstPlugin> plugin(gst_plugin_load_by_name("npu"));
  if (!plugin) {
    // An installation outside GStreamer's own prefix has it beside the core library.
    const auto beside_core =
        std::filesystem::weakly_canonical(library_folder() + "/gstreamer-1.0/libgstnpu.so");
    plugin.reset(gst_plugin_load_file(beside_core.c_str(), nullptr));
  }
  if (!plugin) {
    throw Error("GStreamer cannot find the npu plugin. Add its folder to GST_PLUGIN_PATH.");
  }
  return gst_plugin_get_filename(plugin.get());
}

bool is_unset(GstElement* element, const char* property) {
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), property);
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), property, &value);
  return g_param_value_defaults(spec, &value);
}

Pipeline::Pipeline(const std::vector<std::string>& words) {
  load_plugin();
  std::vector<const char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].c_str();
  g_autoptr(GError) error = nullptr;
  GstElement* made = words.size() == 1 ? gst_parse_launch(pointers[0], &error)
                                       : gst_parse_launchv(pointers.data(), &error);
  if (made) pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(made)));
  if (error) throw Error("cannot build the pipeline: {}", error->message);
  if (!GST_IS_PIPELINE(made)) throw Error("a pipeline takes at least two elements, joined by !");
}

Pipeline::~Pipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

ObjectRef<GstElement> Pipeline::element(const char* name) const {
  return ObjectRef<GstElement>(gst_bin_get_by_name(GST_BIN(get()), name));
}

std::vector<ObjectRef<GstElement>> Pipeline::elements_of(std::string_view factory) const {
  std::vector<ObjectRef<GstElement>> found;
  g_autoptr(GstIterator) from_the_sink = gst_bin_iterate_sorted(GST_BIN(get()));
  g_auto(GValue) item = G_VALUE_INIT;
  while (gst_iterator_next(from_the_sink, &item) == GST_ITERATOR_OK) {
    ObjectRef<GstElement> one(GST_ELEMENT(g_value_dup_object(&item)));
    if (GST_OBJECT_NAME(gst_element_get_factory(one.get())) == factory)
      found.insert(found.begin(), std::move(one));
  }
  return found;
}

void Pipeline::start(GstState state) {
  if (gst_element_set_state(get(), state) != GST_STATE_CHANGE_FAILURE) return;
  throw_if_failed();
  throw Error("the pipeline does not start, and no element says why");
}

void Pipeline::throw_if_failed() {
  const ObjectRef<GstBus> bus(gst_element_get_bus(get()));
  if (const MiniRef<GstMessage> message{gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR)})
    throw error_in(message.get());
}

bool Pipeline::wait(Clock::duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  const ObjectRef<GstBus> bus(gst_element_get_bus(get()));
  while (const MiniRef<GstMessage> message{
      gst_bus_timed_pop(bus.get(), std::max(deadline - Clock::now(), 0ns) / 1ns)}) {
    g_autoptr(GError) error = nullptr;
    switch (message->type) {
      case GST_MESSAGE_EOS: return true;
      case GST_MESSAGE_LATENCY: gst_bin_recalculate_latency(GST_BIN(get())); break;
      case GST_MESSAGE_ERROR: throw error_in(message.get());
      case GST_MESSAGE_WARNING:
        gst_message_parse_warning(message.get(), &error, nullptr);
        print_warning(error->message);
        break;
      default: break;
    }
  }
  return false;
}

Buffer Pipeline::pull(Clock::time_point deadline) {
  const ObjectRef<GstElement> sink = element("sink");
  while (Clock::now() < deadline) {
    const MiniRef<GstSample> sample(
        gst_app_sink_try_pull_sample(GST_APP_SINK(sink.get()), 50 * GST_MSECOND));
    wait(0s);
    if (sample) return Buffer(gst_buffer_ref(gst_sample_get_buffer(sample.get())));
    if (gst_app_sink_is_eos(GST_APP_SINK(sink.get()))) break;
  }
  return nullptr;
}

}  // namespace npu
