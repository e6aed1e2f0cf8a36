// The graph keeps no names of locals or private functions, so these come from exports and text.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/utf8.h"
#include "ir/facts.h"
#include "runtime/driver/module_loader.h"
#include "runtime/explain/analysis.h"

namespace kera::explain {
namespace {

/// The dotted name that starts at a position; empty if there is none, or no source.
std::string path_at(const SourceMap& sources, const Position& position) {
  const SourceFile* file = sources.find(position.file);
  if (file == nullptr || position.line == 0 || position.line > file->line_starts.size()) return {};
  std::string_view rest = std::string_view(file->text).substr(file->line_starts[position.line - 1]);
  for (uint32_t column = 1; column < position.column && !rest.empty(); ++column) {
    rest.remove_prefix(decode_utf8(rest).length);
  }
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  return {rest.begin(), std::ranges::find_if_not(rest, is_part)};
}

void name_leaves(const TypeTable& types, TypeId id, const std::string& path,
                 std::vector<std::string>& names) {
  const Type& type = types[id];
  if (type.kind == TypeKind::Tensor) return name_leaves(types, type.element, path, names);
  if (type.kind == TypeKind::Struct || type.kind == TypeKind::Tuple) {
    for (size_t k = 0; k < type.members.size(); ++k) {
      const std::string member = type.names.empty() ? std::to_string(k) : type.names[k];
      name_leaves(types, type.members[k], fmt::format("{}.{}", path, member), names);
    }
    return;
  }
  const size_t count = type.kind == TypeKind::Enum ? types.leaves(id).size() : 1;
  for (size_t k = 0; k < count; ++k) {
    names.push_back(count == 1 ? path : fmt::format("{}#{}", path, k));
  }
}

std::string_view symbol_of(ir::Op op) {
  switch (op) {
    case ir::Op::Add: return "+";
    case ir::Op::Sub: return "-";
    case ir::Op::Mul: return "*";
    case ir::Op::Div: return "/";
    default: return {};
  }
}

}  // namespace

bool Operation::operator<(const Operation& other) const {
  const auto key = [](const Operation& op) {
    return std::tie(op.position.file, op.position.line, op.position.column, op.name);
  };
  return key(*this) < key(other);
}

std::optional<Op> Compilation::op_at(int64_t origin) const {
  if (origin == ir::kNoOrigin || lowered.sites[origin].is_result) return std::nullopt;
  return source.module().graph[lowered.sites[origin].node].op;
}

Operation Compilation::operation_at(int64_t origin) const {
  Operation found{"result", entry.position};
  for (int64_t at = origin; at != Site::kNone; at = lowered.sites[at].caller) {
    const Site& site = lowered.sites[at];
    const std::optional<Op> op = op_at(at);
    const auto position = source.module().positions.find(site.function, site.region, site.node);
    found = {op ? std::string(kera::name_of(*op)) : "result", position.value_or(entry.position)};
    if (!position || is_library_path(position->file)) continue;
    if (op == Op::Call || op == Op::Lift) {
      const std::string callee = path_at(source.sources(), *position);
      found.name = callee.empty() ? "call" : callee;
    }
    break;
  }
  return found;
}

Names::Names(const Compilation& compilation, const ir::Function& function) : function_(function) {
  const Graph& graph = compilation.source.module().graph;
  const Export& entry = compilation.entry;
  const Signature& signature = graph[entry.function].signature.value();
  std::vector<std::vector<std::string>> leaves(signature.parameters.size());
  name_leaves(graph.types, signature.result, "result", results_);
  for (size_t k = 0; k < leaves.size(); ++k) {
    name_leaves(graph.types, signature.parameters[k].type, entry.parameter_names[k], leaves[k]);
    if (signature.parameters[k].passing != Passing::Mutable) continue;
    for (const std::string& leaf : leaves[k]) results_.push_back(leaf + "'");
  }
  for (size_t k = 0; k < function.body.params.size(); ++k) {
    const EntryInput& input = compilation.lowered.inputs.at(k);
    parameters_[function.body.params[k]] = input.kind == EntryInput::Kind::Size
                                               ? entry.size_names[input.index]
                                               : leaves[input.index].at(input.leaf);
  }
}

std::string Names::extent(ir::Value value, int depth) const {
  constexpr int kDeepest = 4;
  if (const auto number = ir::constant_of(function_, value)) return std::to_string(*number);
  if (parameters_.contains(value)) return parameter(value);
  const ir::Facts& known = ir::facts_of(function_, value);
  const std::string_view symbol = symbol_of(known.op);
  if (known.origin != ir::Facts::Origin::Pure || symbol.empty() || depth == kDeepest) return "?";
  const std::string left = extent(known.operands[0], depth + 1);
  const std::string right = extent(known.operands[1], depth + 1);
  const std::string text = known.op == ir::Op::Add && right.starts_with('-')
                               ? fmt::format("{} - {}", left, right.substr(1))
                               : fmt::format("{} {} {}", left, symbol, right);
  return depth == 0 ? text : "(" + text + ")";
}

std::string Names::type(ir::Value value) const {
  std::string extents;
  for (const ir::Value each : ir::shape_of(function_, value)) {
    extents += (extents.empty() ? "[" : ", ") + extent(each);
  }
  return fmt::format("{}{}{}", kera::name_of(function_.type(value).kind), extents,
                     extents.empty() ? "" : "]");
}

}  // namespace kera::explain
