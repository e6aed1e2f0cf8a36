// What a runtime written in the lowering IR needs of a processor, beyond arithmetic. Each is the
// `imm` of an ir::Op::Intrinsic that takes i64 or pointers and gives an i64.
//
// The legaliser turns one into a call of a leaf routine, which the back end writes once for the
// image, in the C convention. So selection and allocation know nothing of them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kera::machine {

enum class Intrinsic : uint8_t {
  /// (number, at most six arguments) gives what Linux does: a result, or minus the error's number.
  /// The routine is passed one pointer, to these as seven words.
  SystemCall,
  /// () rounds to nearest, keeps subnormals and masks exceptions. Gives the old mode and flags.
  EnterFloatMode,
  /// (what EnterFloatMode gave)
  RestoreFloatMode,
  /// (pointer to an aligned i64, amount) gives the old value. No access moves across it.
  AtomicAdd,
  /// (top of a stack, a multiple of 16; function; argument) starts a thread with kThreadFlags,
  /// which calls the function and then exits. Gives the thread's id, or minus the error's number.
  StartThread,
  /// x86 only. (leaf, pointer to four u32) stores eax, ebx, ecx and edx of `cpuid`, subleaf 0.
  Cpuid,
  /// x86 only. () gives the low half of XCR0. Faults without OSXSAVE.
  SavedState,
};

inline constexpr auto kIntrinsicNames =
    std::to_array<std::string_view>({"system_call", "enter_float_mode", "restore_float_mode",
                                     "atomic_add", "start_thread", "cpuid", "saved_state"});

inline constexpr int kSystemCallWords = 7;
/// For `clone`: CLONE_VM, FS, FILES, SIGHAND, THREAD and SYSVSEM.
inline constexpr int kThreadFlags = 0x50F00;

}  // namespace kera::machine
