#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "campaign.h"
#include "generate/generate.h"
#include "shrink.h"

namespace kera::fuzz {
namespace {

constexpr int kPatience = 60;

Verdict verdict_on(const Rendered& program) {
  return judge(1, [&](size_t) { return Trial{program, {}, true}; }, kPatience)[0];
}

bool is_in_process(const CompileOptions& options) { return manner_of(options) == Manner::Native; }

Tally expect_agreement(const Campaign& campaign) {
  Tally tally = run_campaign(campaign, [](const Finding& finding) {
    ADD_FAILURE() << "seed " << finding.seed << ", " << finding.failure.stage << ": "
                  << finding.failure.what << "\n"
                  << finding.test;
  });
  EXPECT_EQ(tally.programs, campaign.count);
  EXPECT_EQ(tally.agreements.size(), campaign.configurations.size());
  return tally;
}

TEST(RandomPrograms, AgreeWithTheInterpreterAndMostlyDoNotTrap) {
  Configurations configurations = all_configurations();
  std::erase_if(configurations, std::not_fn(is_in_process));
  const Tally tally =
      expect_agreement({.count = 1000, .configurations = configurations, .sampled = 3});
  EXPECT_GT(tally.trapping, tally.programs / 100);
  EXPECT_LT(tally.trapping, tally.programs / 5);
}

TEST(RandomPrograms, AgreeWhenSharedAmongRanks) {
  Configurations configurations;
  for (const int level : {0, 1, 2, 3}) configurations.push_back({.level = level, .threads = 1});
  expect_agreement(
      {.count = 300, .configurations = configurations, .sampled = 1, .uses_ranks = true});
}

/// The targets whose code runs in another process or on a device.
std::vector<testing::TestedTarget> distant_targets() {
  std::vector distant(testing::kTestedTargets.begin(), testing::kTestedTargets.end());
  std::erase_if(distant, [](const auto& tested) { return is_in_process(tested.options()); });
  return distant;
}

class RandomProgramsOn : public ::testing::TestWithParam<testing::TestedTarget> {};

TEST_P(RandomProgramsOn, AgreeWithTheInterpreter) {
  if (const std::optional<std::string> excuse = excuse_of(GetParam())) GTEST_SKIP() << *excuse;
  const uint64_t count = GetParam().stride() == 1 ? 200 : 40;
  expect_agreement({.count = count, .configurations = configurations_of(GetParam()), .sampled = 1});
}

INSTANTIATE_TEST_SUITE_P(, RandomProgramsOn, ::testing::ValuesIn(distant_targets()),
                         [](const auto& each) { return each.param.identifier(); });

TEST(RandomPrograms, DependOnTheSeedAlone) {
  EXPECT_EQ(as_execution_test(generate(7)), as_execution_test(generate(7)));
  EXPECT_NE(render(generate(7)).source, render(generate(8)).source);
}

TEST(Judge, ReportsARejectedProgram) {
  const Failure failure = verdict_on({"pub fn main() -> i64 { true }"}).failure.value_or(Failure());
  EXPECT_EQ(failure.stage, kChecking);
  EXPECT_TRUE(failure.what.starts_with("rejected")) << failure.what;
}

TEST(Judge, StatesTheOutcomeAsAnExecutionTestWould) {
  const char* source = "pub fn main(d: i64) -> i64 uses console { print(\"a\"); 6 / d }";
  EXPECT_EQ(verdict_on({source, {{"2"}}}).expectation, "// prints: a\n// result: 3\n");
  EXPECT_EQ(verdict_on({source, {{"0"}}}).expectation, "// prints: a\n// trap:\n");
}

TEST(Isolation, SurvivesACrashAndKeepsEarlierMessages) {
  const Isolated child = run_isolated(kPatience, [](const Messenger& parent) {
    parent.send("before");
    // A sanitizer would catch it.
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  });
  EXPECT_EQ(child.messages, std::vector<std::string>{"before"});
  EXPECT_TRUE(child.death.value_or("").starts_with("crash"));
}

TEST(Isolation, EndsAChildThatHangs) {
  const Isolated child = run_isolated(1, [](const Messenger&) {
    for (volatile bool spins = true; spins;) continue;
  });
  EXPECT_EQ(child.death, "hang");
}

// The fault is pretended: any valid program with a `concat`.
TEST(Shrinker, LeavesLittleButTheFault) {
  const auto fails = [](const Sample& sample) {
    const Rendered program = render(sample);
    return mentions(program.source, "concat") && !verdict_on(program).failure;
  };
  uint64_t seed = 1;
  while (render(generate(seed)).source.size() < 1500 || !fails(generate(seed))) ++seed;
  const Sample small =
      shrink(generate(seed), [&](std::span<const Sample> candidates) -> std::optional<size_t> {
        const auto found = std::ranges::find_if(candidates, fails);
        if (found == candidates.end()) return std::nullopt;
        return found - candidates.begin();
      });
  EXPECT_TRUE(fails(small));
  EXPECT_LT(render(small).source.size(), 400U) << render(small).source;
}

}  // namespace
}  // namespace kera::fuzz
