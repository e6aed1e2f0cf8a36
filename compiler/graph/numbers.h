// Numbers as text: read with one rounding, straight to their type, and written to read back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/scalar.h"

namespace kera {

/// `text` is an optional sign, then a decimal, `0x` or `0b` integer, a decimal or hexadecimal
/// float, `inf` or `nan`, without underscores or suffix. Nothing if it is malformed, or if `kind`
/// is an integer and it is not one that fits. A float that is too large rounds to infinity,
/// and `-0` is the float `-0.0`.
std::optional<Bits> parse_number(std::string_view text, ScalarKind kind);

/// One spelling for each exact value, which `parse_number` accepts: the bytes of a GenericConst.
/// `is_float_literal` keeps the sign of `-0.0`, which the integer `-0` does not have. What is
/// beyond 10^±400, and so rounds alike in every type, is spelt as an infinity or a zero.
std::optional<std::string> exact_spelling(std::string_view text, bool is_float_literal);

/// The shortest digits that read back exactly: `1.0`, `0.0001`, `1e-5`, `1.5e16`, `-inf`, `nan`.
std::string format_scalar(ScalarKind kind, Bits bits);
/// A finite float's exact value rounded to `decimals` places, ties to even; else `format_scalar`.
std::string format_fixed(ScalarKind kind, Bits bits, int decimals);

}  // namespace kera
