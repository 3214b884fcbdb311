// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/photo_pipeline.h"

#include <gst/app/app.h>

#include <deque>

#include "gst/npu/frame.h"
#include "gst/npu/metas.h"
#include "media/photograph.h"

namespace npu {
namespace {

/// Enough to keep two stages busy.
constexpr size_t photographs_in_flight = 8;

/// Returns why the photograph could not be read, or an empty string on success.
std::string push_photograph(GstElement* source, const std::string& path) try {
  const Photograph photograph = read_photograph(path);
  const Caps caps(gst_video_info_to_caps(&photograph.info));
  const MiniRef<GstSample> sample(
      gst_sample_new(photograph.buffer.get(), caps.get(), nullptr, nullptr));
  gst_app_src_push_sample(GST_APP_SRC(source), sample.get());
  return "";
} catch (const Error& error) {
  return error.what();
}

}  // namespace

std::string line_through(const std::string& stages, const std::string& source) {
  return source + " ! npupyramid ! " + stages + " ! appsink name=sink sync=false async=false";
}

void process_photographs(Pipeline& pipeline, const std::vector<std::string>& paths,
                         const std::function<void(size_t, const PhotoResults&)>& take) {
  pipeline.play();
  const ObjectRef<GstElement> source = pipeline.element("source");
  std::deque<PhotoResults> pending;
  for (size_t taken = 0; taken < paths.size(); ++taken) {
    while (pending.size() < photographs_in_flight && taken + pending.size() < paths.size()) {
      pending.push_back({{}, push_photograph(source.get(), paths[taken + pending.size()])});
    }
    PhotoResults& photo = pending.front();
    if (photo.unreadable.empty()) {
      const Buffer frame = pipeline.pull();
      if (!frame) throw Error("the pipeline ended before {}", paths[taken]);
      const auto results = Meta<Results>::find(frame.get());
      if (!results)
        throw Error("the pipeline gives no results. It needs an npuinfer and an npupostproc.");
      photo.results = *results;
    }
    take(taken, photo);
    pending.pop_front();
  }
}

}  // namespace npu
