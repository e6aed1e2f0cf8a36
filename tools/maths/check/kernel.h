// Compiles a few lines of Kera in this process, and runs them on arrays.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace kera::maths {

/// The text of a function whose parameters are the float vectors `xs` and `ys`, of length N.
struct Formula {
  std::string imports;
  std::string body;
  /// The result's type, if it is not that of `xs`.
  std::string result;
};

class Kernel {
 public:
  /// Throws if the formula is rejected or the target cannot run here.
  Kernel(const Formula& formula, ScalarKind kind, size_t length, const CompileOptions& options);
  /// The body is applied to each pair of elements, which it calls `x` and `y`.
  static Kernel of_formula(Formula formula, ScalarKind kind, size_t length,
                           const CompileOptions& options);
  Kernel(Kernel&&) noexcept;
  Kernel& operator=(Kernel&&) noexcept;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  /// `xs` or `ys`, which start as zeros.
  Array& argument(size_t index);
  /// The leaves of the result. Throws if the call traps.
  std::vector<Array> call();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

double get_float(const Array& array, size_t index);
void set_float(Array& array, size_t index, double value);

}  // namespace kera::maths
