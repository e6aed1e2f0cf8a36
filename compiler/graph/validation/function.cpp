// The walk through a function's regions, and the rules for the opcodes that have regions.
//
// A nested region is checked anew in each place, since its parameters' extents come from outside.
// A callee is not: a call needs only its signature.
#include "graph/validation/function.h"

#include <algorithm>
#include <utility>

#include "graph/validation/rule.h"

namespace kera::validation {
namespace {

using Facts = std::vector<Fact>;

/// What the names in a signature stand for.
struct Instance {
  /// For each size and parameter; none unless it is an i64.
  Symbols integers;
  /// Empty inside the function itself, where its type parameters stand for themselves.
  Facts type_arguments;
  std::vector<TypeId> argument_types;
};

class FunctionChecker {
 public:
  FunctionChecker(Progress& progress, RegionId function)
      : progress_(progress),
        graph_(progress.graph),
        types_(progress.types),
        function_(function),
        signature_(*graph_[function].signature),
        scope_{types_, progress.budget,
               TypeScope(types_, signature_.type_parameters, progress.budget),
               SymbolTable(progress.budget), progress.scanned_constants} {}

  void check() {
    require((signature_.effects & ~kAllEffects) == 0, "an effect is unknown");
    require((progress_.forms.at(function_).effects & ~signature_.effects) == 0,
            "an effect is not declared");
    require(graph_[function_].parameters.size() ==
                uint64_t{signature_.size_count} + signature_.parameters.size(),
            "the parameters are not those of the signature");
    Instance own;
    Facts parameters;
    for (uint32_t i = 0; i < signature_.size_count; ++i) {
      own.integers.push_back(scope_.symbols.natural());
      parameters.push_back({.type = i64(), .value = own.integers[i], .is_extent = true});
    }
    for (const Parameter& parameter : signature_.parameters) {
      own.integers.push_back(parameter.type == i64() ? scope_.symbols.opaque() : Symbol());
    }
    for (const Parameter& parameter : signature_.parameters) {
      check_declared(parameter.type, own);
      parameters.push_back(instantiate(parameter.type, own));
      parameters.back().value = own.integers[parameters.size() - 1];
    }
    check_declared(signature_.result, own);
    require(types_[signature_.result].kind != TypeKind::Function, "a function is returned");
    require_results(run(function_, std::move(parameters)), results_of(signature_, own));
    progress_.stored_parameters[function_] = scope_.generics.stored_parameters();
  }

 private:
  TypeId i64() { return types_.scalar(ScalarKind::I64); }

  // Signatures.

  void check_declared(TypeId type, const Instance& own) {
    scope_.generics.check(type);
    check_extents(type, own);
  }

  void check_extents(TypeId id, const Instance& own) {
    const Type& type = types_[id];
    const auto check_extent = [&](const Polynomial& extent) {
      scope_.budget.spend(extent.size());
      for (const uint32_t variable : extent.variables()) {
        require(variable < own.integers.size() && own.integers[variable],
                "an extent mentions something that is no size or i64 parameter");
      }
    };
    scope_.budget.spend(1 + type.arguments.size());
    require(type.extents.size() == type.rank, "a type in the signature is erased");
    std::ranges::for_each(type.extents, check_extent);
    if (type.element) check_extents(type.element, own);
    for (const TypeId member : type.members) check_extents(member, own);
    for (const GenericArgument& argument : type.arguments) {
      check_extent(argument.size);
      if (argument.type) check_extents(argument.type, own);
    }
  }

  void append_shape(TypeId id, const Instance& instance, Symbols& shape) {
    const Type& type = types_[id];
    if (type.kind == TypeKind::Parameter && !instance.type_arguments.empty()) {
      const Symbols& inner = instance.type_arguments[type.index].shape;
      shape.insert(shape.end(), inner.begin(), inner.end());
    }
    for (const Polynomial& extent : type.extents) {
      shape.push_back(scope_.symbols.instantiate(extent, instance.integers));
    }
    if (type.element) append_shape(type.element, instance, shape);
    for (const TypeId member : type.members) append_shape(member, instance, shape);
  }

