// Where the execution tests and the random programs run. A new target joins with one line here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/targets.h"

namespace kera::testing {

/// The one reason for which a target may go untested. Any other obstacle, such as a missing
/// emulator, fails the tests.
enum class Excuse : uint8_t { None, NoHardware };

struct TestedTarget {
  std::string_view target;
  /// Empty to run as `kera run --target` would.
  std::string_view model;
  Excuse excuse = Excuse::None;
  /// Where runs are dear, only one in this many is made, unless KERA_TEST_ALL is set.
  size_t sampling = 1;

  size_t stride() const { return std::getenv("KERA_TEST_ALL") != nullptr ? 1 : sampling; }
  std::string name() const {
    return std::string(target) + (model.empty() ? "" : "-") + std::string(model);
  }
  /// As the name of a test may have it.
  std::string identifier() const {
    std::string text = name();
    std::ranges::replace(text, '-', '_');
    return text;
  }
  CompileOptions options(int level = 2, int threads = 0) const {
    return {.target = std::string(target),
            .level = level,
            .threads = threads,
            .emulate = std::string(model)};
  }
  /// Why it goes untested here, if it may.
  std::optional<std::string> excused() const {
    return excuse == Excuse::NoHardware ? target_named(target).obstacle() : std::nullopt;
  }
};

inline constexpr auto kTestedTargets = std::to_array<TestedTarget>({
    {"x86-sse2"},
    {"x86-avx2"},
    {"x86-avx512", "", Excuse::NoHardware},
    {"arm64"},
    {"arm64", "cortex-a53"},
    {"riscv64", "vlen128"},
    {"riscv64", "vlen512"},
    {"wasm"},
    {"wasm-strict"},
    {"cuda-sim"},
    {"rocm-sim", "", Excuse::None, 13},
    {"cuda", "", Excuse::NoHardware},
    {"rocm", "", Excuse::NoHardware},
});

}  // namespace kera::testing
