// SPDX-License-Identifier: LGPL-2.1-or-later
#include "source/reader.h"

#include <pthread.h>

#include <algorithm>

#include "base/source_picture.h"
#include "gst/npu/folders.h"
#include "gst/npu/messages.h"
#include "gst/npu/pads.h"
#include "npu/base/error.h"
#include "npu/base/log.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration first_retry = 500ms, slowest_retry = 8s;
/// Cameras lock an account after a few wrong passwords, commonly for this long.
constexpr Clock::duration retry_after_refusal = 30min;
constexpr double seconds_to_connect = 20;

/// Whether an element downstream is holding up the feed's thread.
bool is_held_up(GstPad* output) {
  if (!GST_PAD_STREAM_TRYLOCK(output)) return true;
  GST_PAD_STREAM_UNLOCK(output);
  return false;
}

/// What the elements downstream answered to the last frame.
GstFlowReturn flow_behind(GstPad* ghost) {
  const ObjectRef<GstProxyPad> inner(gst_proxy_pad_get_internal(GST_PROXY_PAD(ghost)));
  return gst_pad_get_last_flow_return(GST_PAD(inner.get()));
}

}  // namespace

SourceReader::SourceReader(GstElement* element, GstPad* output, SourceSettings settings)
    : element_(element),
      output_(output),
      settings_(std::move(settings)),
      address_(SourceAddress::parse(settings_.uri)),
      content_(is_stream() ? FeedContent::camera : FeedContent::recording),
      timeline_(element) {
  if (!settings_.fingerprint.empty() && !address_.location.starts_with("rtsps"))
    throw Error(ErrorKind::settings, "fingerprint is only for rtsps addresses, not {}",
                address_.shown);
  // It hangs on a stream, and cannot be stopped then.
  if (is_stream()) failed_decoders_.insert("avdemux_gif");
  if (address_.kind != SourceAddress::Kind::folder) return;
  content_ = FeedContent::photograph;
  photographs_ = find_files(address_.location);
  if (photographs_.empty())
    throw Error(ErrorKind::not_found, "the folder {} has no photographs", address_.shown);
}

void SourceReader::start() {
  const GstPadProbeCallback pass = [](GstPad*, GstPadProbeInfo* probe, void* self) {
    auto& reader = *static_cast<SourceReader*>(self);
    return probe->type & GST_PAD_PROBE_TYPE_BUFFER ? reader.on_frame(probe)
                                                   : reader.on_event(probe);
  };
  constexpr int frames_and_events = GST_PAD_PROBE_TYPE_BUFFER |
                                    GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                    GST_PAD_PROBE_TYPE_EVENT_FLUSH;
  probe_ = gst_pad_add_probe(output_, static_cast<GstPadProbeType>(frames_and_events), pass, this,
                             nullptr);
  thread_ = std::thread([this] { run(); });
}

void SourceReader::stop() {
  std::unique_lock held(lock_);
  is_stopping_ = true;
  changed_.notify_all();
  held.unlock();
  if (thread_.joinable()) thread_.join();
}

bool SourceReader::is_live() const {
  const FeedContent content = content_;
  return content == FeedContent::camera || content == FeedContent::motion_jpeg ||
         (content == FeedContent::snapshot && settings_.snapshot_interval > 0);
}

void SourceReader::set_playing(bool playing) {
  const std::scoped_lock held(lock_);
  is_playing_ = playing;
  // A camera cannot wait, so it is connected afresh after a pause.
  if (!playing && is_live()) progress_.was_paused = true;
  changed_.notify_all();
}

void SourceReader::finish() {
  const std::scoped_lock held(lock_);
  is_finishing_ = true;
  changed_.notify_all();
}

void SourceReader::run() {
  pthread_setname_np(pthread_self(), "npu-source");
  try {
    for (Delay delay = 0s; delay && wait_to_open(*delay);) {
      open_feed();
      const Progress progress = watch_feed();
      feed_->stop();
      GstElementFactory* hardware_decoder = feed_->hardware_decoder();
      feed_.reset();
      delay = after_feed(progress, hardware_decoder);
    }
  } catch (const std::exception& error) {
    post(GST_MESSAGE_ERROR, {error.what(), GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS});
  }
  gst_pad_remove_probe(output_, probe_);
  gst_pad_send_event(output_, gst_event_new_eos());
}

