// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>

namespace npu {

template <auto release>
struct Release {
  template <class T>
  void operator()(T* pointer) const {
    release(pointer);
  }
};

/// Owns a pointer from a C library: `Handle<sqlite3, sqlite3_close>`.
template <class T, auto release>
using Handle = std::unique_ptr<T, Release<release>>;

}  // namespace npu
