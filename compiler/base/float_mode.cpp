#include "base/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace kera {
namespace {

/// Flushing is outside standard C, so a C library need not reset it with the rest.
void keep_subnormals() {
#if defined(__x86_64__)
  constexpr unsigned kDefaultMxcsr = 0x1F80;
  _mm_setcsr(kDefaultMxcsr);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, xzr" ::: "memory");
#endif
}

}  // namespace

// These are out of line so that the optimiser moves no load or store across them.
DefaultFloatMode::DefaultFloatMode() {
  std::fegetenv(&saved_);
  std::fesetenv(FE_DFL_ENV);
  keep_subnormals();
}

DefaultFloatMode::~DefaultFloatMode() { std::fesetenv(&saved_); }

}  // namespace kera
