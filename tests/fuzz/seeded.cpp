// SPDX-License-Identifier: LGPL-2.1-or-later
// The quick form: each seed, and the same mutations of it every time. A crash or a hang fails.
#include <glib.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "fuzz/targets.h"
#include "npu/base/file.h"

namespace npu {
namespace {

void mutate(std::string& bytes, std::mt19937& random) {
  constexpr std::array words{"0", "-1", "1e39", "2147483648", "99999", "nan",
                             "[", "]",  "{}",   "\"",         "\n",    "null"};
  const size_t at = random() % (bytes.size() + 1), length = random() % 8,
               from = random() % (bytes.size() + 1);
  switch (random() % 4) {
    case 0: bytes.erase(at, length); break;
    case 1: bytes.replace(at, 1, 1, static_cast<char>(random())); break;
    case 2: bytes.insert(at, bytes.substr(from, 8 * length)); break;
    default:
      bytes.replace(std::min(bytes.find_first_of("0123456789", at), bytes.size()), 1,
                    words[random() % words.size()]);
  }
}

class Fuzz : public testing::TestWithParam<const char*> {};

TEST_P(Fuzz, SurvivesMutationsOfItsSeeds) {
  int seeds = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(SEEDS) / GetParam())) {
    const std::string seed(FileBytes(entry.path()).text());
    std::mt19937 random(1);
    for (int round = 0; round < 400; ++round) {
      std::string bytes = seed;
      for (int i = round % 4; i > 0; --i) mutate(bytes, random);
      // There, the first bytes choose the family and the type.
      for (size_t i = 0;
           GetParam() == std::string("decoders") && round > 0 && i < 6 && i < bytes.size(); ++i)
        bytes[i] = static_cast<char>(random());
      fuzz(GetParam(), bytes);
    }
    ++seeds;
  }
  EXPECT_GT(seeds, 0);
}

INSTANTIATE_TEST_SUITE_P(All, Fuzz,
                         testing::Values("annotations", "cards", "decoders", "hb_vio", "labels",
                                         "mappers", "profiles"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace npu

int main(int count, char** arguments) {
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
