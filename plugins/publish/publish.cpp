// SPDX-License-Identifier: LGPL-2.1-or-later
// npupublish: ... ! npupostproc ! npupublish location=seen.jsonl source=door ! fakesink
#include <mutex>
#include <utility>

#include "base/registration.h"
#include "gst/npu/event_message.h"
#include "npu/analytics/visits.h"
#include "npu/publish/json_lines.h"
#include "npu/publish/sink.h"
#include "publish/best_crops.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

struct PublishSettings {
  std::string location = "-";
  std::string source;
  std::string mode = "frames";
  bool post_messages = true;
  bool embeddings = false;
  bool masks = false;
  bool append = false;
  std::string credentials;
  std::string ca_file;
  int queue_size = 1000;
  double min_duration = 0;
  std::string crops;
};

class PublishElement : public ElementWith<PublishSettings> {
 public:
  using ElementWith::ElementWith;

  void check(PublishSettings& next, GstBuffer* frame) override {
    check_input(next, results_of(frame));
  }

  void apply(const PublishSettings& next) override {
    const Mode mode = mode_of(next);
    if (!next.crops.empty()) BestCrops::prepare_folder(next.crops);
    if (mode != Mode::none && (!sink_ || destination_ != destination_of(next))) open_sink(next);
    mode_ = mode;
    events_.set_min_duration(next.min_duration);
    if (next.crops.empty()) crops_.clear();
  }

  void flush() override {
    announce(events_.end_all());
    crops_.clear();
  }

  void stop() override {
    if (sink_ && !std::exchange(drained_, false)) sink_->drain(1s);
    replace_sink(nullptr);
    frames_ = 0;
  }

  void process(GstBuffer* buffer) override {
    const Results results = results_of(buffer);
    check_input(applied(), results);
    if (mode_ == Mode::none && results.trackers == 0 && !results.stages.empty())
      warn_once("There will be no events without an nputracker or npudetect before npupublish.");

    drained_ = false;
    stamp_ = {frames_, in_seconds(GST_BUFFER_PTS(buffer)), capture_time(buffer), applied().source};
    if (mode_ == Mode::frames)
      sink_->write(result_line(stamp_, results, {applied().embeddings, applied().masks}));
    announce(events_.update(results, time_of_frame(buffer).seconds));
    if (!applied().crops.empty()) crops_.update(buffer, info(), results);
    if (sink_) report(sink_->status());
    ++frames_;
  }

  bool sink_event(Event event) override {
    if (event->type == GST_EVENT_EOS && !failed()) {
      flush();
      if (sink_) finish();
    }
    return Element::sink_event(std::move(event));
  }

  Stats stats() const override {
    const std::scoped_lock held(sink_lock_);
    const LineSink::Status now = sink_ ? sink_->status() : last_status_;
    return {.counts = {{"delivered", now.delivered},
                       {"waiting", now.waiting},
                       {"dropped", now.dropped},
                       {"connections", now.connections}}};
  }

 private:
  enum class Mode { frames, events, visits, none };

  using Destination = std::array<std::string, 3>;

  static Mode mode_of(const PublishSettings& chosen) {
    return with_context("mode", [&] {
      return EnumNames<Mode, 4>{{"frames", "events", "visits", "none"}}.parse(chosen.mode);
    });
  }

  static Destination destination_of(const PublishSettings& chosen) {
    return {chosen.location, chosen.credentials, chosen.ca_file};
  }

  /// Throws if the frames lack what the settings need.
  void check_input(const PublishSettings& chosen, const Results& results) const {
    const Mode mode = mode_of(chosen);
    // With mode=none, a line may want no more than to let the frames pass.
    const bool needs_tracks = mode != Mode::none && (mode != Mode::frames || !chosen.crops.empty());
    if (needs_tracks && results.trackers == 0) {
      throw Error(ErrorKind::settings,
                  "{} needs tracks, and the frames have none. Put an nputracker or npudetect "
                  "before npupublish.",
                  mode == Mode::frames ? "crops" : "mode=" + chosen.mode);
    }
    if (!chosen.crops.empty() && GST_VIDEO_INFO_FORMAT(&info()) != GST_VIDEO_FORMAT_NV12)
      throw Error(ErrorKind::format,
                  "crops needs NV12 frames. Put npupublish before videoconvert.");
  }

  /// The current time, minus the frame's age if it came from a live source.
  std::chrono::system_clock::time_point capture_time(GstBuffer* buffer) {
    const auto now = std::chrono::system_clock::now();
    const std::optional<Clock::duration> age = time_since(running_time_of(buffer));
    return live() && age > 0s ? now - *age : now;
  }

  /// A full disk must not stop the events.
  std::string save_crop(const TrackEvent& event) try {
    return crops_.save(event, applied().crops);
  } catch (const Error& error) {
    if (Clock::now() >= next_crop_warning_) {
      warn(fmt::format("A visit has no crop: {}", error.what()), error.kind());
      next_crop_warning_ = Clock::now() + 10s;
    }
    return "";
  }

