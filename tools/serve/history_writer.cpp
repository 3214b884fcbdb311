// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/history_writer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "npu/base/file.h"
#include "npu/base/modules.h"
#include "serve/secrets.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// While the history cannot be written, pictures past this limit are dropped.
constexpr size_t max_waiting_bytes = size_t{64} << 20;
constexpr int max_clip_attempts = 20;
/// One transaction takes no more, so that its journal stays small.
constexpr size_t events_per_transaction = 200, visits_per_transaction = 8;
/// Requests wait for the thread this long, and one more step.
constexpr Clock::duration prune_time_slice = 50ms;
constexpr Clock::duration removal_delay = 2s, max_clip_delay = 5min;

/// Returns the file's bytes, and removes it. An event is kept even if its crop is unreadable.
std::string take_file(const std::string& path) {
  g_autofree char* bytes = nullptr;
  gsize size = 0;
  if (!g_file_get_contents(path.c_str(), &bytes, &size, nullptr)) return "";
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  return {bytes, size};
}

}  // namespace

History& HistoryWriter::history() {
  if (!history_) {
    history_ = require_module(HistoryStore::module_kind).create<HistoryStore>()->open(path_);
    has_changed_ = true;
  }
  return *history_;
}

HistoryWriter::Status HistoryWriter::write(Batch batch) {
  for (Event& event : batch.events) take(std::move(event));
  for (History::Clip& clip : batch.clips) {
    if (waiting_bytes_ >= max_waiting_bytes) {
      log_line(clip.span.camera, "A clip is dropped, since too many wait to be written.");
      continue;
    }
    waiting_bytes_ += clip.bytes.size();
    clips_.push_back(std::move(clip));
  }
  std::ranges::move(batch.removed, std::back_inserter(removed_));
  for (auto& [camera, zones] : batch.occupancy) occupancy_[camera] = std::move(zones);

  status_.has_more = false;
  status_.error.clear();
  try {
    store(batch);
  } catch (const std::exception& failure) {
    status_.error = failure.what();
    history_.reset();
    next_pruning_ = {};
  }
  if (clock_) status_.clock = clock_->jump_notice();
  status_.waiting_events = events_.size();
  status_.waiting_clips = clips_.size();
  // A gallery's record is read again at the next start.
  status_.waiting_erasures =
      to_erase_.size() +
      std::ranges::count_if(removed_, [](const Removed& one) { return one.record.id.empty(); });
  return status_;
}

void HistoryWriter::take(Event event) {
  History::Event& row = event.row;
  if (!event.crop_file.empty()) row.crop = take_file(event.crop_file);
  if (waiting_bytes_ >= max_waiting_bytes) row.crop = row.embedding = std::string();
  bool& is_erased = unfinished_[row.visit];
  if (const auto removal = removal_times_.find(sha256_of(row.person));
      removal != removal_times_.end()) {
    const Clock::time_point begun = event.arrival - (row.time - row.since) * 1ms;
    is_erased = is_erased || begun <= removal->second + removal_delay;
  }
  if (events_.size() >= max_waiting_events) {
    ++status_.lost_events;
    if (event.ends_visit && !is_erased) unfinished_.erase(row.visit);
    return;
  }
  waiting_bytes_ += row.crop.size() + row.embedding.size();
  events_.push_back(std::move(event));
}

void HistoryWriter::store(const Batch& batch) {
  const auto summarise = [&] {
    const bool is_stale = std::exchange(has_changed_, false);
    for (const std::string& camera : batch.cameras) {
      if (is_stale || !status_.summaries.contains(camera))
        status_.summaries[camera] = history().summary(camera);
    }
  };
  // The record differs if another file has taken the place of ours, as a restored backup does.
  if (const auto record = history().clock(); !clock_ || record != stored_clock_) {
    clock_.emplace(record, HistoryClock::Moment());
    stored_clock_ = record;
  }
  const std::vector<History::Entry> newest = history().latest({.limit = 1});
  is_clock_due_ |= clock_->advance({}, newest.empty() ? 0 : newest[0].id + 1) || batch.is_last;
  summarise();

  // Erasing comes first, since it makes room on a full disk.
  if (!events_.empty() || !clips_.empty() || Clock::now() >= next_pruning_) prune(batch.keep);
  queue_erasures_for_removals();
  erase_visits();
  if (!unrecorded_removals_.empty()) history().add_removals(unrecorded_removals_);
  unrecorded_removals_.clear();
  // A history without this record would take the time of a new event for it.
  if (is_clock_due_) {
    history().set_clock(clock_->record());
    stored_clock_ = clock_->record();
  }
  is_clock_due_ = false;
  // If the service is killed in between, an entry is lost rather than counted twice.
  write_occupancy();
  while (!events_.empty()) write_events();
  summarise();
  write_clips();
}

