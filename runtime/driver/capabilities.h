// Declaring an effect grants nothing: whoever launches a function must allow each one.
#pragma once

#include "graph/effects.h"
#include "graph/module.h"

namespace kera {

/// Whether a refusal names the flags that would allow it.
enum class Advice : uint8_t { None, Flags };

/// Throws UserError (Denied), naming the effects that `entry` declares beyond `granted`.
void require_capabilities(const Module& module, const Export& entry, Effects granted,
                          Advice advice = Advice::None);

}  // namespace kera
