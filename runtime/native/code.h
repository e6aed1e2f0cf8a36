// A function as machine code, with all that a Runner needs. It names nothing in any Module, so it
// can outlive the one it came from and serve any other with the same fingerprint.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/lowering.h"
#include "opt/specialise.h"
#include "runtime/executable.h"
#include "x86/x86.h"

namespace kera {

/// Code generation sees no option but these, and the compile cache's key covers them all.
struct NativeSettings {
  ir::KernelOptions kernel;
  x86::Processor processor;
};

NativeSettings native_settings(const CompileOptions& options, x86::Processor processor);

/// A site at which the code calls out, to trap or to print.
struct Callout {
  int64_t site = 0;
  TrapKind trap = TrapKind::Assert;
  std::string format;
  std::vector<TypeId> printed;
};

struct NativeCode {
  machine::Image image;
  std::vector<EntryInput> inputs;
  /// Its own table, of erased types. Every TypeId here is one of them.
  TypeTable types;
  std::vector<TypeId> result_types;
  /// Sorted by site.
  std::vector<Callout> callouts;
  std::vector<std::string> strings;
  int threads = 1;
  int64_t stack_bytes = 0;
  int64_t memory_limit = 0;

  const Callout& callout(int64_t site) const;
  /// Adds them to a caller's table.
  std::vector<TypeId> result_types_in(TypeTable& table) const;
};

struct GeneratedCode {
  NativeCode code;
  /// What the code's site numbers stand for in the module that it was generated from.
  std::vector<Site> sites;
};

GeneratedCode generate_code(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                            const NativeSettings& settings,
                            const std::vector<std::string>& print_after);

}  // namespace kera
