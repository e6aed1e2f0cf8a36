// Which instruction does each operation at each level. The legaliser expands whatever has none, so
// this one table decides both what reaches the selector and what the selector makes of it.
#pragma once

#include "machine/legal/legalise.h"
#include "x86/forms.h"

namespace kera::x86 {

machine::Capabilities capabilities(Processor processor);

/// The form for an operation in vector registers on operands of this type, or Form::None.
Form lane_form(machine::low::Op op, machine::low::Type type, Isa isa);
Form shift_form(machine::low::Op op, ScalarKind kind, machine::Query::Second count, Isa isa);
/// A float to an integer does not saturate.
Form conversion_form(machine::low::Type from, machine::low::Type to, Isa isa);

}  // namespace kera::x86
