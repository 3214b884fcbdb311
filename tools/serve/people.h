// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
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
  /// The names that have come (true) or gone (false) since the last call, by whatever means. A
  /// gallery that is replaced or missing has removed nobody.
  std::map<std::string, bool> take_changes();

 private:
  struct Shared {
    std::mutex lock;  // Guards the rest.
    std::set<std::string> names;
    std::map<std::string, bool> changes;
    std::string error;
    Clock::time_point checked = Clock::now();
  };

  static void follow(const std::string& location, const std::shared_ptr<Shared>& shared,
                     const BackgroundThread::Pause& pause);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  BackgroundThread thread_;
};

}  // namespace npu