/// Returns false if the stream is to end instead.
bool SourceReader::wait_to_open(Clock::duration delay) {
  const auto is_over = [&] { return is_stopping_ || is_finishing_; };
  std::unique_lock held(lock_);
  changed_.wait_for(held, delay, is_over);
  changed_.wait(held, [&] { return is_over() || is_playing_ || !is_stream(); });
  progress_ = {};
  return !is_over();
}

SourceAddress SourceReader::feed_address() const {
  SourceAddress address = address_;
  if (!photographs_.empty()) address.location = address.shown = photographs_.at(photograph_);
  return address;
}

void SourceReader::open_feed() {
  const auto note_failure = [this](FeedFailure failure) {
    const std::scoped_lock held(lock_);
    if (!progress_.failure) progress_.failure = std::move(failure);
    changed_.notify_all();
  };
  feed_.emplace(feed_address(), settings_.fingerprint, failed_decoders_,
                Feed::Connections{element_, output_, note_failure});
  feed_->start();
}

/// Waits until the feed fails, stalls or ends, or is no longer wanted.
SourceReader::Progress SourceReader::watch_feed() {
  const auto is_over = [&] {
    return is_stopping_ || is_finishing_ || progress_.failure || progress_.has_ended ||
           progress_.was_paused;
  };
  std::unique_lock held(lock_);
  while (!changed_.wait_for(held, 250ms, is_over)) {
    // A live source sends no EOS when the elements downstream have had enough.
    if (!is_recording() && flow_behind(output_) == GST_FLOW_EOS) break;
    const std::optional<double> allowed = seconds_allowed();
    if (is_held_up(output_)) {
      progress_.last_active = Clock::now();
    } else if (content_ == FeedContent::photograph && progress_.frames > 0) {
      progress_.has_ended = true;  // libav's GIF demuxer sends no EOS.
    } else if (allowed && milliseconds(Clock::now() - progress_.last_active) > 1000 * *allowed) {
      progress_.failure = {fmt::format("there has been no frame for {:g} s", *allowed)};
    }
  }
  return progress_;
}

/// How long the feed may go without a frame. Unset if there is no limit.
std::optional<double> SourceReader::seconds_allowed() const {
  const double patiently = std::max(settings_.stall, seconds_to_connect);
  if (progress_.frames == 0 && feed_->hardware_decoder()) return patiently;
  if (GST_PAD_IS_EOS(output_) || (!is_stream() && progress_.frames > 0)) return std::nullopt;
  const bool is_under_way = progress_.frames > 0 || content_ == FeedContent::snapshot;
  return is_live() && is_under_way ? settings_.stall : patiently;
}

SourceReader::Delay SourceReader::after_feed(const Progress& progress,
                                             GstElementFactory* hardware_decoder) {
  const GstFlowReturn flow = flow_behind(output_);
  if (flow == GST_FLOW_EOS) return std::nullopt;
  if (flow < GST_FLOW_EOS) {
    post(GST_MESSAGE_ERROR,
         {fmt::format("the elements after npusrc take no more of its NV12 frames ({})",
                      gst_flow_get_name(flow)),
          GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED});
    return std::nullopt;
  }
  if (const auto& failure = progress.failure; failure && hardware_decoder) {
    // A decoder may also hang, or fail without a word, and then another element complains.
    if (failure->origin == FeedFailure::Origin::hardware_decoder ||
        (failure->origin == FeedFailure::Origin::unknown && progress.frames == 0)) {
      failed_decoders_.insert(GST_OBJECT_NAME(hardware_decoder));
      post(GST_MESSAGE_WARNING, {fmt::format("{} has failed, so another decoder takes over: {}",
                                             GST_OBJECT_NAME(hardware_decoder), failure->text),
                                 GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE});
      return 0s;
    }
  }
  if (content_ == FeedContent::photograph) return after_photograph(progress);
  if (progress.failure) return after_failure(progress, *progress.failure);
  if (!progress.has_ended) return 0s;
  if (content_ != FeedContent::snapshot || progress.frames == 0)
    return after_failure(progress, {"the stream has ended"});
  if (settings_.snapshot_interval == 0) return std::nullopt;
  back_off_ = {};
  const std::chrono::duration<double> interval(settings_.snapshot_interval);
  return progress.opened + std::chrono::duration_cast<Clock::duration>(interval) - Clock::now();
}

SourceReader::Delay SourceReader::after_photograph(const Progress& progress) {
  const bool is_last = photograph_ + 1 >= photographs_.size();
  if (progress.failure)
    post(is_last && !has_delivered_ ? GST_MESSAGE_ERROR : GST_MESSAGE_WARNING, *progress.failure);
  if (is_last) return std::nullopt;
  ++photograph_;
  return 0s;
}

