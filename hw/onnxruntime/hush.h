// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <iostream>
#include <string>

#include "npu/base/log.h"

namespace npu {

/// While it lives, what its thread writes to std::cerr goes to the log. The application's other
/// threads write as before. Only one may live at a time.
class Hush {
 public:
  Hush() {
    static Sieve sieve;  // Another thread may be inside it after the last Hush has gone.
    said = &said_;
    sieve.usual = usual_;
    std::cerr.rdbuf(&sieve);
  }
  Hush(const Hush&) = delete;
  Hush& operator=(const Hush&) = delete;
  ~Hush() {
    std::cerr.rdbuf(usual_);
    said = nullptr;
    if (!said_.empty()) log(LogLevel::debug, said_);
  }

 private:
  struct Sieve : std::streambuf {
    std::streamsize xsputn(const char* text, std::streamsize size) override {
      if (said) said->append(text, size);
      return said || !usual ? size : usual.load()->sputn(text, size);
    }
    int overflow(int letter) override {
      const auto one = static_cast<char>(letter);
      return letter == EOF || xsputn(&one, 1) == 1 ? 0 : EOF;
    }
    int sync() override { return said || !usual ? 0 : usual.load()->pubsync(); }

    std::atomic<std::streambuf*> usual{nullptr};
  };

  static inline thread_local std::string* said = nullptr;
  std::string said_;
  std::streambuf* usual_ = std::cerr.rdbuf();
};

}  // namespace npu
