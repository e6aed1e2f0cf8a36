// The numbers of the Linux system calls that generated runtimes make. Their flags, such as those of
// mmap, openat and futex, are the same on all three machines.
#pragma once

#include <cstdint>

#include "elf/elf.h"

namespace kera::elf {

struct SystemCall {
  int64_t on_x86;
  /// In the table that newer architectures share.
  int64_t generic;

  constexpr int64_t number(Machine machine) const {
    return machine == Machine::X86 ? on_x86 : generic;
  }
};

inline constexpr SystemCall kRead{0, 63}, kWrite{1, 64}, kClose{3, 57}, kLseek{8, 62},
    kMmap{9, 222}, kMprotect{10, 226}, kMunmap{11, 215}, kSchedYield{24, 124}, kMadvise{28, 233},
    kGetpid{39, 172}, kFutex{202, 98}, kSchedGetaffinity{204, 123}, kExitGroup{231, 94},
    kOpenat{257, 56}, kUnlinkat{263, 35}, kRenameat2{316, 276}, kPread{17, 67}, kPwrite{18, 68},
    kEventfd2{290, 19}, kSigprocmask{14, 135};

}  // namespace kera::elf
