#include "opt/passes.h"

#include <array>

namespace kera {

std::span<const PassInfo> all_passes() {
  static constexpr std::array kPasses{
#define KERA_PASS(name, word, level, summary) PassInfo{Pass::name, word, level, summary},
#include "opt/passes.def"
#undef KERA_PASS
  };
  return kPasses;
}

std::optional<Pass> pass_named(std::string_view word) {
  for (const PassInfo& info : all_passes()) {
    if (info.word == word) return info.pass;
  }
  return std::nullopt;
}

PassSet PassSet::of_level(int level) {
  PassSet passes;
  for (const PassInfo& info : all_passes()) passes.set(info.pass, level >= info.level);
  return passes;
}

void PassSet::set(Pass pass, bool on) {
  const uint32_t bit = 1U << static_cast<unsigned>(pass);
  bits_ = on ? bits_ | bit : bits_ & ~bit;
}

ir::Simplifications PassSet::simplifications() const {
  return {.algebra = (*this)[Pass::Algebra],
          .common_subexpressions = (*this)[Pass::CommonSubexpressions],
          .invariant_motion = (*this)[Pass::InvariantMotion],
          .range_analysis = (*this)[Pass::Ranges]};
}

}  // namespace kera
