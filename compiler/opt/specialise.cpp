// The entry, and the walk over a region's nodes.
#include "opt/specialise.h"

#include <algorithm>

#include "base/error.h"
#include "graph/numbers.h"
#include "graph/stand_ins.h"
#include "opt/inlined_size.h"
#include "opt/pass_scopes.h"
#include "opt/specialiser.h"

namespace kera {
namespace ir {
namespace {

constexpr size_t kLargestSize = size_t{1} << 30U;

Value evaluate_extent(Builder& b, const Polynomial& extent, const Objects& parameters) {
  Value sum = b.index(0);
  for (const Term& term : extent.terms()) {
    Value product = b.index(1);
    for (const Atom& atom : term.factors) {
      if (atom.quotient.empty()) {
        product = b.mul(product, parameters[atom.variable].leaves[0]);
        continue;
      }
      const Value dividend = evaluate_extent(b, atom.quotient[0], parameters);
      const Value divisor = evaluate_extent(b, atom.quotient[1], parameters);
      product = b.mul(product, b.apply(Op::Div, {dividend, divisor}));
    }
    sum = b.add(sum, b.mul(product, term.coefficient));
  }
  return sum;
}

/// The axes after the first `outer_axes` are inside an enum, where a negative extent counts as
/// zero.
Values evaluate_shape(Builder& b, const Leaf& leaf, uint32_t outer_axes,
                      const Objects& parameters) {
  Values shape;
  for (const Polynomial& extent : leaf.extents) {
    const Value value = evaluate_extent(b, extent, parameters);
    shape.push_back(shape.size() < outer_axes ? value : b.apply(Op::Max, {value, b.index(0)}));
  }
  return shape;
}

/// Whether the declared i64 parameter `variable` is an argument's extent, so fixed with the shapes.
bool is_an_extent(const std::vector<std::vector<Leaf>>& parameters, size_t variable) {
  return std::ranges::any_of(parameters, [&](const std::vector<Leaf>& leaves) {
    return std::ranges::any_of(leaves, [&](const Leaf& leaf) {
      return std::ranges::any_of(leaf.extents,
                                 [&](const Polynomial& p) { return p.as_variable() == variable; });
    });
  });
}

}  // namespace

Values leaves_of(const Objects& objects) {
  Values leaves;
  for (const Object& object : objects) std::ranges::copy(object.leaves, std::back_inserter(leaves));
  return leaves;
}

Values Operation::leaves(size_t first, size_t end) const {
  const auto last = static_cast<ptrdiff_t>(std::min(end, operands.size()));
  return leaves_of({operands.begin() + static_cast<ptrdiff_t>(first), operands.begin() + last});
}

const RegionSummary& Specialisation::summary(RegionId region) {
  if (const auto found = summaries.find(region); found != summaries.end()) return found->second;
  RegionSummary made{evaluation_order(module.graph, region)};
  for (const NodeId id : made.order) {
    const Node& node = module.graph[id];
    const bool is_free = node.op <= kera::Op::Order || node.op == kera::Op::Get;
    made.size += is_elementary(node.op) ? kElementarySize : is_free ? 0 : 1;
    made.has_loop |= is_loop(node.op);
    made.has_update |= node.op == kera::Op::Update;
    for (const RegionId inner : node.regions) {
      const RegionSummary& part = summary(inner);
      made.size = std::min(made.size + part.size, kLargestSize);
      made.has_loop |= part.has_loop;
      made.has_update |= part.has_update;
    }
  }
  return summaries.emplace(region, std::move(made)).first->second;
}

Specialiser::Specialiser(Specialisation& shared, std::string name, bool is_cold)
    : shared_(shared),
      graph_(shared.module.graph),
      b_(std::move(name), shared.result.program.data, shared.passes.simplifications()),
      tensors_(b_, false),
      is_cold_(is_cold) {
  set_origin(kNoOrigin);
}

int64_t Specialiser::set_origin(int64_t origin) {
  tensors_.set_scalarises(!is_cold_ && shared_.passes.at(origin)[Pass::Scalarise]);
  return b_.set_origin(origin);
}

/// Scalars come first, since the tensors' extents are computed from them.
Objects Specialiser::entry_arguments(const Invocation& invocation) {
  const Signature& signature = graph_[invocation.function].signature.value();
  const bool fixes_shapes = shared_.passes.at(kNoOrigin)[Pass::Specialise];
  const bool fixes_integers = shared_.passes.at(kNoOrigin)[Pass::SpecialiseIntegers];
  const TypeId integer = graph_.types.scalar(ScalarKind::I64);
  std::vector<EntryInput>& inputs = shared_.result.inputs;
  Objects arguments;
  for (size_t k = 0; k < signature.size_count; ++k) {
    const bool is_open = !fixes_shapes || invocation.sizes[k] == kOpenSize;
    if (is_open) inputs.push_back({EntryInput::Kind::Size, k});
    const Value size = is_open ? b_.size_parameter() : b_.index(invocation.sizes[k]);
    arguments.push_back({integer, {size}});
  }
  std::vector<std::vector<Leaf>> leaves;
  std::vector<std::vector<uint32_t>> outer_axes;
  for (const Parameter& parameter : signature.parameters) {
    const TypeId type = graph_.types.substitute(parameter.type, invocation.type_arguments);
    leaves.push_back(graph_.types.leaves(type));
    outer_axes.push_back(axes_outside_enums(graph_.types, type));
    arguments.push_back({graph_.types.erase(type), Values(leaves.back().size())});
  }
  for (const bool wants_tensors : {false, true}) {
    for (size_t k = 0; k < leaves.size(); ++k) {
      for (size_t l = 0; l < leaves[k].size(); ++l) {
        const Leaf& leaf = leaves[k][l];
        if ((leaf.rank > 0 && !leaf.is_text) != wants_tensors) continue;
        Value& value = arguments[signature.size_count + k].leaves[l];
        if (!wants_tensors && fixes_shapes && k < invocation.arguments.size() &&
            (is_an_extent(leaves, signature.size_count + k) ||
             (fixes_integers && signature.parameters[k].type == integer))) {
          value = b_.constant(kIndex, invocation.arguments[k].leaves[l].get(0));
          continue;
        }
        const Values shape =
            wants_tensors ? evaluate_shape(b_, leaf, outer_axes[k][l], arguments) : Values();
        const Type type = leaf.is_text ? kIndex : Type::tensor(leaf.kind, shape.size());
        const Value received = b_.parameter(type.is_tensor() ? Type::pointer() : type);
        value = type.is_tensor() ? b_.borrow(received, leaf.kind, shape) : received;
        inputs.push_back({leaf.is_text ? EntryInput::Kind::Text : EntryInput::Kind::Data, k, l});
      }
    }
  }
  return arguments;
}

Function Specialiser::lower_entry(const Invocation& invocation) {
  Frame frame{invocation.function};
  for (const TypeId type : invocation.type_arguments) {
    Values shape;
    for (const Polynomial& extent : graph_.types.shape_of(type)) {
      shape.push_back(evaluate_extent(b_, extent, {}));
    }
    frame.types.push_back({graph_.types.erase(type), std::move(shape)});
  }
  const Objects results = run(frame, invocation.function, entry_arguments(invocation));
  for (const Object& result : results) shared_.result.result_types.push_back(result.type);
  Values leaves;
  for (size_t k = 0; k < results.size(); ++k) {
    const Site site{.function = frame.function,
                    .region = frame.function,
                    .node = graph_[frame.function].results[k],
                    .is_result = true};
    for (const Value leaf : results[k].leaves) leaves.push_back(hand_over(leaf, site));
  }
  return b_.finish(std::move(leaves));
}

/// Makes a result's NaNs canonical. Each leaf has a site of its own, which tells their loops apart.
Value Specialiser::hand_over(Value leaf, const Site& site) {
  if (!is_float(b_.type(leaf).kind)) return leaf;
  shared_.result.sites.push_back(site);
  set_origin(std::ssize(shared_.result.sites) - 1);
  return tensors_.canonical(leaf);
}

TypeId Specialiser::concrete(const Frame& frame, TypeId type) {
  if (frame.types.empty() || graph_.types[type].kind == TypeKind::Scalar) return type;
  std::vector<TypeId> arguments;
  for (const TypeBinding& binding : frame.types) arguments.push_back(binding.type);
  return graph_.types.substitute(type, arguments);
}

Objects Specialiser::run(const Frame& frame, RegionId region, Objects arguments,
                         const Objects& captures) {
  arguments.insert(arguments.end(), captures.begin(), captures.end());
  std::unordered_map<NodeId, Object> values;
  const auto lookup = [&](const std::vector<NodeId>& nodes) {
    Objects objects;
    objects.reserve(nodes.size());
    for (const NodeId id : nodes) objects.push_back(values.at(id));
    return objects;
  };
  for (const NodeId id : shared_.summary(region).order) {
    const Node& node = graph_[id];
    if (node.op == kera::Op::Order) continue;
    if (node.op == kera::Op::Param) {
      values[id] = arguments[node.ints[0]];
    } else if (node.op == kera::Op::Closure) {
      const ClosureValue closure{frame, node.regions[0], lookup(node.captures)};
      values[id] = {node.type, {}, std::make_shared<ClosureValue>(closure)};
    } else {
      // Builtins and unrolled loops are counted only here.
      check_inlined_size(++shared_.operations);
      const Operation op{frame,
                         region,
                         id,
                         node,
                         concrete(frame, node.type),
                         lookup(node.operands),
                         lookup(node.captures)};
      const int64_t outer = set_origin(add_site(op));
      values[id] = {op.type, lower(op)};
      set_origin(outer);
    }
  }
  return lookup(graph_[region].results);
}

int64_t Specialiser::add_site(const Operation& op, TrapKind trap) {
  shared_.result.sites.push_back({op.frame.function, op.region, op.id, op.frame.caller, trap});
  return std::ssize(shared_.result.sites) - 1;
}

void Specialiser::check(const Operation& op, Value condition, TrapKind trap,
                        const Values& details) {
  if (b_.known(condition) != 1) b_.check(condition, details, add_site(op, trap));
}

Values Specialiser::lower_constant(const Operation& op) {
  const ScalarKind kind = graph_.types[graph_.types.element_of(op.type)].scalar;
  switch (op.node.op) {
    case kera::Op::Const: return {b_.constant(Type::of(kind), op.node.ints[0])};
    case kera::Op::GenericConst: {
      const std::optional<Bits> bits = parse_number(op.node.bytes, kind);
      KERA_CHECK(bits, "a generic literal does not fit its type");
      return {b_.constant(Type::of(kind), bits.value_or(0))};
    }
    case kera::Op::Text:
      shared_.result.strings.push_back(op.node.bytes);
      return {b_.index(std::ssize(shared_.result.strings) - 1)};
    default: {
      Values shape;
      for (const int64_t extent : op.node.ints) shape.push_back(b_.index(extent));
      const auto [table, is_new] = shared_.tables.try_emplace(op.id);
      if (is_new) table->second = b_.add_data(op.node.bytes);
      return {b_.table(kind, std::move(shape), table->second)};
    }
  }
}

Values Specialiser::lower(const Operation& op) {
  using enum kera::Op;
  const kera::Op code = op.node.op;
  if (code <= TensorConst) return lower_constant(op);
  if (code <= Extent) return {lower_exact(op)};
  if (is_elementwise(code)) return lower_elementwise(op);
  if (code <= Payload) return lower_aggregate(op);
  if (is_reduction(code) || code == Dot) return {lower_reduction(op)};
  if (is_effect(code)) return lower_effect(op);
  switch (code) {
    case Map: return lower_map(op);
    case Scatter:
    case ScatterAdd: return lower_scatter(op);
    case Cumsum:
    case Sort:
    case Argsort: return {lower_along_rows(op)};
    case MatMul: return {lower_matmul(op)};
    case Fold: return lower_fold(op);
    case Call:
    case Apply: return lower_call(op);
    case Lift: return lower_lift(op);
    case If:
    case IfType: return lower_branch(op);
    case For: return lower_for(op);
    case While: return lower_while(op);
    case Assert: check(op, op.leaf(0), TrapKind::Assert, op.leaves(1)); return {};
    default: return lower_layout(op);
  }
}

}  // namespace ir

Lowered specialise(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                   PassSet passes) {
  ir::Specialisation shared{module, builtins, passes};
  InlinedSizes sizes(
      module.graph, [&](RegionId region) { return shared.summary(region).order; },
      [&](RegionId callee) { return shared.is_compiled_once(callee); });
  check_inlined_size(sizes.of(invocation.function));
  const PassScopes scopes(module, invocation.function, shared.result.sites, passes);
  shared.passes = scopes.passes();
  shared.result.program.functions.emplace_back();
  ir::Function entry = ir::Specialiser(shared, "entry", false).lower_entry(invocation);
  shared.result.program.functions[0] = std::move(entry);
  return std::move(shared.result);
}

}  // namespace kera
