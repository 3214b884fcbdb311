// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace npu {

/// A claim on some of the processor's cores, for as long as it lives. Models that run on the CPU
/// take turns through it, first come first served, so that together they never run more threads
/// than there are cores.
class CoreClaim {
 public:
  /// Waits for the cores, but no more than a second: a hung model must not stop the others.
  explicit CoreClaim(int cores);
  CoreClaim(const CoreClaim&) = delete;
  CoreClaim& operator=(const CoreClaim&) = delete;
  ~CoreClaim();

 private:
  int cores_;
};

}  // namespace npu
