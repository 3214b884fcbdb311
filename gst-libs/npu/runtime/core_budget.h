// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace npu {

/// Reserves some CPU cores until it is destroyed. Models that run on the CPU get reservations in
/// order of arrival, so that together they run at most one request more than there are cores for.
/// Without that extra request, a core is idle a fifth of the time: Linux wakes the next thread on a
/// busy core, and is slow to move it.
class CoreReservation {
 public:
  /// Waits for the cores, but no more than a second: a hung model must not stop the others.
  explicit CoreReservation(int cores);
  CoreReservation(const CoreReservation&) = delete;
  CoreReservation& operator=(const CoreReservation&) = delete;
  ~CoreReservation();

 private:
  int cores_;
};

}  // namespace npu
