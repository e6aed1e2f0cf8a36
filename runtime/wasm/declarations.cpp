// A module's functions as TypeScript sees them. Kera's types are structural, so none has a name.
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "runtime/wasm/entries.h"
#include "runtime/wasm/scripts.h"

namespace kera::wasm {
namespace {

using Texts = std::vector<std::string>;

/// The words that cannot name a parameter in JavaScript, each between spaces.
constexpr std::string_view kReserved =
    " arguments await break case catch class const continue debugger default delete do else enum"
    " eval export extends false finally for function if implements import in instanceof interface"
    " let new null package private protected public return static super switch this throw true try"
    " typeof var void while with yield ";

std::string joined(const Texts& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string array_of(ScalarKind kind) {
  constexpr std::array<std::string_view, kScalarKindCount> kElements{
      "Uint8",  "Int8",      "Int16",  "Int32",  "BigInt64", "Uint8",  "Uint16",
      "Uint32", "BigUint64", "Uint16", "Uint16", "Float32",  "Float64"};
  return std::string(kElements[static_cast<int>(kind)]) + "Array";
}

std::string type_text(const TypeTable& types, TypeId id);

std::string member_text(const TypeTable& types, const Type& type, size_t k) {
  std::string member = type_text(types, type.members[k]);
  if (type.kind == TypeKind::Tuple) return member;
  if (type.kind == TypeKind::Struct) return fmt::format("{}: {}", type.names[k], member);
  return types[type.members[k]].members.empty()
             ? fmt::format("\"{}\"", type.names[k])
             : fmt::format("{{ {}: {} }}", type.names[k], member);
}

std::string type_text(const TypeTable& types, TypeId id) {
  const Type& type = types[id];
  Texts members;
  for (size_t k = 0; k < type.members.size(); ++k) members.push_back(member_text(types, type, k));
  switch (type.kind) {
    case TypeKind::Scalar:
      if (type.scalar == ScalarKind::Bool) return "boolean";
      return is_integer(type.scalar) && bit_width(type.scalar) == 64 ? "bigint" : "number";
    case TypeKind::Str: return "string";
    case TypeKind::Tensor: {
      const Type& element = types[type.element];
      const std::string data = element.kind == TypeKind::Scalar
                                   ? array_of(element.scalar)
                                   : fmt::format("Array<{}>", type_text(types, type.element));
      return type.rank == 1 ? data : fmt::format("Tensor<{}>", data);
    }
    case TypeKind::Tuple: return members.empty() ? "undefined" : "[" + joined(members, ", ") + "]";
    case TypeKind::Struct: return "{ " + joined(members, "; ") + " }";
    case TypeKind::Enum: return joined(members, " | ");
    default: internal_error("a type without values reached a loader");
  }
}

Texts parameters_of(const Module& module, const Entry& entry) {
  const TypeTable& types = module.graph.types;
  const Signature& signature = module.graph[entry.source.function].signature.value();
  Texts parameters;
  for (size_t k = 0; k < entry.parameters.size(); ++k) {
    const std::string& name = entry.source.parameter_names[k];
    const bool is_usable = name != "_" && kReserved.find(" " + name + " ") == std::string::npos;
    const TypeKind kind = types[entry.parameters[k]].kind;
    const bool is_boxed =
        signature.parameters[k].passing == Passing::Mutable &&
        (kind == TypeKind::Scalar || kind == TypeKind::Str || kind == TypeKind::Enum);
    const std::string type = type_text(types, entry.parameters[k]);
    parameters.push_back(fmt::format("{}: {}", is_usable ? name : fmt::format("{}${}", name, k),
                                     is_boxed ? "Box<" + type + ">" : type));
  }
  Texts sizes;
  for (size_t k = 0; k < entry.invocation.sizes.size(); ++k) {
    if (entry.invocation.sizes[k] == kOpenSize)
      sizes.push_back(entry.source.size_names[k] + "?: number");
  }
  if (!sizes.empty()) parameters.push_back("$sizes?: { " + joined(sizes, "; ") + " }");
  return parameters;
}

}  // namespace

std::string declarations_of(const Module& module, std::span<const Entry> entries) {
  std::string text = std::string(api_declarations()) + "\nexport interface Exports {\n";
  for (const Entry& entry : entries) {
    const std::string result = type_text(module.graph.types, entry.result);
    text +=
        fmt::format("  readonly {}: {{\n    ({}): {};\n    readonly fingerprint: string;\n  }};\n",
                    entry.source.name, joined(parameters_of(module, entry), ", "),
                    result == "undefined" ? "void" : result);
  }
  return text + "}\n\nexport function load(options?: LoadOptions): Promise<Instance<Exports>>;\n";
}

}  // namespace kera::wasm
