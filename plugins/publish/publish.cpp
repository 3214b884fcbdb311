// SPDX-License-Identifier: LGPL-2.1-or-later
// npupublish: ... ! npupostproc ! npupublish location=seen.jsonl source=door ! fakesink
#include <mutex>
#include <utility>

#include "base/registration.h"
#include "npu/analytics/visits.h"
#include "npu/publish/json_lines.h"
#include "npu/publish/sink.h"
#include "publish/event_message.h"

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
};

class PublishElement : public ElementWith<PublishSettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    applied_ = settings();
    mode_ = with_context("mode", [&] {
      return EnumNames<Mode, 4>{{"frames", "events", "visits", "none"}}.parse(applied_->mode);
    });
    const auto options = [](const PublishSettings& of) {
      return std::tie(of.location, of.credentials, of.ca_file);
    };
    if (mode_ == Mode::none || (sink_ && options(*opened_with_) == options(*applied_))) return;
    if (applied_->location.empty())
      throw Error("location is empty. To write nothing, set mode=none.");
    close_sink();
    auto opened = LineSink::open(applied_->location,
                                 {applied_->append, applied_->embeddings, applied_->credentials,
                                  applied_->ca_file, static_cast<size_t>(applied_->queue_size)});
    opened_with_ = applied_;
    const std::scoped_lock held(sink_lock_);
    sink_ = std::move(opened);
  }

  void flush() override { announce(visits_.end_all()); }

  void stop() override {
    if (sink_ && !std::exchange(drained_, false)) sink_->drain(1s);
    close_sink();
    frames_ = 0;
  }

  void process(GstBuffer* buffer) override {
    drained_ = false;
    stamp_ = {frames_++, in_seconds(GST_BUFFER_PTS(buffer)), capture_time(buffer),
              applied_->source};
    const Results results = results_of(buffer);
    if (mode_ == Mode::frames) {
      sink_->write(result_line(stamp_, results, {applied_->embeddings, applied_->masks}));
    } else if (!results.tracked) {
      warn_once("There will be no events without an nputracker before npupublish.");
    }
    announce(visits_.follow(results, seconds_of(buffer)));
    if (sink_) report(sink_->status());
  }

  bool sink_event(Event event) override {
    if (event->type == GST_EVENT_EOS && !failed()) {
      flush();
      if (sink_) finish();
    }
    return Element::sink_event(std::move(event));
  }

  GstStructure* stats() const {
    const std::scoped_lock held(sink_lock_);
    const LineSink::Status now = sink_ ? sink_->status() : last_status_;
    return make_structure("npupublish-stats", {{"delivered", now.delivered},
                                               {"waiting", now.waiting},
                                               {"dropped", now.dropped},
                                               {"connections", now.connections}});
  }

 private:
  enum class Mode { frames, events, visits, none };

  /// Now, less the frame's age if it came from a live source.
  std::chrono::system_clock::time_point capture_time(GstBuffer* buffer) {
    const auto now = std::chrono::system_clock::now();
    const GstClockTime captured = running_time_of(buffer);
    const GstClockTime clock = gst_element_get_current_running_time(self());
    if (!live() || !GST_CLOCK_TIME_IS_VALID(clock) || captured > clock) return now;
    return now - std::chrono::nanoseconds(clock - captured);
  }

  void announce(const std::vector<TrackEvent>& events) {
    for (const TrackEvent& event : events) {
      const std::string line = event_line(stamp_, event);
      if (applied_->post_messages)
        gst_element_post_message(self(), event_message(self(), event, stamp_.source, line));
      const bool wanted =
          mode_ == Mode::events || (mode_ == Mode::visits && event.kind == TrackEvent::Kind::left);
      if (wanted && sink_) sink_->write(line);
    }
  }

  /// Each trouble once for as long as it lasts, and losses every ten seconds at most.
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

  /// Before the end of the stream passes on, while the application still listens.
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

  void close_sink() {
    if (!sink_) return;
    LineSink::Status status = sink_->status();
    status.dropped += std::exchange(status.waiting, 0);
    if (status.dropped > reported_drops_)
      warn(fmt::format("{} messages in all never reached the broker.", status.dropped));
    reported_drops_ = 0;
    std::unique_ptr<LineSink> closing;  // Outlives the lock.
    const std::scoped_lock held(sink_lock_);
    closing = std::move(sink_);
    last_status_ = status;
  }

  std::shared_ptr<const PublishSettings> applied_, opened_with_;
  Mode mode_ = Mode::frames;
  uint64_t frames_ = 0;
  FrameStamp stamp_;
  Visits visits_;
  bool drained_ = false;
  uint64_t reported_drops_ = 0;
  Clock::time_point next_report_;

  mutable std::mutex sink_lock_;  // Guards changes to these two, against stats().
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
                       "A file, - for standard output, or mqtt://HOST:PORT/TOPIC or mqtts://"),
              property("source", &S::source, "A name for the camera, put in every line"),
              property(
                  "mode", &S::mode,
                  "What gets a line: frames, events, visits (each track, as it leaves) or none"),
              property("post-messages", &S::post_messages, "Post each event on the bus too"),
              property("embeddings", &S::embeddings,
                       "Write embeddings too; they are biometric data, so a new file is its "
                       "owner's alone"),
              property("masks", &S::masks, "Write masks and fields of flow too, which are large"),
              property("append", &S::append,
                       "Keep what the file holds. Otherwise the first line empties it, unless it "
                       "has another writer"),
              property("credentials", &S::credentials,
                       "A file with the broker's user on one line and the password on the next"),
              property("ca-file", &S::ca_file,
                       "The certificates to trust for mqtts; the system's if unset"),
              property("queue-size", &S::queue_size,
                       "Messages that may wait for the broker; the oldest are dropped. It is read "
                       "when the location is",
                       1, 1'000'000),
              stats_property<PublishElement>(
                  "Lines delivered, waiting and dropped, and connections made"),
          },
      .create = create<PublishElement>};
}

}  // namespace npu