  Fact instantiate(TypeId declared, const Instance& instance) {
    Fact fact{types_.substitute(types_.erase(declared), instance.argument_types)};
    scope_.budget.spend(types_.part_count(fact.type));
    append_shape(declared, instance, fact.shape);
    return scope_.clamp_payloads(std::move(fact));
  }

  Facts results_of(const Signature& signature, const Instance& instance) {
    Facts results{instantiate(signature.result, instance)};
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.passing != Passing::Mutable) continue;
      require(types_[parameter.type].kind != TypeKind::Function, "a function is mutable");
      results.push_back(instantiate(parameter.type, instance));
    }
    return results;
  }

  // Regions.

  TypeId node_type(TypeId type) {
    scope_.generics.check(type);
    require(types_.is_erased(type), "a type outside a signature is not erased");
    return scope_.generics.resolve(type);
  }

  Facts run(RegionId id, Facts parameters) {
    const Region& region = graph_[id];
    const Form& form = progress_.forms.at(id);
    require(parameters.size() == region.parameters.size(), "a region's parameters do not match");
    scope_.budget.spend(parameters.size() + region.results.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      parameters[i].type = scope_.generics.resolve(parameters[i].type);
      scope_.require_same(node_type(region.parameters[i]), parameters[i].type, "a parameter");
    }
    Facts facts(form.nodes.size());
    for (size_t place = 0; place < facts.size(); ++place) {
      const Node& node = graph_[form.nodes[place]];
      try {
        facts[place] = node.op == Op::Param ? parameters[static_cast<size_t>(node.ints[0])]
                                            : check_node(node, form, facts);
      } catch (Invalid& invalid) {
        invalid.blame(id, form.nodes[place]);
        throw;
      }
    }
    Facts results;
    for (const NodeId result : region.results) {
      const Fact& fact = facts[form.places.at(result)];
      scope_.budget.spend(fact.shape.size());
      results.push_back({fact.type, fact.shape});
    }
    return results;
  }

  Fact check_node(const Node& node, const Form& form, Facts& facts) {
    constexpr uint64_t kStepsPerNode = 8;
    const size_t text_size = node.op == Op::TensorConst ? 0 : node.bytes.size();
    scope_.budget.spend(kStepsPerNode + node.operands.size() + node.ints.size() + text_size / 8 +
                        types_.shape_length(node.type));
    std::vector<Fact*> operands;
    operands.reserve(node.operands.size());
    for (const NodeId id : node.operands) operands.push_back(&facts[form.places.at(id)]);
    Facts captures;
    for (const NodeId id : node.captures) {
      Fact& fact = facts[form.places.at(id)];
      if ((scope_.generics.kinds(fact.type) & kI64) != 0) scope_.value_of(fact);
      scope_.budget.spend(fact.shape.size());
      captures.push_back(fact);
    }
    Rule rule{scope_, node, node_type(node.type), Operands(scope_, std::move(operands))};
    Fact result = (this->*rule_for(node.op))(rule, captures);
    require(rule.operands.remaining() == 0, "there are too many operands");
    scope_.require_same(rule.type, result.type, "the node's type");
    return result;
  }

  /// Chosen apart from the call, to keep the frames of a deep recursion small.
  static Fact (FunctionChecker::* rule_for(Op op))(Rule&, const Facts&) {
    switch (op) {
      case Op::Map: return &FunctionChecker::infer_map;
      case Op::Fold: return &FunctionChecker::infer_fold;
      case Op::Call:
      case Op::Lift: return &FunctionChecker::infer_call;
      case Op::Closure: return &FunctionChecker::infer_closure;
      case Op::If: return &FunctionChecker::infer_if;
      case Op::IfType: return &FunctionChecker::infer_if_type;
      case Op::For:
      case Op::While: return &FunctionChecker::infer_loop;
      default: return &FunctionChecker::infer_without_regions;
    }
  }

