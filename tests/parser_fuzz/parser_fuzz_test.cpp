// Keeps the fuzzers fit to run: their seeds must be sound, and get past the first check.
#include <gtest/gtest.h>

#include "readers.h"

namespace kera::fuzz {
namespace {

class Readers : public testing::TestWithParam<Reader> {};

TEST_P(Readers, AcceptSomeSeedsAndRefuseRubbish) {
  const Reader& reader = GetParam();
  const std::vector<std::string> seeds = reader.seeds();
  size_t accepted = 0;
  for (const std::string& seed : seeds) {
    SCOPED_TRACE(seed);
    EXPECT_NO_THROW(accepted += reader.read(seed) ? 1 : 0);
    EXPECT_NO_THROW(reader.read(std::string_view(seed).substr(0, seed.size() / 2)));
  }
  EXPECT_GT(accepted, seeds.size() / 5);
  EXPECT_FALSE(reader.read("\x03\x01 rubbish"));
}

INSTANTIATE_TEST_SUITE_P(All, Readers, testing::ValuesIn(kReaders),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace kera::fuzz
