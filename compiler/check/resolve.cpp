#include "check/resolve.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/scoped.h"
#include "check/scopes.h"

namespace kera::check {
namespace {

/// Every later pass recurses as deeply as this one does.
constexpr int kDeepestNesting = 300;

struct TooDeep {
  Span span;
};

class Resolver {
 public:
  explicit Resolver(Unit& unit) : unit_(unit), syntax_(unit.syntax), scopes_(unit) {}
  void item();

 private:
  struct Open {
    ExprKind kind;
    Span span;
    Repetition* facts;
    bool is_loop() const { return kind == ExprKind::For || kind == ExprKind::While; }
  };

  Scoped<int> descend(Span span) {
    if (depth_ == kDeepestNesting) throw TooDeep{span};
    return {depth_, depth_ + 1};
  }
  void generics();
  void type(ast::TypeId id);
  void arguments(const std::vector<ast::GenericArgument>& arguments);
  void bind(std::span<const ast::PatternId> patterns, LocalKind kind);
  void pattern(ast::PatternId id, LocalKind kind, std::vector<ast::Name>& bound);
  void expr(ExprId id);
  void operands(const ast::Expr& node);
  Meaning name(const ast::Name& name);
  void block(const ast::Expr& node);
  void let(const ast::Expr& node);
  void match(const ast::Expr& node);
  Repetition& open(ExprId id);
  void close(size_t mark);
  void loop(ExprId id);
  void comprehension(ExprId id);
  void closure(ExprId id);
  void jump(ExprId id);
  void change(ExprId place, Span span, std::string_view verb);
  void report_immutable(const Local& local, Span span, std::string_view verb);