  Fact infer_without_regions(Rule& rule, const Facts& /*captures*/) {
    const Op op = rule.node.op;
    if (is_elementwise(op)) return infer_elementwise(rule);
    if (is_literal(op)) return infer_literal(rule);
    if (is_reduction(op)) return infer_reduction(rule);
    if (op == Op::Apply) return infer_apply(rule);
    return op >= Op::Stack && op <= Op::MatMul ? infer_tensor(rule) : infer_plain(rule);
  }

  Facts enter(const Rule& rule, size_t region, Facts parameters, const Facts& captures) {
    parameters.insert(parameters.end(), captures.begin(), captures.end());
    return run(rule.node.regions[region], std::move(parameters));
  }

  void require_results(const Facts& found, const Facts& expected) {
    require(found.size() == expected.size(), "a region has the wrong number of results");
    for (size_t i = 0; i < found.size(); ++i) {
      scope_.require_same(found[i], expected[i], "a region's result");
    }
  }

  // The opcodes.

  Fact infer_map(Rule& rule, const Facts& captures) {
    require(rule.node.ints[0] > 0, "a comprehension has no indices");
    const Symbols axes = rule.operands.extents(static_cast<size_t>(rule.node.ints[0]));
    const Facts items = enter(rule, 0, Facts(axes.size(), {i64()}), captures);
    require(items.size() == 1, "a region has the wrong number of results");
    require_results(items, {rule.operands.shaped(items[0].type)});
    return scope_.tensor(items[0], axes);
  }

  Fact infer_fold(Rule& rule, const Facts& captures) {
    const Fact& source = rule.operands.tensor();
    Fact item = scope_.tensor(scope_.element(source), scope_.axes(source).subspan(1));
    scope_.require_same(rule.operands.any(), item, "the value for no items");
    require_results(enter(rule, 0, {item, item}, captures), {item});
    return item;
  }

  Fact infer_closure(Rule& rule, const Facts& captures) {
    require(types_[rule.type].kind == TypeKind::Function, "the type is not a function's");
    Fact function = rule.operands.shaped(rule.type);
    Facts parameters = members_of(function);
    const Facts result{parameters.back()};
    parameters.pop_back();
    require_results(enter(rule, 0, std::move(parameters), captures), result);
    return function;
  }

  Fact infer_apply(Rule& rule) {
    Facts parameters = members_of(rule.operands.of_kind(TypeKind::Function));
    for (size_t i = 0; i + 1 < parameters.size(); ++i) {
      scope_.require_same(rule.operands.any(), parameters[i], "an argument");
    }
    return std::move(parameters.back());
  }

  Facts members_of(const Fact& whole) {
    Facts members;
    for (int64_t i = 0; i < std::ssize(types_[whole.type].members); ++i) {
      members.push_back(scope_.member(whole, i));
    }
    return members;
  }

  Fact infer_if(Rule& rule, const Facts& captures) {
    rule.operands.scalar(kBools);
    const Facts results = enter(rule, 0, {}, captures);
    require_results(enter(rule, 1, {}, captures), results);
    return scope_.tuple(results);
  }

  Fact infer_if_type(Rule& rule, const Facts& captures) {
    TypeScope& generics = scope_.generics;
    const TypeId tested = rule.node.types[0];
    generics.check(tested);
    require(types_[tested].kind == TypeKind::Parameter &&
                types_[rule.node.types[1]].kind == TypeKind::Scalar,
            "it does not compare a type parameter with a scalar type");
    const KindSet before = generics.kinds(tested);
    const KindSet wanted = generics.kinds(rule.node.types[1]);
    std::array<Symbols, 2> shapes;
    for (const size_t branch : {0, 1}) {
      // A branch that cannot be taken is checked under some assumption, rather than under none.
      const KindSet rest = before == wanted ? before : before & ~wanted;
      generics.assume(types_[tested].index, branch == 0 ? wanted : rest);
      Fact results = scope_.tuple(enter(rule, branch, {}, captures));
      scope_.require_same(results.type, generics.resolve(rule.type), "a branch's result");
      shapes[branch] = std::move(results.shape);
    }
    generics.assume(types_[tested].index, before);
    scope_.require_same(shapes[1], shapes[0], "the second branch's result");
    return {rule.type, std::move(shapes[0])};
  }

