// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/people.h"

#include <algorithm>

#include "npu/base/file.h"

namespace npu {

using namespace std::chrono_literals;

std::vector<HistoryWriter::Removed> removed_from(Gallery& gallery) {
  std::vector<HistoryWriter::Removed> removed;
  for (Removal& record : gallery.removals()) removed.push_back({std::move(record)});
  if (removed.empty()) return removed;
  std::set<std::string> present;
  for (const std::string& name : gallery.names()) present.insert(sha256_of(name));
  for (auto& one : removed) one.is_enrolled_again = present.contains(one.record.name_sha256);
  return removed;
}

void People::poll() {
  if (std::exchange(is_reading_, true)) return;
  thread_.run([this] { return read_if_changed(); },
              std::bind_front(&People::take, shared_from_this()));
}

std::optional<People::Contents> People::read_if_changed() try {
  // The first enrolment creates a gallery's file.
  if (!is_server_address(location_) && !is_file(location_)) return std::nullopt;
  if (!gallery_) gallery_ = Gallery::open(location_, Gallery::Access::read);
  const Gallery::Revision revision = gallery_->revision();
  if (revision == last_revision_) return std::nullopt;
  Contents contents{.removals = removed_from(*gallery_)};
  contents.names = gallery_->names();
  last_revision_ = revision;
  return contents;
} catch (const std::exception&) {
  gallery_.reset();
  throw;
}

void People::take(std::future<std::optional<Contents>> answer) try {
  is_reading_ = false;
  last_answer_ = Clock::now();
  if (std::optional<Contents> contents = answer.get()) {
    names_ = std::move(contents->names);
    std::ranges::move(contents->removals, std::back_inserter(removals_));
  }
  error_.clear();
  has_been_checked_ = true;
} catch (const std::exception& failure) {
  error_ = failure.what();
}

std::string People::error() const {
  const bool is_late = Clock::now() - last_answer_ > 5s;
  return error_.empty() && is_late ? "The gallery does not answer." : error_;
}

}  // namespace npu
