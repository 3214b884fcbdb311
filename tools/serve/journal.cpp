// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/journal.h"

#include <sys/file.h>

#include <filesystem>

#include "npu/base/modules.h"
#include "npu/select/view_quality.h"
#include "serve/secrets.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// While the history cannot be written, pictures are dropped past the first limit, and events past
/// the second.
constexpr size_t most_waiting_bytes = size_t{64} << 20, most_waiting_events = 50'000;
constexpr int most_clips_in_work = 16, most_tries_of_clip = 20;

/// Returns the file's bytes, and removes it.
std::string take_file(const std::string& path) {
  std::error_code ignored;
  const std::string bytes = is_file(path) ? read_start(path, most_waiting_bytes / 64) : "";
  std::filesystem::remove(path, ignored);
  return bytes;
}

}  // namespace

int64_t time_of_event(const Json& event) {
  g_autoptr(GDateTime) time =
      g_date_time_new_from_iso8601(event.at("time").get<std::string>().c_str(), nullptr);
  return g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
}

Journal::Journal(const std::string& folder, std::function<void(const std::string&)> announce)
    : folder_(folder), announce_(std::move(announce)) {
  if (g_mkdir_with_parents((folder + "/zones").c_str(), 0700) != 0)
    throw errno_error(ErrorKind::open_write, "cannot create the data folder " + folder);
  lock_file_.reset(std::fopen(folder.c_str(), "re"));
  if (!lock_file_) throw errno_error(ErrorKind::open_read, "cannot open " + folder);
  if (flock(fileno(lock_file_.get()), LOCK_EX | LOCK_NB) != 0)
    throw Error("another service uses the data folder {}. Give each its own `data`.", folder);
  history_ = require_module(HistoryStore::module_kind)
                 .create<HistoryStore>()
                 ->open(folder + "/history.db");

  // A crop that a killed service left behind belongs to no event.
  g_mkdir_with_parents(crops_folder().c_str(), 0700);
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(crops_folder(), ignored)) {
    if (g_regex_match_simple("^\\d{8}T\\d{6}Z-.*\\.jpg", file.path().filename().c_str(), {}, {}))
      std::filesystem::remove(file, ignored);
  }
}

void Journal::add(const CameraConfig& camera, const std::string& run, Json event) {
  History::Event row{.camera = camera.name,
                     .visit = fmt::format("{}/{}", run, event.at("visit").get<int64_t>()),
                     .time = time_of_event(event),
                     .blur = camera.all_blur()};
  row.since = row.time - std::llround(1000 * event.value("seconds", 0.0));
  if (event.contains("identity")) row.person = event["identity"]["name"];
  if (event["event"] == "entered") {
    row.place = event["zone"];
    row.total = "entered";
  } else if (event["event"] == "crossed") {
    row.place = event["line"];
    row.total = event["direction"];
  }
  if (waiting_bytes_ < most_waiting_bytes && event.value("quality", 0.F) >= least_quality_to_enrol)
    row.embedding = to_text({{"embedder", event["embedder"]}, {"embedding", event["embedding"]}});
  if (event.contains("crop")) row.crop = take_file(event["crop"]);
  if (waiting_bytes_ >= most_waiting_bytes) row.crop = std::string();
  for (const char* key : {"crop", "embedder", "embedding"}) event.erase(key);
  row.json = to_text(event);
  announce_(row.json);

  if (events_.size() >= most_waiting_events) {
    ++lost_events_;
    return;
  }
  // The pipelines notice a removal a moment later.
  if (removed_.contains(row.person) && row.since <= removed_[row.person] + 2000)
    to_forget_.insert(row.person);
  waiting_bytes_ += row.crop.size() + row.embedding.size();
  events_.push_back(std::move(row));
}

void Journal::add(const std::string& camera, Footage footage) {
  if (clips_in_work_ >= most_clips_in_work || waiting_bytes_ >= most_waiting_bytes)
    return log_line(camera, "A clip is dropped, since too many wait to be written.");
  ++clips_in_work_;
  // An event's time is that of its capture, a little before its frame reaches the decoder.
  const History::Clip span{camera, footage.frames.front().arrival - 500,
                           footage.frames.back().arrival};
  muxer_.run([own = std::move(footage)] { return own.mp4(); },
             [this, span](std::future<std::string> mp4) {
               --clips_in_work_;
               try {
                 clips_.push_back({span.camera, span.start, span.end, mp4.get()});
                 waiting_bytes_ += clips_.back().bytes.size();
               } catch (const std::exception& error) {
                 log_line(span.camera, fmt::format("A clip is lost: {}", error.what()));
               }
             });
}

void Journal::removed(const std::string& person) {
  removed_[person] = wall_time();
  to_forget_.insert(person);
}

void Journal::assign(int64_t event, const std::string& person) {
  history_->assign(event, person);
  removed_.erase(person);
  cache_ = {};
}

void Journal::note_gallery(const std::string& person, const std::string& gallery) {
  history_->note_gallery(person, gallery);
  if (cache_.people) (*cache_.people)[person] = gallery;
}

void Journal::commit(const Retention& keep, bool at_once) {
  if (!at_once && Clock::now() < next_write_) return;
  next_write_ = Clock::now() + 500ms;
  try {
    write(keep);
    error_.clear();
  } catch (const std::exception& failure) {
    error_ = failure.what();
  }
}

void Journal::write(const Retention& keep) {
  // Erasing comes first, since it may succeed on a disk that is too full to add to.
  forget_removed();
  if (!events_.empty() || !clips_.empty() || Clock::now() >= next_pruning_) {
    if (history_->prune(wall_time() - std::llround(keep.days * 86'400'000),
                        std::llround(keep.megabytes * 1'048'576)))
      cache_ = {};
    next_pruning_ = Clock::now() + 5s;
  }
  if (!events_.empty()) {
    history_->add_events(events_);
    for (const History::Event& event : std::exchange(events_, {}))
      waiting_bytes_ -= event.crop.size() + event.embedding.size();
    cache_ = {};
    // The events of a removed person have raised their totals, and now go too.
    forget_removed();
  }
  to_forget_.clear();
  write_clips();
}

void Journal::forget_removed() {
  for (const std::string& person : to_forget_) {
    for (const auto& [camera, time] : history_->forget(person))
      last_forgotten_[camera] = std::max(last_forgotten_[camera], time);
    cache_ = {};
  }
}

void Journal::write_clips() {
  while (!clips_.empty()) {
    const History::Clip& clip = clips_.front();
    try {
      // One that was being cut when somebody was removed may show them.
      if (clip.start > last_forgotten_[clip.camera]) history_->add_clip(clip);
    } catch (const Error& error) {
      // A reader of the file may soon let go. A clip that does not fit must hold back no others.
      if (++failures_of_clip_ < most_tries_of_clip) throw;
      log_line(clip.camera, fmt::format("A clip is lost: {}", error.what()));
    }
    failures_of_clip_ = 0;
    waiting_bytes_ -= clip.bytes.size();
    clips_.pop_front();
  }
}

const History::Summary& Journal::summary(const std::string& camera) {
  if (!cache_.summaries.contains(camera)) cache_.summaries[camera] = history_->summary(camera);
  return cache_.summaries.at(camera);
}

const std::map<std::string, std::string>& Journal::people() {
  if (!cache_.people) cache_.people = history_->people();
  return *cache_.people;
}

}  // namespace npu