  Fact infer_loop(Rule& rule, const Facts& captures) {
    const bool is_counted = rule.node.op == Op::For;
    Facts parameters;
    if (is_counted) {
      rule.operands.scalar(kI64);
      parameters.push_back({rule.operands.scalar(kI64).type});
    }
    const Facts carried = rule.operands.rest();
    parameters.insert(parameters.end(), carried.begin(), carried.end());
    Facts results{scope_.scalar(ScalarKind::Bool)};
    if (!is_counted) require_results(enter(rule, 0, carried, captures), results);
    results.insert(results.end(), carried.begin(), carried.end());
    require_results(enter(rule, is_counted ? 0 : 1, std::move(parameters), captures), results);
    return scope_.tuple(carried);
  }

  Fact infer_call(Rule& rule, const Facts& /*captures*/) {
    const Signature& callee = *graph_[rule.node.regions[0]].signature;
    Instance instance{.integers = rule.operands.extents(callee.size_count)};
    std::vector<const Fact*> arguments;
    for (const Parameter& parameter : callee.parameters) {
      Fact& argument = rule.operands.any();
      arguments.push_back(&argument);
      instance.integers.push_back(parameter.type == i64() ? scope_.value_of(argument) : Symbol());
    }
    take_type_arguments(rule, callee, instance);
    if (rule.node.op == Op::Lift) return infer_lift(callee, instance, arguments);
    for (size_t i = 0; i < arguments.size(); ++i) {
      scope_.require_same(*arguments[i], instantiate(callee.parameters[i].type, instance),
                          "an argument");
    }
    return scope_.tuple(results_of(callee, instance));
  }

  void take_type_arguments(Rule& rule, const Signature& callee, Instance& instance) {
    const std::vector<bool>& is_stored = progress_.stored_parameters.at(rule.node.regions[0]);
    require(rule.node.types.size() == callee.type_parameters.size(),
            "the number of type arguments is wrong");
    scope_.budget.spend(rule.node.types.size());
    for (size_t i = 0; i < rule.node.types.size(); ++i) {
      const TypeId type = node_type(rule.node.types[i]);
      require(types_[type].kind != TypeKind::Function &&
                  scope_.generics.is_within(type, kinds_of(callee.type_parameters[i])),
              "a type argument is outside its bound");
      if (is_stored[i]) scope_.generics.check_element(type);
      instance.argument_types.push_back(type);
      instance.type_arguments.push_back(rule.operands.shaped(type));
    }
  }

  Fact infer_lift(const Signature& callee, const Instance& instance,
                  const std::vector<const Fact*>& arguments) {
    const auto scalar = [&](TypeId declared) {
      Fact fact = instantiate(declared, instance);
      require(scope_.generics.is_within(fact.type, kScalars), "the function is not a scalar one");
      return fact;
    };
    Symbols axes;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = callee.parameters[i];
      require(parameter.passing != Passing::Mutable, "the function has a mutable parameter");
      scope_.require_same(scope_.element(*arguments[i]), scalar(parameter.type), "an argument");
      scope_.broadcast(axes, scope_.axes(*arguments[i]));
    }
    require(!axes.empty(), "no argument is a tensor");
    return scope_.tensor(scalar(callee.result), axes);
  }

  Progress& progress_;
  const Graph& graph_;
  TypeTable& types_;
  RegionId function_;
  const Signature& signature_;
  Scope scope_;
};

}  // namespace

void check_function(Progress& progress, RegionId function) {
  FunctionChecker(progress, function).check();
}

}  // namespace kera::validation