  void announce(std::vector<TrackEvent> events) {
    for (TrackEvent& event : events) {
      if (event.kind == TrackEvent::Kind::left) event.crop = save_crop(event);
      const std::string line = event_line(stamp_, event, {applied().embeddings});
      if (applied().post_messages)
        gst_element_post_message(self(), event_message(self(), {stamp_, event}, line));
      const bool wanted =
          mode_ == Mode::events || (mode_ == Mode::visits && event.kind == TrackEvent::Kind::left);
      if (wanted && sink_) sink_->write(line);
    }
  }

  /// Warns once of each problem while it lasts, and of dropped messages at most every ten seconds.
  void report(const LineSink::Status& status) {
    warn_of_change(status.warning);
    if (status.dropped == reported_drops_ || Clock::now() < next_report_) return;
    warn(
        fmt::format("{} messages have been dropped, since the broker refused them, or was away or "
                    "slow for longer than queue-size allows.",
                    status.dropped));
    reported_drops_ = status.dropped;
    next_report_ = Clock::now() + 10s;
  }

  /// Drains the sink before EOS is forwarded, while the application still reads the bus.
  void finish() {
    sink_->drain(2s);
    drained_ = true;
    const LineSink::Status status = sink_->status();
    next_report_ = {};
    report(status);
    if (status.waiting > 0)
      warn(fmt::format("The stream has ended, and {} messages have not reached the broker.",
                       status.waiting));
  }

  void open_sink(const PublishSettings& next) {
    if (next.location.empty()) throw Error("location is empty. To write nothing, set mode=none.");
    std::unique_ptr<LineSink> opened =
        LineSink::open(next.location, {next.append, next.embeddings, next.credentials, next.ca_file,
                                       static_cast<size_t>(next.queue_size)});
    if (frames_ > 0) opened->check_room();
    replace_sink(std::move(opened));
    destination_ = destination_of(next);
  }

  void replace_sink(std::unique_ptr<LineSink> next) {
    LineSink::Status status = sink_ ? sink_->status() : LineSink::Status();
    status.dropped += std::exchange(status.waiting, 0);
    if (status.dropped > std::exchange(reported_drops_, 0))
      warn(fmt::format("{} messages in all never reached the broker.", status.dropped));
    const std::scoped_lock held(sink_lock_);
    if (sink_) last_status_ = status;
    sink_.swap(next);  // The old one is destroyed after the lock is released.
  }

  Destination destination_;  ///< That of `sink_`.
  Mode mode_ = Mode::frames;
  uint64_t frames_ = 0;
  FrameStamp stamp_;
  EventGenerator events_;
  BestCrops crops_;
  bool drained_ = false;
  uint64_t reported_drops_ = 0;
  Clock::time_point next_report_, next_crop_warning_;

  // stats() reads the two fields below, so changes to them hold this lock.
  mutable std::mutex sink_lock_;
  std::unique_ptr<LineSink> sink_;
  LineSink::Status last_status_;
};

}  // namespace

ElementClass publish_class() {
  using S = PublishSettings;
  return {
      .type_name = "GstNpuPublish",
      .title = "Result writer",
      .description =
          "Passes video on, and writes each frame's results, or each event, as a line of JSON",
      .sink_caps = any_video_caps,
      .properties =
          {
              property("location", &S::location,
                       "A file, - for standard output, or mqtt://HOST:PORT/TOPIC or mqtts://. A "
                       "file that holds anything but its own lines is refused"),
              property("source", &S::source, "A name for the camera, put in every line"),
              property(
                  "mode", &S::mode,
                  "What gets a line: frames, events, visits (each track, as it leaves) or none"),
              property(
                  "min-duration", &S::min_duration,
                  "Seconds that a track must last before it has events. A shorter one has none",
                  0.0, 86400.0),
              property("crops", &S::crops,
                       "A folder that gets the best view of each visit as a JPEG"),
              property("post-messages", &S::post_messages, "Post each event on the bus too"),
              property("embeddings", &S::embeddings,
                       "Write embeddings too; they are biometric data, so a new file is its "
                       "owner's alone"),
              property("masks", &S::masks, "Write masks and fields of flow too, which are large"),
              property("append", &S::append,
                       "Keep an earlier run's frames, which new frames otherwise replace. Events "
                       "and visits are always kept, and always appended"),
              property("credentials", &S::credentials,
                       "A file with the broker's user on one line and the password on the next"),
              property("ca-file", &S::ca_file,
                       "The certificates to trust for mqtts; the system's if unset"),
              property("queue-size", &S::queue_size,
                       "Messages that may wait for the broker; the oldest are dropped. It is read "
                       "when the location is",
                       1, 1'000'000),
              stats_property("Lines delivered, waiting and dropped, and connections made"),
          },
      .create = create<PublishElement>};
}

}  // namespace npu
