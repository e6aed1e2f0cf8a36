// The optimisations that can be switched on and off, and the levels that choose among them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/builder.h"

namespace kera {

enum class Pass : uint8_t {
#define KERA_PASS(name, word, level, summary) name,
#include "opt/passes.def"
#undef KERA_PASS
};

struct PassInfo {
  Pass pass;
  std::string_view word;
  int level;
  std::string_view summary;
};

std::span<const PassInfo> all_passes();
std::optional<Pass> pass_named(std::string_view word);

class PassSet {
 public:
  static PassSet of_level(int level);

  bool operator[](Pass pass) const { return (bits_ >> static_cast<unsigned>(pass) & 1U) != 0; }
  void set(Pass pass, bool on);
  uint32_t bits() const { return bits_; }
  ir::Simplifications simplifications() const;

 private:
  uint32_t bits_ = 0;
};

}  // namespace kera