  Unit& unit_;
  const ast::File& syntax_;
  Scopes scopes_;
  std::vector<Open> open_;
  int depth_ = 0;
  /// Counts changes and jumps.
  size_t actions_ = 0;
  std::unordered_map<uint32_t, size_t> index_uses_;
};

void Resolver::item() {
  const ast::Item& item = unit_.item;
  generics();
  std::vector<ast::Name> names;
  if (item.kind != ast::ItemKind::Struct && item.kind != ast::ItemKind::Enum) {
    for (const ast::GenericParameter& generic : item.generics) names.push_back(generic.name);
  }
  for (const ast::Variant& variant : item.variants) names.push_back(variant.name);
  for (const ast::Member& member : item.members) {
    names.push_back(member.name);
    if (item.kind == ast::ItemKind::Struct) continue;
    scopes_.declare_local(member.name, member.passing == ast::Passing::Borrow ? LocalKind::Borrowed
                                       : member.passing == ast::Passing::Own
                                           ? LocalKind::Owned
                                           : LocalKind::Exclusive);
  }
  scopes_.require_distinct(names);
  for (const ast::Member& member : item.members) type(member.type);
  for (const ast::Variant& variant : item.variants) {
    for (const ast::TypeId member : variant.payload) type(member);
  }
  type(item.type);
  expr(item.body);
}

void Resolver::generics() {
  std::vector<ast::Name> names;
  for (const ast::GenericParameter& generic : unit_.item.generics) {
    names.push_back(generic.name);
    if (generic.bound.text.empty()) {
      scopes_.declare_local(generic.name, LocalKind::Size);
      continue;
    }
    const auto index = static_cast<uint32_t>(unit_.type_parameters.size());
    scopes_.declare(generic.name, {Meaning::TypeParameter, index});
    unit_.type_parameters.push_back(&generic);
  }
  // A function's generics are compared together with its parameters.
  if (unit_.item.kind == ast::ItemKind::Struct || unit_.item.kind == ast::ItemKind::Enum) {
    scopes_.require_distinct(names);
  }
}

void Resolver::type(ast::TypeId id) {
  if (!id) return;
  const ast::Type& node = syntax_[id];
  const auto level = descend(node.span);
  if (node.kind == ast::TypeKind::Named) {
    unit_.source.types[id.index] =
        node.path.size() == 1 ? name(node.path[0]) : scopes_.find_path(node.path);
  }
  arguments(node.arguments);
  for (const ast::TypeId member : node.members) type(member);
  for (const ExprId size : node.extents) expr(size);
  type(node.result);
}

void Resolver::arguments(const std::vector<ast::GenericArgument>& arguments) {
  for (const ast::GenericArgument& argument : arguments) {
    type(argument.type);
    expr(argument.size);
  }
}

Meaning Resolver::name(const ast::Name& name) {
  const Meaning meaning = scopes_.find(name);
  if (meaning.kind == Meaning::Local && unit_.locals[meaning.index].kind == LocalKind::Index) {
    ++index_uses_[meaning.index];
  }
  return meaning;
}

void Resolver::bind(std::span<const ast::PatternId> patterns, LocalKind kind) {
  std::vector<ast::Name> bound;
  for (const ast::PatternId id : patterns) pattern(id, kind, bound);
  scopes_.require_distinct(bound);
}

void Resolver::pattern(ast::PatternId id, LocalKind kind, std::vector<ast::Name>& bound) {
  const ast::Pattern& node = syntax_[id];
  const auto level = descend(node.span);
  Meaning& meaning = unit_.source.patterns[id.index];
  if (node.kind == ast::PatternKind::Binding) {
    meaning = {Meaning::Local, scopes_.declare_local(node.path[0], kind)};
    bound.push_back(node.path[0]);
  } else if (node.kind == ast::PatternKind::Variant) {
    meaning = scopes_.find_path(node.path);
  }
  for (const ast::PatternId member : node.members) pattern(member, kind, bound);
}

void Resolver::operands(const ast::Expr& node) {
  for (const ExprId operand : node.operands) expr(operand);
}

void Resolver::expr(ExprId id) {
  if (!id) return;
  const ast::Expr& node = syntax_[id];
  const auto level = descend(node.span);
  Meaning& meaning = unit_.facts(id).meaning;
  switch (node.kind) {
    case ExprKind::Name: meaning = name({node.text, node.span}); return;
    case ExprKind::Field:
      operands(node);
      meaning = scopes_.find_inside(unit_.meaning(node.operands[0]), {node.text, node.focus});
      return;
    case ExprKind::Instantiate:
      operands(node);
      arguments(node.arguments);
      meaning = unit_.meaning(node.operands[0]);
      return;
    case ExprKind::Binary: {
      const std::vector<ExprId> chain = unit_.operator_chain(id);
      expr(syntax_[chain[0]].operands[0]);
      for (const ExprId link : chain) expr(syntax_[link].operands[1]);
      return;
    }
    case ExprKind::MutableBorrow:
      operands(node);
      return change(node.operands[0], node.span, "mutably borrow");
    case ExprKind::Assign:
      operands(node);
      return change(node.operands[0], unit_.span(node.operands[0]), "assign to");
    case ExprKind::Block: return block(node);
    case ExprKind::Let: return let(node);
    case ExprKind::Match: return match(node);
    case ExprKind::For:
    case ExprKind::While: return loop(id);
    case ExprKind::Comprehension: return comprehension(id);
    case ExprKind::Closure: return closure(id);
    case ExprKind::Break:
    case ExprKind::Continue:
    case ExprKind::Return: operands(node); return jump(id);
    case ExprKind::Struct: scopes_.require_distinct(node.names); return operands(node);
    default: type(node.type); return operands(node);
  }
}

void Resolver::block(const ast::Expr& node) {
  const size_t mark = scopes_.mark();
  operands(node);
  scopes_.leave(mark);
}

void Resolver::let(const ast::Expr& node) {
  type(node.type);
  operands(node);
  const size_t first = unit_.locals.size();
  bind(node.patterns, node.is_mutable ? LocalKind::Var : LocalKind::Let);
  for (size_t i = first; i < unit_.locals.size(); ++i) unit_.locals[i].keyword = node.focus;
}

void Resolver::match(const ast::Expr& node) {
  expr(node.operands[0]);
  for (size_t arm = 0; arm < node.patterns.size(); ++arm) {
    const size_t mark = scopes_.mark();
    bind({&node.patterns[arm], 1}, LocalKind::Let);
    expr(node.operands[arm + 1]);
    scopes_.leave(mark);
  }
}

Repetition& Resolver::open(ExprId id) {
  Repetition& facts = unit_.repetitions[id];
  facts.first_local = static_cast<uint32_t>(unit_.locals.size());
  open_.push_back({syntax_[id].kind, syntax_[id].span, &facts});
  return facts;
}

void Resolver::close(size_t mark) {
  open_.pop_back();
  scopes_.leave(mark);
}

void Resolver::loop(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const size_t mark = scopes_.mark();
  if (node.kind == ExprKind::For) expr(node.operands[0]);
  Repetition& facts = open(id);
  if (node.kind == ExprKind::For) {
    facts.indices.push_back(scopes_.declare_local(node.names[0], LocalKind::Index));
  } else {
    const size_t before = actions_;
    expr(node.operands[0]);
    facts.has_active_condition = actions_ != before;
  }
  expr(node.operands[1]);
  close(mark);
}

void Resolver::comprehension(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const size_t mark = scopes_.mark();
  Repetition& facts = open(id);
  scopes_.require_distinct(node.names);
  const auto count_uses = [&] {
    size_t uses = 0;
    for (const uint32_t index : facts.indices) uses += index_uses_[index];
    return uses;
  };
  for (size_t i = 0; i < node.names.size(); ++i) {
    const auto level = descend(node.span);
    if (i == kDeepestNesting) throw TooDeep{node.names[i].span};
    const size_t before = count_uses();
    expr(node.operands[i + 1]);
    facts.is_dependent.push_back(count_uses() != before);
    facts.indices.push_back(scopes_.declare_local(node.names[i], LocalKind::Index));
  }
  expr(node.operands[0]);
  close(mark);
}

void Resolver::closure(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const size_t mark = scopes_.mark();
  for (const ast::TypeId written : node.types) type(written);
  type(node.type);
  open(id);
  bind(node.patterns, LocalKind::Borrowed);
  operands(node);
  close(mark);
}

void Resolver::jump(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const bool is_return = node.kind == ExprKind::Return;
  const char* word = is_return ? "return" : node.kind == ExprKind::Break ? "break" : "continue";
  ++actions_;
  const auto reject = [&](std::string_view why) -> Diagnostic& {
    unit_.facts(id).failed = true;
    return unit_.error(Code::MisplacedJump, node.span, fmt::format("`{}` {}", word, why));
  };
  for (auto outer = open_.rbegin(); outer != open_.rend(); ++outer) {
    if (outer->kind == ExprKind::Comprehension) {
      reject("cannot leave a comprehension").help("every iteration gives a value; use `if`");
      return;
    }
    if (outer->kind == ExprKind::Closure) {
      if (!is_return) reject("cannot leave a closure");
      return;
    }
    outer->facts->has_return |= is_return;
    outer->facts->has_break |= node.kind == ExprKind::Break;
    if (!is_return) return;
  }
  if (!is_return) {
    reject("is outside any loop");
  } else if (unit_.item.kind == ast::ItemKind::Constant) {
    reject("is outside any function");
  }
}

void Resolver::change(ExprId place, Span span, std::string_view verb) {
  ++actions_;
  const std::optional<uint32_t> root = unit_.root_of(place);
  if (!root) {
    ExprId base = place;
    while (syntax_[base].kind == ExprKind::Index) base = syntax_[base].operands[0];
    unit_.facts(place).failed = true;
    if (unit_.meaning(base).kind == Meaning::Error) return;
    unit_
        .error(Code::NotAPlace, span,
               fmt::format("cannot {} `{}`", verb, unit_.quote(unit_.span(place))))
        .label("not a variable, or a field, element or slice of one");
    return;
  }
  const Local& local = unit_.locals[*root];
  for (auto outer = open_.rbegin(); outer != open_.rend(); ++outer) {
    if (*root >= outer->facts->first_local) break;
    if (outer->is_loop()) {
      outer->facts->assigned.insert(*root);
      continue;
    }
    const bool is_closure = outer->kind == ExprKind::Closure;
    unit_
        .error(Code::OuterWrite, span,
               fmt::format("a {} cannot change `{}`, which is declared outside it",
                           is_closure ? "closure" : "comprehension", local.name.text))
        .note(local.name.span, "declared here")
        .help(is_closure ? "a closure is a pure function of its arguments"
                         : "its iterations are independent; use a `for` statement, or a reduction");
    return;
  }
  if (!local.is_mutable()) report_immutable(local, span, verb);
}

void Resolver::report_immutable(const Local& local, Span span, std::string_view verb) {
  Diagnostic& error =
      unit_
          .error(Code::Immutable, span,
                 fmt::format("cannot {} `{}`: it is not mutable", verb, local.name.text))
          .note(local.name.span, "declared here");
  if (local.keyword) {
    error.suggest("declare it with", *local.keyword, "var");
  } else if (local.kind == LocalKind::Borrowed) {
    error.help(fmt::format("take it as `&mut` or `own`, or change a copy: `var {0} = copy({0});`",
                           local.name.text));
  }
}

}  // namespace

bool resolve_names(Unit& unit) {
  try {
    Resolver(unit).item();
    return true;
  } catch (const TooDeep& overflow) {
    unit.error(Code::TooComplex, overflow.span,
               fmt::format("this is nested more than {} levels deep", kDeepestNesting))
        .help("name parts of it with `let`, or move them into functions");
    return false;
  }
}

}  // namespace kera::check
