// The x86 targets: a function lowered to machine code and mapped into this process.
#pragma once

#include "runtime/executable.h"
#include "x86/x86.h"

namespace kera {

/// The host must support `isa`.
std::unique_ptr<Executable> compile_native(Module& module, BuiltinLibrary& builtins,
                                           const Invocation& invocation,
                                           const CompileOptions& options, x86::Isa isa);

}  // namespace kera
