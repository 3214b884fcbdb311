// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <mutex>
#include <set>

#include "npu/base/background_thread.h"

namespace npu {

/// The names in a gallery. A thread reads them whenever they change, so that a server that is away
/// holds up nothing.
class People {
 public:
  explicit People(const std::string& gallery);

  /// The first `most` names, and how many there are.
  std::pair<std::vector<std::string>, size_t> names(size_t most) const;
  /// Why the gallery cannot be read, or empty.
  std::string error() const;
  struct Finding {
    std::string store;  ///< Identifies the gallery's file or tables. Empty until they are read.
    bool is_there = false;
    bool was_there = false;   ///< This store has had the name since it was first read.
    Clock::time_point as_of;  ///< The finding is no older than this.
  };
  Finding look_up(const std::string& name) const;

 private:
  struct Shared {
    std::mutex lock;  // Guards the rest.
    std::set<std::string> names, former_names;
    std::string store, error;
    Clock::time_point checked = Clock::now(), as_of;
  };

  static void follow(const std::string& location, const std::shared_ptr<Shared>& shared,
                     const BackgroundThread::Pause& pause);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  BackgroundThread thread_;
};

}  // namespace npu
