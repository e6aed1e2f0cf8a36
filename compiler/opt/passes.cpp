#include "opt/passes.h"

#include <array>

#include "ir/walk.h"
#include "opt/pass_scopes.h"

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
  bits_ = on ? bits_ | bit(pass) : bits_ & ~bit(pass);
  explicit_ &= ~bit(pass);
}

void PassSet::set_explicit(Pass pass) {
  bits_ |= bit(pass);
  explicit_ |= bit(pass);
}

PassSet PassSet::given(uint32_t requested) const {
  PassSet passes;
  passes.bits_ = bits_ & (~explicit_ | requested);
  return passes;
}

PassSet PassSet::at(int64_t origin) const {
  return given(scopes_ != nullptr ? scopes_->requested_at(origin) : 0);
}

PassSet PassSet::around(const ir::Instr& loop) const {
  if (scopes_ == nullptr) return given(0);
  uint32_t requested = scopes_->requested_at(loop.origin);
  for (const ir::Block& block : loop.blocks) {
    ir::for_each_instr(
        block, [&](const ir::Instr& instr) { requested |= scopes_->requested_at(instr.origin); });
  }
  return given(requested);
}

ir::Simplifications PassSet::simplifications() const {
  if (scopes_ != nullptr) return scopes_->at(ir::kNoOrigin);
  return {.algebra = (*this)[Pass::Algebra],
          .common_subexpressions = (*this)[Pass::CommonSubexpressions],
          .invariant_motion = (*this)[Pass::InvariantMotion],
          .range_analysis = (*this)[Pass::Ranges]};
}

}  // namespace kera