void HistoryWriter::prune(const Retention& keep) {
  const History::Expiry expiry = clock_->expiry(std::llround(keep.days * 86'400'000));
  const Clock::time_point deadline = Clock::now() + prune_time_slice;
  while (!status_.has_more && history().prune(expiry, std::llround(keep.megabytes * 1'048'576))) {
    has_changed_ = true;
    status_.has_more = Clock::now() > deadline;
  }
  next_pruning_ = Clock::now() + (status_.has_more ? 0s : 5s);
}

void HistoryWriter::queue_erasures_for_removals() {
  if (removed_.empty()) return;
  std::set<std::string> done = history().removals();
  done.insert(unrecorded_removals_.begin(), unrecorded_removals_.end());
  std::erase_if(removed_, [&](const Removed& one) { return done.contains(one.record.id); });
  std::map<std::string, std::string> names_by_hash;
  for (const std::string& name : history().people()) names_by_hash.emplace(sha256_of(name), name);

  for (const auto& [record, is_enrolled_again, is_in_other_gallery] : removed_) {
    if (!record.id.empty()) unrecorded_removals_.push_back(record.id);
    if (is_in_other_gallery) continue;
    // If the name was enrolled again, the visits since the removal stay. Otherwise all go, whatever
    // their times, since the clock may have been wrong.
    const int64_t until = is_enrolled_again ? record.time : INT64_MAX;
    if (const auto name = names_by_hash.find(record.name_sha256); name != names_by_hash.end()) {
      for (const std::string& visit : history().visits_of(name->second, until))
        queue_erasure(visit);
    }
    for (const Event& event : events_) {
      if (event.row.since <= until && sha256_of(event.row.person) == record.name_sha256)
        queue_erasure(event.row.visit);
    }
    if (!is_enrolled_again) removal_times_[record.name_sha256] = Clock::now();
  }
  if (!to_erase_.empty())
    log_line("history", "Somebody has been removed, so their visits are erased.");
  removed_.clear();
}

void HistoryWriter::queue_erasure(const std::string& visit) {
  to_erase_.insert(visit);
  if (const auto found = unfinished_.find(visit); found != unfinished_.end()) found->second = true;
}

void HistoryWriter::erase_visits() {
  while (!to_erase_.empty()) {
    auto end = to_erase_.begin();
    std::ranges::advance(end, visits_per_transaction, to_erase_.end());
    for (History::Span& span : history().forget(std::vector(to_erase_.begin(), end)))
      erased_.emplace_back(Clock::now(), std::move(span));
    to_erase_.erase(to_erase_.begin(), end);
    has_changed_ = true;
  }
}

void HistoryWriter::assign(int64_t event, const std::string& person) {
  history().assign(event, person);
  removal_times_.erase(sha256_of(person));
  has_changed_ = true;
}

void HistoryWriter::write_occupancy() {
  for (const auto& [camera, zones] : occupancy_) {
    if (zones == status_.summaries[camera].occupancy) continue;
    history().set_occupancy(camera, zones);
    has_changed_ = true;
  }
  occupancy_.clear();
}

void HistoryWriter::write_events() {
  const std::span some = std::span(events_).first(std::min(events_.size(), events_per_transaction));
  std::vector<History::Event> rows;
  for (const Event& event : some)
    rows.emplace_back(event.row).service_time = clock_->service_time(event.arrival);
  history().add_events(rows);
  has_changed_ = true;
  for (const Event& event : some) {
    waiting_bytes_ -= event.row.crop.size() + event.row.embedding.size();
    // The events of an erased visit have raised their totals, and now go too.
    if (unfinished_[event.row.visit]) to_erase_.insert(event.row.visit);
    if (event.ends_visit) unfinished_.erase(event.row.visit);
  }
  events_.erase(events_.begin(), events_.begin() + std::ssize(some));
  erase_visits();
}

void HistoryWriter::write_clips() {
  while (!clips_.empty()) {
    const History::Clip& clip = clips_.front();
    const auto is_shown = [&](const auto& erased) {
      const History::Span& visit = erased.second;
      return visit.camera == clip.span.camera && visit.start <= clip.span.end &&
             clip.span.start <= visit.end;
    };
    try {
      if (std::ranges::none_of(erased_, is_shown)) history().add_clip(clip);
    } catch (const Error& error) {
      // A reader of the file may soon let go. A clip that does not fit must hold back no others.
      if (++clip_failures_ < max_clip_attempts) throw;
      log_line(clip.span.camera, fmt::format("A clip is lost: {}", error.what()));
    }
    clip_failures_ = 0;
    waiting_bytes_ -= clip.bytes.size();
    clips_.pop_front();
  }
  while (!erased_.empty() && Clock::now() - erased_.front().first > max_clip_delay)
    erased_.pop_front();
}

}  // namespace npu
