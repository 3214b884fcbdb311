// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "npu/image/geometry.h"

namespace npu {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline std::ostream& operator<<(std::ostream& out, const Box& box) {
  return out << box.width << "x" << box.height << " at (" << box.x << ", " << box.y << ")";
}

inline std::ostream& operator<<(std::ostream& out, Size size) { return out << to_string(size); }

/// Succeeds if each edge of `a` is within `pixels` of the same edge of `b`.
inline testing::AssertionResult near(const Box& a, const Box& b, float pixels) {
  if (std::abs(a.x - b.x) <= pixels && std::abs(a.y - b.y) <= pixels &&
      std::abs(a.right() - b.right()) <= pixels && std::abs(a.bottom() - b.bottom()) <= pixels) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << a << " is not " << b;
}

/// The message of what `work` throws.
template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// A folder that is removed when the test ends.
class TempFolder {
 public:
  TempFolder() : path_(testing::TempDir() + "gst-npu-XXXXXX") {
    EXPECT_TRUE(mkdtemp(path_.data()));
  }
  ~TempFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  std::string write(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << bytes;
    return *this / name;
  }

 private:
  std::string path_;
};

}  // namespace npu
