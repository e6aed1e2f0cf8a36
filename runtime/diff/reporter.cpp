#include "runtime/diff/reporter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/value.h"
#include "runtime/data/text.h"
#include "runtime/driver/capabilities.h"

namespace kera::diff {
namespace {

bool has_outputs(const Term& term) { return is_branch(term.op()) || is_loop(term.op()); }

/// Whether they differ only because a variable or an output was added or removed before them.
bool is_renumbered(const Term& a, const Term& b, bool by_name) {
  if (a.op() == Op::Param) {
    const bool is_named = by_name && a.variable.kind == Variable::Kind::Parameter;
    return a.variable.kind == b.variable.kind && a.variable.count != b.variable.count && !is_named;
  }
  return a.op() == Op::Get && has_outputs(*a.operands[0]) && has_outputs(*b.operands[0]) &&
         a.operands[0]->blocks.back().results.size() != b.operands[0]->blocks.back().results.size();
}

}  // namespace

void Reporter::report(std::string_view kind, std::string what, Use a, Use b) {
  const auto position = [](Use use) { return use.at == nullptr ? std::nullopt : *use.at; };
  Change& change =
      changes_.emplace_back(Change{kind, std::move(what), before_.version.place(position(a)),
                                   after_.version.place(position(b))});
  if (kind != "constant" || !position(a) || !position(b)) return;
  const auto old_constants = before_.version.constants_at(position(a).value());
  const auto new_constants = after_.version.constants_at(position(b).value());
  // A .keg has no declarations to compare with, so any of the other side's may be the one.
  if (change.before.lines.empty() || change.after.lines.empty()) {
    const bool is_old = change.after.lines.empty();
    std::vector<SourceLine>& lines = (is_old ? change.before : change.after).lines;
    for (const auto& [name, line] : is_old ? old_constants : new_constants)
      lines.insert(lines.end() - 1, line);
    return;
  }
  for (const auto& [name, line] : new_constants) {
    const auto old_line = old_constants.find(name);
    if (old_line == old_constants.end() || old_line->second.text == line.text) continue;
    change.before.lines.insert(change.before.lines.end() - 1, old_line->second);
    change.after.lines.insert(change.after.lines.end() - 1, line);
  }
}

std::string Reporter::became(const Term& a, const Term& b, int depth) const {
  constexpr int kDeepest = 4;
  while (depth < kDeepest && old_.expression(a, depth) == new_.expression(b, depth)) ++depth;
  return fmt::format("`{}` became `{}`", old_.expression(a, depth), new_.expression(b, depth));
}

void Reporter::compare_signatures(const std::string& name, Use a, Use b) {
  const Graph& old_graph = before_.version.graph();
  const Graph& new_graph = after_.version.graph();
  const Signature& x = old_graph[before_.function].signature.value();
  const Signature& y = new_graph[after_.function].signature.value();
  const auto is_same = [&](const Parameter& p, const Parameter& q) {
    return p.passing == q.passing && old_graph.hash(p.type) == new_graph.hash(q.type);
  };
  if (by_name_ || x.type_parameters != y.type_parameters || x.size_count != y.size_count ||
      !std::ranges::equal(x.parameters, y.parameters, is_same) ||
      !is_same({x.result}, {y.result})) {
    report("signature",
           fmt::format("the signature of {}, `{}`, became `{}`", name, old_.signature(x),
                       new_.signature(y)),
           a, b);
  }
  for (const auto& [verb, effects] : {std::pair{"now uses", y.effects & ~x.effects},
                                      std::pair{"no longer uses", x.effects & ~y.effects}}) {
    if (effects == 0) continue;
    report("signature", fmt::format("{} {} {}", name, verb, data::list_of(effect_names(effects))),
           a, b);
  }
}

std::string Reporter::grew(const Term& a, const Terms& old_path, const Term& b,
                           const Terms& path) const {
  constexpr int kDeepest = 3;
  constexpr size_t kLongest = 80;
  for (int depth = kDeepest;; --depth) {
    std::string text = fmt::format("`{}` became `{}`",
                                   old_.expression(a, depth + (old_path.empty() ? 0 : 1), old_path),
                                   new_.expression(b, depth + (path.empty() ? 0 : 1), path));
    if (depth == 1 || text.size() <= kLongest) return text;
  }
}

/// Whether they name one field or variant, whose place in its type is all that changed.
bool Reporter::is_moved_member(const Term& a, const Term& b) const {
  constexpr std::array kNaming{Op::Get, Op::Payload, Op::Index, Op::Update};
  return std::ranges::count(kNaming, a.op()) != 0 && a.operands[0]->type != b.operands[0]->type &&
         old_.expression(a, 1) == new_.expression(b, 1);
}

void Reporter::compare_own_fields(Use a, Use b) {
  const auto type_change = [&] {
    return fmt::format("`{}` became `{}`", old_.type(a->node->type), new_.type(b->node->type));
  };
  if (a->op() != b->op()) {
    report(
        "operation",
        fmt::format("operation `{}` became `{}`", old_.operation(*a.term), new_.operation(*b.term)),
        a, b);
  } else if (is_literal(a->op())) {
    compare_constants(a, b);
  } else if (a->callee && a->label != b->label) {
    report("type", "the type arguments of `" + new_.operation(*b.term) + "` changed", a, b);
  } else if (a->label != b->label) {
    if (is_renumbered(*a.term, *b.term, by_name_)) return;
    if (&as_written(*a.term) != a.term) {
      return report("operand", "another result of `" + new_.operation(*b.term) + "` is used", a, b);
    }
    if (is_moved_member(*a.term, *b.term)) return;
    report(a->op() == Op::Param ? "operand" : "operation", became(*a.term, *b.term, 1), a, b);
  } else if (a->type != b->type && a->op() == Op::Convert) {
    if (old_.operation(*a.term) != new_.operation(*b.term)) {
      report("type", became(*a.term, *b.term, 1), a, b);
    }
  } else if (a->type != b->type && is_aggregate(a->op()) &&
             std::ranges::equal(a->operands, b->operands, {}, &Term::type, &Term::type)) {
    report("type", "type " + type_change(), a, b);
  }
}

void Reporter::compare_constants(Use a, Use b) {
  const std::string x = old_.expression(*a.term, 1);
  const std::string y = new_.expression(*b.term, 1);
  if (a->type != b->type) {
    return report("constant",
                  fmt::format("constant {} of `{}` became {} of `{}`", x, old_.type(a->node->type),
                              y, new_.type(b->node->type)),
                  a, b);
  }
  const Shape& shape = a->node->ints;
  if (a->op() != Op::TensorConst || shape != b->node->ints) {
    return report("constant", fmt::format("constant {} became {}", x, y), a, b);
  }
  const int64_t count = element_count(shape).value();
  const size_t width = a->node->bytes.size() / count;
  std::vector<int64_t> differing;
  for (int64_t k = 0; k < count; ++k) {
    if (a->node->bytes.compare(k * width, width, b->node->bytes, k * width, width) != 0) {
      differing.push_back(k);
    }
  }
  Shape index = shape;
  int64_t rest = differing.at(0);
  for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
    index[axis] = rest % shape[axis];
  const std::string others =
      differing.size() == 1 ? "" : fmt::format(", the first of {} changes,", differing.size());
  report("constant",
         fmt::format("constant {} became {} in element {} of a table{}",
                     old_.element(*a.term, differing[0]), new_.element(*b.term, differing[0]),
                     shape_to_string(index), others),
         a, b);
}

}  // namespace kera::diff
