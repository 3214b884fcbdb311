// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/people.h"

#include <algorithm>
#include <utility>

#include "npu/base/file.h"
#include "npu/gallery/gallery.h"

namespace npu {

using namespace std::chrono_literals;

People::People(const std::string& gallery)
    : thread_("npu-people", std::bind_front(&People::follow, gallery, shared_)) {}

void People::follow(const std::string& location, const std::shared_ptr<Shared>& shared,
                    const BackgroundThread::Pause& pause) {
  std::unique_ptr<Gallery> gallery;
  Gallery::Revision known;
  const auto check = [&] {
    // The first enrolment creates a gallery's file.
    if (!is_server_address(location) && !is_file(location)) return;
    if (!gallery) gallery = Gallery::open(location, Gallery::Access::read);
    const Gallery::Revision now = gallery->revision();
    if (now == known) return;
    std::set<std::string> names = gallery->names();
    const std::scoped_lock held(shared->lock);
    std::ranges::set_difference(shared->names, names,
                                std::inserter(shared->former_names, shared->former_names.end()));
    if (now.store != shared->store) shared->former_names.clear();
    shared->store = now.store;
    shared->names = std::move(names);
    known = now;
  };
  do {
    const Clock::time_point begun = Clock::now();
    std::string error;
    try {
      check();
    } catch (const std::exception& failure) {
      error = failure.what();
      gallery.reset();
    }
    const std::scoped_lock held(shared->lock);
    shared->error = error;
    if (error.empty()) shared->as_of = begun;
    shared->checked = Clock::now();
  } while (pause(500ms));
}

std::pair<std::vector<std::string>, size_t> People::names(size_t most) const {
  const std::scoped_lock held(shared_->lock);
  const std::set<std::string>& all = shared_->names;
  return {{all.begin(), std::next(all.begin(), static_cast<ptrdiff_t>(std::min(most, all.size())))},
          all.size()};
}

std::string People::error() const {
  const std::scoped_lock held(shared_->lock);
  const bool is_late = Clock::now() - shared_->checked > 5s;
  return shared_->error.empty() && is_late ? "The gallery does not answer." : shared_->error;
}

People::Finding People::look_up(const std::string& name) const {
  const std::scoped_lock held(shared_->lock);
  return {shared_->store, shared_->names.contains(name), shared_->former_names.contains(name),
          shared_->as_of};
}

}  // namespace npu
