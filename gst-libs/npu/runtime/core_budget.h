// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace npu {

/// A claim on some of the processor's cores, for as long as it lives. Models that run on the CPU
/// take turns through it, first come first served, so that however many there are, they run at most
/// one request more than there are cores for. Without that one, a core idles a fifth of the time:
/// Linux wakes the next thread on a core that is busy, and is slow to move it.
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
