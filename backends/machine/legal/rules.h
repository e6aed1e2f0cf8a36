// The rules that say one operation in terms of others. Each gives exactly the specified bits, and
// may use any operation that is nearer to the hardware, at any width.
#pragma once

#include "machine/legal/builder.h"

namespace kera::machine::low {

/// A cheaper equal of the request on any target, or nothing.
Term simplify(const Request& request);

/// For a request that the target does not support.
Term expand(const Request& request);
Term expand_integer(const Request& request);
Term expand_division(const Request& request);
Term expand_remainder(const Request& request);
Term expand_float(const Request& request);
Term expand_conversion(const Request& request);
Term expand_truncation(const Request& request);
Term expand_fma(Term a, Term b, Term c);
/// The f64 fma on bit patterns, for the cases that `expand_fma` cannot do in floats.
Function build_soft_fma(Context& context);

/// Does a vector request one lane at a time.
Term scalarise(const Request& request);
/// Does a scalar request in one lane of a vector.
Term in_one_lane(const Request& request);
/// Does an integer request in a wider type that holds the operands' values.
Term promote(const Request& request);
[[noreturn]] void no_rule(const Request& request);

Term iota(Builder& builder, Type type);
/// A bit for each lane.
Term mask_of_bits(Builder& builder, Type mask, Bits bits);
Term lanes_below(Term count, Type mask);
Term interleave(Term a, Term b, int which);
bool can_pick_bytes(const Builder& builder);
/// Byte i is byte `pick(i)` of the source, or where that is negative, byte i of the others or zero.
Term pick_bytes(Type type, Term source, const std::function<int(int)>& pick, Term others = {});

/// The address of element `index + offset`, with what the current loop does not change in its base.
Address element_address(Term pointer, Term index, int64_t offset, int element_bytes);
/// The mask is optional. A vector index makes these a gather and a scatter.
Term load(Type type, const Address& address, Term mask = {});
void store(Term value, const Address& address, Term mask = {});
/// Lane i is `i * stride` elements from the address.
Term load_strided(Type type, const Address& address, int64_t stride);
void store_strided(Term value, const Address& address, int64_t stride);
/// The same for a target that has strided accesses. The address's index is the stride in bytes.
Term load_by_stride(Type type, const Address& address, Term mask);
void store_by_stride(Term value, const Address& address, Term mask);
/// No mask at all if every lane is on.
Term mask_for(Type type, Term mask);

}  // namespace kera::machine::low