SourceReader::Delay SourceReader::after_failure(const Progress& progress,
                                                const FeedFailure& failure) {
  const bool reconnects = settings_.reconnect == Reconnect::always ||
                          (settings_.reconnect == Reconnect::once_running && has_delivered_);
  if (is_recording() || !reconnects) {
    post(GST_MESSAGE_ERROR, failure);
    return std::nullopt;
  }
  // A camera that delivers a little and fails again keeps its back-off.
  if (progress.frames > 0 && progress.last_active - progress.opened > slowest_retry) back_off_ = {};
  back_off_ = std::clamp(2 * back_off_, first_retry, slowest_retry);
  FeedFailure warning = failure;
  warning.text += failure.is_refused_login() ? " (trying again in 30 minutes)" : " (trying again)";
  if (std::exchange(warning_, warning.text) != warning.text) post(GST_MESSAGE_WARNING, warning);
  return failure.is_refused_login() ? retry_after_refusal : back_off_;
}

void SourceReader::post(GstMessageType type, const FeedFailure& failure) const {
  const std::string text = feed_address().shown + ": " + without_secrets(failure.text);
  gst_element_message_full(element_, type, failure.domain, failure.code, g_strdup(text.c_str()),
                           nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

GstPadProbeReturn SourceReader::on_event(GstPadProbeInfo* probe) {
  const GstEventType type = gst_pad_probe_info_get_event(probe)->type;
  if (probe->type & GST_PAD_PROBE_TYPE_EVENT_UPSTREAM) return GST_PAD_PROBE_OK;
  // This one comes from another thread, which must not touch the timeline.
  if (type == GST_EVENT_FLUSH_START) return is_recording() ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  if (type == GST_EVENT_EOS) {
    const std::scoped_lock held(lock_);
    // A recording stays open at its end, since a seek may follow.
    if (is_recording() && !progress_.failure) return GST_PAD_PROBE_OK;
    progress_.has_ended = true;
    changed_.notify_all();
    return GST_PAD_PROBE_DROP;
  }
  Event event(gst_pad_probe_info_get_event(probe));
  if (type == GST_EVENT_STREAM_START) event = begin_video(std::move(event));
  probe->data = timeline_.translate(std::move(event)).release();
  return probe->data ? GST_PAD_PROBE_OK : GST_PAD_PROBE_HANDLED;
}

Event SourceReader::begin_video(Event stream_start) {
  FeedContent content = feed_->content();
  // A camera that answers with a finite clip for once is still a camera.
  if (content == FeedContent::recording && has_delivered_ && !is_recording())
    content = FeedContent::camera;
  content_ = content;
  has_running_times_ = has_live_source(output_);
  timeline_.begin(content, has_running_times_);
  if (content == FeedContent::photograph || content == FeedContent::snapshot)
    return start_of_still(feed_->picture_orientation().value_or(Orientation()));
  if (has_running_times_ || feed_->is_multipart()) return stream_start;
  return start_of_possible_recording(std::move(stream_start));
}

GstPadProbeReturn SourceReader::on_frame(GstPadProbeInfo* probe) {
  std::unique_lock held(lock_);
  progress_.last_active = Clock::now();
  const bool is_first = progress_.frames++ == 0;
  held.unlock();
  // Of an animation, only the first frame is taken.
  if (content_ == FeedContent::photograph && !is_first) return GST_PAD_PROBE_DROP;
  if (!is_recording() && flow_behind(output_) == GST_FLOW_EOS) return GST_PAD_PROBE_DROP;
  GstBuffer* frame = gst_buffer_make_writable(gst_pad_probe_info_get_buffer(probe));
  probe->data = frame;
  if (!timeline_.stamp(frame)) return GST_PAD_PROBE_DROP;
  if (is_first) announce_first_frame(frame->pts);
  has_delivered_ = true;
  return GST_PAD_PROBE_OK;
}

void SourceReader::announce_first_frame(GstClockTime pts) {
  if (!photographs_.empty()) {
    g_autofree char* path = g_utf8_make_valid(photographs_.at(photograph_).c_str(), -1);
    post_structure(element_, gst_structure_new("npu-photograph", "location", G_TYPE_STRING, path,
                                               "pts", G_TYPE_UINT64, pts, nullptr));
  }
  if (is_stream() && !has_delivered_) post_latency_changed(element_);
  if (warning_.empty()) return;
  post_warning_ended(element_,
                     address_.shown + ": " + without_secrets(std::exchange(warning_, "")));
}

}  // namespace npu
