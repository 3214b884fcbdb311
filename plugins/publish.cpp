// SPDX-License-Identifier: LGPL-2.1-or-later
// npupublish: ... ! npupostproc ! npupublish location=seen.jsonl source=door ! fakesink
#include "base/registration.h"
#include "npu/results/json.h"
#include "npu/results/line_file.h"

namespace npu {
namespace {

struct PublishSettings {
  std::string location = "-";
  std::string source;
  bool embeddings = false;
  bool masks = false;
  bool append = false;
};

class PublishElement : public ElementWith<PublishSettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    const auto before = std::exchange(applied_, settings());
    const std::string& location = applied_->location;
    if (file_ && before->location == location) return;
    if (location.empty() || location.find("://") != std::string::npos) {
      throw Error("location is '{}', but must be a file, or - for standard output", location);
    }
    file_.emplace(location, LineFile::Options{applied_->append, applied_->embeddings});
  }

  void stop() override {
    file_.reset();
    frames_ = 0;
  }

  void process(GstBuffer* buffer) override {
    FrameStamp stamp{frames_++, std::nullopt, capture_time(buffer), applied_->source};
    if (GST_BUFFER_PTS_IS_VALID(buffer)) {
      stamp.pts = static_cast<double>(GST_BUFFER_PTS(buffer)) / GST_SECOND;
    }
    file_->write(result_line(stamp, results_of(buffer), {applied_->embeddings, applied_->masks}));
  }

 private:
  /// Now, less the frame's age if it came from a live source.
  std::chrono::system_clock::time_point capture_time(GstBuffer* buffer) {
    const auto now = std::chrono::system_clock::now();
    const GstClockTime captured = running_time_of(buffer);
    const GstClockTime clock = gst_element_get_current_running_time(self());
    if (!live() || !GST_CLOCK_TIME_IS_VALID(clock) || captured > clock) return now;
    return now - std::chrono::nanoseconds(clock - captured);
  }

  std::shared_ptr<const PublishSettings> applied_;
  std::optional<LineFile> file_;
  uint64_t frames_ = 0;
};

}  // namespace

ElementClass publish_class() {
  return {
      .type_name = "GstNpuPublish",
      .title = "Result writer",
      .description = "Passes video on, and writes each frame's results as a line of JSON",
      .sink_caps = any_video_caps,
      .properties =
          {
              property("location", &PublishSettings::location, "A file, or - for standard output"),
              property("source", &PublishSettings::source,
                       "A name for the camera, put in every line"),
              property("embeddings", &PublishSettings::embeddings,
                       "Write embeddings too; they are biometric data"),
              property("masks", &PublishSettings::masks,
                       "Write masks and fields of flow too, which are large"),
              property("append", &PublishSettings::append, "Keep what the file already holds"),
          },
      .create = create<PublishElement>};
}

}  // namespace npu
