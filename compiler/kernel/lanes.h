// A scalar value of the source, seen across the lanes of a vector.
//
// Indices keep as much structure as they have, because it decides between a plain load and a
// gather, and between 32-bit and 64-bit lanes.
#pragma once

#include <optional>
#include <span>

#include "ir/builder.h"

namespace kera::ir {

/// One of: `base` in every lane; the i64 `base + stride * lane`; the i64 `base + offsets`, whose
/// offsets are i32; or `vector`.
struct Lanes {
  Value base;
  int64_t stride = 0;
  Value offsets;
  Value vector;

  static Lanes uniform(Value scalar) { return {scalar}; }
  static Lanes counting_from(Value first) { return {first, 1}; }
  static Lanes varying(Value vector) { return {{}, 0, {}, vector}; }

  bool is_linear() const { return base && !offsets; }
  bool is_uniform() const { return is_linear() && stride == 0; }
};

class LaneAlgebra {
 public:
  LaneAlgebra(Builder& builder, int width) : b_(builder), width_(width) {}

  Value vector(const Lanes& lanes);
  /// Any pure operation. `type` is the scalar result's.
  Lanes apply(Op op, Type type, std::span<const Lanes> operands, int64_t imm = 0);
  Lanes apply(Op op, const Lanes& a, const Lanes& b);
  /// What an operation on indices gives for most vectors, away from the edge of a clamp, a guard
  /// or a row. `condition` is narrowed to the vectors for which it does.
  std::optional<Lanes> assume(Op op, const Lanes& a, const Lanes& b, Value& condition);
  /// What is added to `base`, as a vector of i32 if it fits and of i64 otherwise.
  Value offsets(const Lanes& lanes);

 private:
  Value iota(ScalarKind kind) { return b_.pure(Op::Iota, Type::of(kind, width_), {}); }
  Range offset_range(const Lanes& lanes) const;
  bool is_narrow(const Lanes& lanes) const;
  Value low_half(const Lanes& lanes);
  std::optional<Lanes> add(const Lanes& a, const Lanes& b, Op op);
  std::optional<Lanes> scale(const Lanes& a, int64_t factor);
  std::optional<Lanes> divide(Op op, const Lanes& a, int64_t divisor);
  std::optional<Lanes> keep_structure(Op op, std::span<const Lanes> operands);
  std::optional<Lanes> in_narrow_lanes(Op op, Type type, std::span<const Lanes> operands);
  std::optional<Lanes> convert(ScalarKind kind, const Lanes& operand);

  Builder& b_;
  int width_;
};

}  // namespace kera::ir
