// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <utility>
#include <vector>

#include "gst/npu/references.h"

namespace npu {

/// The value of a `stats` property.
struct Stats {
  std::vector<std::pair<const char*, uint64_t>> counts;
  std::vector<std::pair<const char*, double>> figures;
};

/// The C++ object behind a GstElement or a GstBin. registration.cpp makes it and calls it.
class ElementBase {
 public:
  explicit ElementBase(GstElement* self) : self_(self) {}
  ElementBase(const ElementBase&) = delete;
  ElementBase& operator=(const ElementBase&) = delete;
  virtual ~ElementBase() = default;

  /// The object behind an instance of a type that register_element() made.
  static ElementBase& of(void* instance);
  GstElement* self() const { return self_; }

  // By default, these two call the parent GType. All three run on any thread.
  virtual GstStateChangeReturn change_state(GstStateChange change);
  virtual bool send_event(Event event);
  virtual Stats stats() const { return {}; }

 private:
  GstElement* self_;
};

}  // namespace npu
