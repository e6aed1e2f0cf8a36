// Turns an executable's words into a function's arguments, and infers its sizes from them.
#pragma once

#include "runtime/aot/callee.h"
#include "runtime/aot/exe/process.h"

namespace kera::aot {

/// Sets `variables` and `leaves`, which start as zero, for `Callee::run`. `sizes` are the values of
/// `--size`. Exits if anything is amiss.
void bind_arguments(Process process, const Callee& callee, WordList words, WordList sizes,
                    Word variables, Word leaves);

}  // namespace kera::aot
