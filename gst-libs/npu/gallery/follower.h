// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>

#include "npu/base/background.h"
#include "npu/gallery/roster.h"

namespace npu {

/// Keeps a gallery's roster up to date, on a thread of its own.
class GalleryFollower {
 public:
  struct View {
    std::shared_ptr<const Roster> roster;
    std::string trouble;  ///< Why it may be out of date, for the user; or nothing.
  };

  /// One serves all in a process who follow that gallery. It returns with the first roster, and
  /// throws for a file that is there but cannot be read. A server has a few seconds to answer.
  /// `cache`, if given, is a file that keeps the server's gallery for a start without it.
  static std::shared_ptr<GalleryFollower> of(const std::string& location,
                                             const std::string& cache = "");
  GalleryFollower(const std::string& location, const std::string& cache);

  /// It never waits for the gallery.
  View view() const;

 private:
  class State;

  std::shared_ptr<State> state_;
  std::optional<Background> thread_;
};

}  // namespace npu
