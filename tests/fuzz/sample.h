// A random program with its arguments, in parts that can be changed one at a time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/scalar.h"
#include "code.h"
#include "random.h"
#include "runtime/data/arguments.h"

namespace kera::fuzz {

inline constexpr std::string_view kEntryName = "main";

struct Size {
  /// How the entry learns it: a `const`, a size parameter, or an `i64` parameter.
  enum class Form : uint8_t { Constant, Generic, Argument };

  std::string name;
  int64_t value = 0;
  Form form = Form::Constant;
};

/// What numbers to draw.
enum class Flavour : uint8_t {
  /// Small whole numbers.
  Plain,
  /// Small, but floats are inexact, so that a change of order shows.
  Ordinary,
  /// Also the limits of each type, NaN and signed zeros.
  Edgy,
};

/// As an argument spells it: without a suffix.
std::string random_number(Random& random, ScalarKind kind, Flavour flavour);

struct Input {
  std::string name;
  ScalarKind kind = ScalarKind::I64;
  /// Each is a number or the name of a size.
  std::vector<std::string> shape;
  bool is_mutable = false;
  uint64_t seed = 0;
  Flavour flavour = Flavour::Ordinary;
};

/// A value that the entry could return.
struct Output {
  std::string type;
  Code code;
  bool is_returned = false;
};

/// A function, struct, enum or import. It may mention only earlier ones.
struct Item {
  std::string name;
  Code code;
};

struct Sample {
  std::vector<Size> sizes;
  std::vector<Item> items;
  std::vector<Input> inputs;
  /// The entry's statements.
  Code body;
  std::vector<Output> outputs;
};

/// What is compiled and run. It leaves out the items, inputs and sizes that nothing mentions.
struct Rendered {
  std::string source;
  ArgumentWords words;
};
Rendered render(const Sample& sample);

}  // namespace kera::fuzz
