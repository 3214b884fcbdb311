// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>

#include "npu/base/background_thread.h"
#include "npu/gallery/index.h"

namespace npu {

/// Keeps a gallery's roster up to date, on a thread of its own.
class GalleryWatcher {
 public:
  struct View {
    std::shared_ptr<const GalleryIndex> gallery_index;
    std::string warning;  ///< Why it may be out of date, for the user; or nothing.
  };

  /// One serves all in a process who follow that gallery. A file is read at once, and is an error
  /// if it is there but unusable. `cache`, if given, is a file that keeps a server's gallery for a
  /// start without it.
  static std::shared_ptr<GalleryWatcher> of(const std::string& location,
                                            const std::string& cache = "");
  GalleryWatcher(const std::string& location, const std::string& cache);

  /// Gives a server a few seconds to answer for the first time.
  void wait_for_first_check() const;
  /// It never waits for the gallery.
  View view() const;

 private:
  class State;

  std::shared_ptr<State> state_;
  std::optional<BackgroundThread> thread_;
};

}  // namespace npu
