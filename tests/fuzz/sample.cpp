#include "sample.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <span>

namespace kera::fuzz {
namespace {

std::string edge_float(Random& random, ScalarKind kind) {
  if (random.percent(50)) {
    return random.pick({"0.0", "-0.0", "nan", "inf", "-inf", "0.5", "-0.5", "2.5", "255.5", "1.0"});
  }
  const std::string sign = random.percent(50) ? "-" : "";
  if (is_storage_float(kind)) return sign + random.pick({"65504.0", "6e-8", "6.1e-5", "2049.0"});
  if (kind == ScalarKind::F64 && random.percent(40)) {
    return sign + random.pick({"5e-324", "2.2e-308", "1.7e308", "4503599627370495.5", "1e160"});
  }
  return sign + random.pick({"1e-45", "1.1e-38", "3.4e38", "65520.0", "8388607.5", "2147483648.0",
                             "4294967296.0", "9223372036854775808.0", "18446744073709551616.0"});
}

Bits edge_integer(Random& random, ScalarKind kind) {
  if (random.percent(30)) return random.bits();
  const int64_t bit =
      random.percent(50) ? bit_width(kind) - 1 : random.between(0, bit_width(kind) - 1);
  const Bits near_power = (Bits{1} << bit) + random.between(-1, 1);
  return random.percent(30) ? -near_power : near_power;
}

void append_elements(std::string& text, const Input& input, std::span<const int64_t> shape,
                     Random& random) {
  if (shape.empty()) {
    text += random_number(random, input.kind, input.flavour);
    return;
  }
  text += '[';
  for (int64_t k = 0; k < shape[0]; ++k) {
    text += k == 0 ? "" : ", ";
    append_elements(text, input, shape.subspan(1), random);
  }
  text += ']';
}

std::string argument_for(const Input& input, const std::vector<Size>& sizes) {
  std::vector<int64_t> shape;
  for (const std::string& extent : input.shape) {
    const auto size = std::ranges::find(sizes, extent, &Size::name);
    shape.push_back(size != sizes.end() ? size->value : std::stoll(extent));
  }
  Random random(input.seed);
  std::string text;
  append_elements(text, input, shape, random);
  return text;
}

std::string declaration_of(const Input& input) {
  return fill(
      input.shape.empty() ? "$0: $1$2" : "$0: $1$2[$3]",
      {input.name, input.is_mutable ? "&mut " : "", name_of(input.kind), join(input.shape)});
}

/// All that follows the entry's parameters.
std::string result_and_body(const Sample& sample) {
  std::vector<Code> types;
  std::vector<Code> values;
  for (const Output& output : sample.outputs) {
    if (!output.is_returned) continue;
    types.push_back(output.type);
    values.push_back(without_spans(output.code));
  }
  const std::string body = without_spans(sample.body);
  const char* pattern = types.empty()       ? "$1 {\n$2}\n"
                        : types.size() == 1 ? " -> $0$1 {\n$2$3\n}\n"
                                            : " -> ($0)$1 {\n$2($3)\n}\n";
  const bool prints = mentions(body, "print") || body.find("noisy") != std::string::npos;
  return fill(pattern, {join(types), prints ? " uses console" : "", body, join(values)});
}

}  // namespace

std::string random_number(Random& random, ScalarKind kind, Flavour flavour) {
  if (kind == ScalarKind::Bool) return random.percent(50) ? "true" : "false";
  const bool is_edge = flavour == Flavour::Edgy && random.percent(30);
  if (is_float(kind)) {
    if (is_edge) return edge_float(random, kind);
    if (flavour == Flavour::Plain) return fmt::format("{}.0", random.between(0, 9));
    const int64_t cents = random.between(-399, 399);
    return fmt::format("{}{}.{:02}", cents < 0 ? "-" : "", std::abs(cents) / 100,
                       std::abs(cents) % 100);
  }
  const int64_t least = is_signed(kind) && flavour != Flavour::Plain ? -9 : 0;
  const Bits bits =
      truncate_bits(kind, is_edge ? edge_integer(random, kind) : random.between(least, 9));
  return is_signed(kind) ? std::to_string(integer_value(kind, bits)) : std::to_string(bits);
}

Rendered render(const Sample& sample) {
  Rendered rendered;
  const std::string tail = result_and_body(sample);
  std::string items;
  for (const Item& item : std::views::reverse(sample.items)) {
    if (mentions(tail, item.name) || mentions(items, item.name)) {
      items.insert(0, without_spans(item.code) + "\n");
    }
  }
  std::vector<Code> parameters;
  std::vector<std::string>& arguments = rendered.words.arguments;
  for (const Input& input : sample.inputs) {
    if (!mentions(tail, input.name)) continue;
    parameters.push_back(declaration_of(input));
    arguments.push_back(argument_for(input, sample.sizes));
  }
  const std::string users = items + join(parameters) + tail;
  std::vector<Code> generics;
  for (const Size& size : sample.sizes) {
    if (!mentions(users, size.name)) continue;
    const std::string value = std::to_string(size.value);
    if (size.form == Size::Form::Constant) {
      items += fill("const $0: i64 = $1;\n\n", {size.name, value});
    } else if (size.form == Size::Form::Generic) {
      generics.push_back(size.name);
      rendered.words.sizes.push_back(size.name + "=" + value);
    } else {
      parameters.insert(parameters.begin(), size.name + ": i64");
      arguments.insert(arguments.begin(), value);
    }
  }
  rendered.source = indented(fill(generics.empty() ? "$0pub fn $1($3)$4" : "$0pub fn $1<$2>($3)$4",
                                  {items, kEntryName, join(generics), join(parameters), tail}));
  return rendered;
}

}  // namespace kera::fuzz
