// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/journal.h"

#include <sys/file.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <utility>

#include "npu/base/text.h"
#include "npu/gallery/enrolment.h"
#include "serve/secrets.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_pending_clips = 16;
constexpr Clock::duration write_interval = 500ms, write_timeout = 20s;

}  // namespace

int64_t time_of_event(const StampedEvent& stamped) {
  return stamped.stamp.time.time_since_epoch() / 1ms;
}

Journal::Journal(const std::string& folder, Announce announce)
    : folder_(folder),
      announce_(std::move(announce)),
      writer_(std::make_shared<HistoryWriter>(folder + "/history.db")) {
  if (g_mkdir_with_parents(folder.c_str(), 0700) != 0)
    throw errno_error(ErrorKind::open_write, "cannot create the data folder " + folder);
  lock_file_.reset(std::fopen(folder.c_str(), "re"));
  if (!lock_file_) throw errno_error(ErrorKind::open_read, "cannot open " + folder);
  if (flock(fileno(lock_file_.get()), LOCK_EX | LOCK_NB) != 0)
    throw Error("another service uses the data folder {}. Give each its own `data`.", folder);
  // A crop that a killed service left behind belongs to no event.
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(crops_folder(), ignored)) {
    if (g_regex_match_simple("^\\d{8}T\\d{6}Z-.*\\.jpg", file.path().filename().c_str(), {}, {}))
      std::filesystem::remove(file, ignored);
  }
}

std::string Journal::crops_folder() const {
  const std::string path = folder_ + "/incoming";
  return g_mkdir_with_parents(path.c_str(), 0700) == 0 && access(path.c_str(), W_OK) == 0 ? path
                                                                                          : "";
}

void Journal::configure(const ServiceConfig& config) {
  batch_.keep = config.keep;
  batch_.cameras.clear();
  for (const CameraConfig& camera : config.cameras) batch_.cameras.push_back(camera.name);
  write();
}

void Journal::add(const CameraConfig& camera, const std::string& run, StampedEvent stamped) {
  TrackEvent& event = stamped.event;
  History::Event row{.camera = camera.name,
                     .visit = fmt::format("{}/{}", run, event.visit),
                     .time = time_of_event(stamped),
                     .blur = camera.all_blur()};
  row.since = row.time - std::llround(1000 * event.seconds);
  if (event.identity) row.person = event.identity->name;
  if (event.kind == TrackEvent::Kind::entered) row.total = "entered";
  if (event.kind == TrackEvent::Kind::crossed) row.total = event.forward ? "forward" : "backward";
  if (!row.total.empty()) row.place = event.place;
  if (camera.embeddings && event.embedding && is_good_enough_to_enrol(event.embedding->quality))
    row.embedding = embedding_text(*event.embedding);

  const std::string crop_file = std::exchange(event.crop, "");
  const bool may_enrol_crop = camera.crops && !camera.pipeline.galleries.empty() && !camera.blurs();
  row.json = event_line(stamped.stamp, event, {.quality = may_enrol_crop || camera.embeddings});
  row.json.pop_back();  // The line end.
  announce_(camera, stamped, row.json);

  if (batch_.events.size() >= HistoryWriter::max_waiting_events) {
    ++unqueued_events_;
    return;
  }
  batch_.events.push_back({std::move(row), crop_file, event.kind == TrackEvent::Kind::left});
}

void Journal::add(const std::string& camera, Footage footage) {
  if (pending_clips_ + batch_.clips.size() >= max_pending_clips)
    return log_line(camera, "A clip is dropped, since too many wait to be written.");
  ++pending_clips_;
  // An event's time is that of its capture, a little before its frame reaches the decoder.
  const History::Span span{camera, footage.frames.front().arrival - 500,
                           footage.frames.back().arrival};
  muxer_.run([own = std::move(footage)] { return own.mp4(); },
             [this, span](std::future<std::string> mp4) {
               --pending_clips_;
               try {
                 batch_.clips.push_back({span, mp4.get()});
               } catch (const std::exception& error) {
                 log_line(span.camera, fmt::format("A clip is lost: {}", error.what()));
               }
             });
}

void Journal::add(std::vector<HistoryWriter::Removed> removed) {
  std::ranges::move(removed, std::back_inserter(batch_.removed));
}

void Journal::tick() {
  if (pending_writes_ > 0 || batch_.is_last) return;
  if (status_.has_more || !batch_.clips.empty() || Clock::now() - last_progress_ >= write_interval)
    write();
}

void Journal::write(std::function<void()> done) {
  if (pending_writes_++ == 0) last_progress_ = Clock::now();
  const size_t events = batch_.events.size();
  pending_events_ += events;
  HistoryWriter::Batch next{
      .keep = batch_.keep, .cameras = batch_.cameras, .is_last = batch_.is_last};
  thread_.run(
      [writer = writer_, batch = std::exchange(batch_, std::move(next))]() mutable {
        return writer->write(std::move(batch));
      },
      [this, events, then = std::move(done)](std::future<HistoryWriter::Status> status) {
        --pending_writes_;
        pending_events_ -= events;
        last_progress_ = Clock::now();
        const std::string old_notice = std::exchange(status_, status.get()).clock;
        if (status_.clock != old_notice && !status_.clock.empty()) log_line("clock", status_.clock);
        then();
        if (status_.has_more) tick();
      });
}

void Journal::finish() {
  batch_.is_last = true;
  const Clock::time_point deadline = Clock::now() + write_timeout;
  // Pruning may yet make room for what waits.
  do {
    write();
    while (pending_writes_ > 0 && Clock::now() < deadline) g_main_context_iteration(nullptr, true);
  } while (status_.has_more && !status_.error.empty() && Clock::now() < deadline);

  std::vector<std::string> losses;
  if (const uint64_t events = lost_events() + status_.waiting_events + pending_events_)
    losses.push_back(fmt::format("{} events are lost", events));
  if (const size_t clips = status_.waiting_clips + pending_clips_)
    losses.push_back(fmt::format("{} clips are lost", clips));
  if (status_.waiting_erasures > 0)
    losses.push_back(fmt::format("{} visits are not erased", status_.waiting_erasures));
  if (!losses.empty())
    throw Error("{}, since the history could not be written in time. {}", join(losses, " and "),
                error());
}

std::string Journal::error() const {
  const bool is_late = pending_writes_ > 0 && Clock::now() - last_progress_ > write_timeout;
  return is_late ? "The history's disk does not answer." : status_.error;
}

History::Summary Journal::summary(const std::string& camera) const {
  const auto found = status_.summaries.find(camera);
  return found == status_.summaries.end() ? History::Summary() : found->second;
}

}  // namespace npu
