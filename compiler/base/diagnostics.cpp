#include "base/diagnostics.h"

#include <algorithm>
#include <array>

namespace kera {

std::span<const CodeInfo> all_codes() {
  static constexpr std::array<CodeInfo, kCodeCount> kCodes{{
#define KERA_DIAGNOSTIC(name, code, explanation) {Code::name, #name, code, explanation},
#include "base/check_codes.def"
#include "base/syntax_codes.def"
#undef KERA_DIAGNOSTIC
  }};
  return kCodes;
}

void Diagnostics::sort_from(size_t first) {
  std::stable_sort(all_.begin() + static_cast<std::ptrdiff_t>(first), all_.end(),
                   [](const Diagnostic& a, const Diagnostic& b) {
                     return std::pair(a.span.file.index, a.span.begin) <
                            std::pair(b.span.file.index, b.span.begin);
                   });
}

}  // namespace kera
