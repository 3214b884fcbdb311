// SPDX-License-Identifier: LGPL-2.1-or-later
#include "face_pipeline.h"

#include <gst/app/app.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <iostream>

#include "gst/npu/metas.h"
#include "npu/model/catalogue.h"
#include "photograph.h"

namespace npu {
namespace {

using Clock = std::chrono::steady_clock;

/// Enough to keep both stages busy.
constexpr size_t photographs_in_flight = 8;

class FacePipeline {
 public:
  /// `source` is the start of a launch line, with an element named source.
  FacePipeline(const FaceModels& models, const std::string& source) {
    load_plugin();
    const auto embeds = [&](const std::string& model) {
      return load_card(model, models.backend).decoder.type == "embedding";
    };
    if (embeds(models.detector))
      throw Error("--detector is {}, which finds no faces", models.detector);
    if (!embeds(models.embedder))
      throw Error("--embedder is {}, which gives no embeddings", models.embedder);
    const std::string line = source +
                             " ! npupyramid ! npuinfer name=detector leaky=true ! npupostproc"
                             " ! npuresizer ! npuinfer name=embedder ! npupostproc"
                             " ! appsink name=sink sync=false async=false";
    g_autoptr(GError) error = nullptr;
    pipeline_.reset(gst_parse_launch(line.c_str(), &error));
    if (error) throw Error("cannot build the pipeline: {}", error->message);
    for (const auto& [name, model] :
         {std::pair("detector", models.detector), {"embedder", models.embedder}}) {
      g_object_set(element(name).get(), "model", model.c_str(), "backend", models.backend.c_str(),
                   "device", models.device.c_str(), nullptr);
    }
  }

  ~FacePipeline() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  ObjectRef<GstElement> element(const char* name) const {
    return ObjectRef<GstElement>(gst_bin_get_by_name(GST_BIN(pipeline_.get()), name));
  }

  void play() {
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
    check_bus();
  }

  /// The next frame; none at the end of the stream or after `deadline`.
  Buffer pull(Clock::time_point deadline = Clock::time_point::max()) {
    const ObjectRef<GstElement> sink = element("sink");
    while (Clock::now() < deadline) {
      const MiniRef<GstSample> sample(
          gst_app_sink_try_pull_sample(GST_APP_SINK(sink.get()), 50 * GST_MSECOND));
      check_bus();
      if (sample) return Buffer(gst_buffer_ref(gst_sample_get_buffer(sample.get())));
      if (gst_app_sink_is_eos(GST_APP_SINK(sink.get()))) break;
    }
    return nullptr;
  }

 private:
  void check_bus() {
    const ObjectRef<GstBus> bus(gst_element_get_bus(pipeline_.get()));
    const auto kinds = static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
    while (const MiniRef<GstMessage> message{gst_bus_pop_filtered(bus.get(), kinds)}) {
      g_autoptr(GError) error = nullptr;
      if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(message.get(), &error, nullptr);
        throw Error("{}", error->message);
      }
      gst_message_parse_warning(message.get(), &error, nullptr);
      std::cerr << "gst-npu: warning: " << error->message << '\n';
    }
  }

  ObjectRef<GstElement> pipeline_;
};

/// Returns why the photograph could not be read, or nothing.
std::string push_photograph(GstElement* source, const std::string& path) {
  try {
    const Photograph photograph = read_photograph(path);
    const Caps caps(gst_video_info_to_caps(&photograph.info));
    const MiniRef<GstSample> sample(
        gst_sample_new(photograph.buffer.get(), caps.get(), nullptr, nullptr));
    gst_app_src_push_sample(GST_APP_SRC(source), sample.get());
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void FaceModels::add_options(const Command& command) {
  command.option("--detector", detector, "The model that finds faces")
      .option("--embedder", embedder, "The model that makes embeddings")
      .option("--backend", backend, "The runtime for both")
      .option("--device", device, "That runtime's device");
}

std::string load_plugin() {
  gst_init(nullptr, nullptr);
  ObjectRef<GstPlugin> plugin(gst_plugin_load_by_name("npu"));
  if (!plugin) {
    const auto in_build_tree =
        std::filesystem::canonical("/proc/self/exe").parent_path() / "../plugins/libgstnpu.so";
    plugin.reset(gst_plugin_load_file(in_build_tree.lexically_normal().c_str(), nullptr));
  }
  if (!plugin)
    throw Error("GStreamer cannot find the npu plugin. Add its folder to GST_PLUGIN_PATH.");
  return gst_plugin_get_filename(plugin.get());
}

void look_at_photographs(const FaceModels& models, const std::vector<std::string>& paths,
                         const std::function<void(size_t, const Look&)>& take) {
  FacePipeline pipeline(models, "appsrc name=source format=time max-bytes=0");
  pipeline.play();
  const ObjectRef<GstElement> source = pipeline.element("source");
  std::deque<Look> pending;
  for (size_t taken = 0; taken < paths.size(); ++taken) {
    while (pending.size() < photographs_in_flight && taken + pending.size() < paths.size()) {
      pending.push_back({{}, push_photograph(source.get(), paths[taken + pending.size()])});
    }
    Look& look = pending.front();
    if (look.unreadable.empty()) {
      const Buffer frame = pipeline.pull();
      if (!frame) throw Error("the pipeline ended before {}", paths[taken]);
      look.results = *Meta<Results>::find(frame.get());
    }
    take(taken, look);
    pending.pop_front();
  }
}

void look_at_camera(const FaceModels& models, const std::string& camera,
                    std::chrono::seconds patience,
                    const std::function<bool(std::chrono::nanoseconds, const Results&)>& take) {
  const bool is_uri = camera.find("://") != std::string::npos;
  FacePipeline pipeline(models, is_uri ? "uridecodebin name=source ! videoconvert"
                                       : "v4l2src name=source ! decodebin ! videoconvert");
  g_object_set(pipeline.element("source").get(), is_uri ? "uri" : "device", camera.c_str(),
               nullptr);
  g_object_set(pipeline.element("sink").get(), "max-buffers", 1, nullptr);
  pipeline.play();
  const Clock::time_point deadline = Clock::now() + patience;
  while (const Buffer frame = pipeline.pull(deadline)) {
    const auto results = Meta<Results>::find(frame.get());
    const std::chrono::nanoseconds time(GST_BUFFER_PTS(frame.get()));
    if (results->inferred && !take(time, *results)) return;
  }
}

const Object& most_central(const std::vector<Object>& faces, Size frame) {
  const Point middle = Box::of(frame).centre();
  return *std::ranges::min_element(faces, {}, [&](const Object& face) {
    return std::hypot(face.box.centre().x - middle.x, face.box.centre().y - middle.y);
  });
}

}  // namespace npu
