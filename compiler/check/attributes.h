// `#[pass(NAME)]`, the one attribute. It goes to a side table, so no fingerprint covers it.
#pragma once

#include "check/unit.h"

namespace kera::check {

void check_attribute(Program& program, const ast::Attribute& attribute);
void check_attributes(Program& program, const ast::Item& item);

/// Of a function that has been sealed, and of its statements.
void record_pass_requests(Unit& unit);

}  // namespace kera::check
