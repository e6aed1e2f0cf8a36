// Calls. Nearly all are inlined; a scalar function that is rare or huge is compiled once.
#include <algorithm>

#include "ir/walk.h"
#include "opt/specialiser.h"

namespace kera::ir {
namespace {

constexpr size_t kLargestInlined = 4000;
/// Under a branch, from these sizes: a function that loops over arrays of its own, and any with a
/// loop that a builtin calls. Both are slow paths, which gain nothing from vector lanes.
constexpr size_t kColdArrayCode = 60;
constexpr size_t kColdBuiltinCode = 150;
/// The most that a wrapper adds to the function that it calls.
constexpr size_t kWrapperCode = 30;

bool can_outline(const Graph& graph, RegionId function) {
  const Region& region = graph[function];
  const Signature& signature = region.signature.value();
  const auto is_scalars = [&](TypeId type) {
    return !graph.types.contains(type, TypeKind::Tensor) &&
           !graph.types.contains(type, TypeKind::Function);
  };
  return signature.effects == 0 && std::ranges::all_of(region.parameters, is_scalars) &&
         is_scalars(signature.result);
}

bool is_wrapper(Specialisation& shared, RegionId function) {
  const Graph& graph = shared.module.graph;
  const RegionSummary& summary = shared.summary(function);
  return std::ranges::any_of(summary.order, [&](NodeId id) {
    const Node& node = graph[id];
    return node.op == kera::Op::Call && can_outline(graph, node.regions[0]) &&
           shared.summary(node.regions[0]).size + kWrapperCode >= summary.size;
  });
}

}  // namespace

bool Specialisation::is_compiled_once(RegionId function) {
  const Signature& signature = module.graph[function].signature.value();
  return summary(function).size > kLargestInlined && can_outline(module.graph, function) &&
         signature.size_count == 0 &&
         std::ranges::count(signature.type_parameters, Bound::Any) == 0;
}

Frame Specialiser::callee_frame(const Operation& op, size_t argument_count) {
  Frame callee{op.node.regions[0], {}, add_site(op)};
  size_t next = argument_count;
  for (const TypeId type : op.node.types) {
    const Values own = op.leaves(next, next + graph_.types.shape_length(type));
    next += own.size();
    // Splices in the extents that the caller's own type parameters carry.
    TypeBinding binding{concrete(op.frame, type)};
    auto extent = own.begin();
    const std::function<void(TypeId)> append = [&](TypeId part) {
      const kera::Type& info = graph_.types[part];
      if (info.kind == TypeKind::Parameter) {
        std::ranges::copy(op.frame.types[info.index].shape, std::back_inserter(binding.shape));
      } else if (info.kind == TypeKind::Tensor) {
        binding.shape.insert(binding.shape.end(), extent, extent + info.rank);
        extent += info.rank;
        append(info.element);
      }
      std::ranges::for_each(info.members, append);
    };
    append(type);
    callee.types.push_back(std::move(binding));
  }
  return callee;
}

bool Specialiser::should_outline(const Frame& callee, const Objects& arguments) {
  const RegionSummary& summary = shared_.summary(callee.function);
  const bool is_cold =
      b_.inside_branch() && (b_.inside_parallel() || builtin_depth_ > 0) &&
      ((summary.has_loop && summary.has_update && summary.size > kColdArrayCode) ||
       (builtin_depth_ > 0 && summary.has_loop && summary.size > kColdBuiltinCode));
  if (!is_cold && summary.size <= kLargestInlined) return false;
  // Inlining these lets builtins of one family share a single copy of their slow path.
  if (builtin_depth_ > 0 && is_wrapper(shared_, callee.function)) return false;

  const uint32_t size_count = graph_[callee.function].signature.value().size_count;
  return can_outline(graph_, callee.function) &&
         std::ranges::all_of(callee.types, [](const auto& t) { return t.shape.empty(); }) &&
         std::all_of(arguments.begin(), arguments.begin() + size_count,
                     [&](const Object& size) { return b_.known(size.leaves[0]).has_value(); });
}

Values Specialiser::invoke(const Frame& callee, const Objects& arguments) {
  const size_t size_count = graph_[callee.function].signature.value().size_count;
  std::vector<int64_t> key{callee.function.index};
  for (const TypeBinding& binding : callee.types) key.push_back(binding.type.index);
  for (size_t k = 0; k < size_count; ++k) {
    key.push_back(b_.known(arguments[k].leaves[0]).value_or(0));
  }
  std::vector<Function>& functions = shared_.result.program.functions;
  if (!shared_.outlined.contains(key)) {
    Specialiser inner(shared_, "shared", builtin_depth_ > 0);
    inner.builtin_depth_ = builtin_depth_;
    Objects parameters = arguments;
    for (size_t k = 0; k < parameters.size(); ++k) {
      for (Value& leaf : parameters[k].leaves) {
        leaf = k < size_count ? inner.b_.index(b_.known(leaf).value_or(0))
                              : inner.b_.parameter(b_.type(leaf));
      }
    }
    const Frame frame{callee.function, callee.types};
    Function function = inner.b_.finish(leaves_of(inner.run(frame, callee.function, parameters)));
    function.name += std::to_string(functions.size());
    shared_.outlined[key] = {std::ssize(functions), contains(function.body, has_own_effect)};
    functions.push_back(std::move(function));
  }
  const auto [index, traps] = shared_.outlined[key];
  std::vector<Type> results;
  for (const Value yielded : functions[index].body.yields) {
    results.push_back(functions[index].type(yielded));
  }
  const Objects passed(arguments.begin() + static_cast<ptrdiff_t>(size_count), arguments.end());
  return b_.emit(Op::Invoke, leaves_of(passed), results, index, {traps ? 1 : 0});
}

Values Specialiser::call(const Frame& callee, Objects arguments) {
  if (should_outline(callee, arguments)) return invoke(callee, arguments);
  return leaves_of(run(callee, callee.function, std::move(arguments)));
}

Value Specialiser::call_builtin(const Operation& op, std::string_view file,
                                const std::string& function, const std::vector<ScalarKind>& kinds,
                                const Values& arguments) {
  Frame callee{shared_.builtins.find(file, function), {}, add_site(op)};
  for (const ScalarKind kind : kinds) callee.types.push_back({graph_.types.scalar(kind)});
  Objects objects;
  for (const Value argument : arguments) {
    const Type type = b_.type(argument);
    objects.push_back(
        {graph_.types.erased_tensor(graph_.types.scalar(type.kind), type.rank), {argument}});
  }
  ++builtin_depth_;
  const Value result = run(callee, callee.function, std::move(objects))[0].leaves[0];
  --builtin_depth_;
  return result;
}

Values Specialiser::lower_call(const Operation& op) {
  if (op.node.op == kera::Op::Apply) {
    const ClosureValue& closure = *op.operands[0].closure;
    const Objects arguments(op.operands.begin() + 1, op.operands.end());
    return leaves_of(run(closure.frame, closure.body, arguments, closure.captures));
  }
  const auto count = std::ssize(graph_[op.node.regions[0]].parameters);
  return call(callee_frame(op, count), {op.operands.begin(), op.operands.begin() + count});
}

Values Specialiser::lower_lift(const Operation& op) {
  const size_t count = graph_[op.node.regions[0]].parameters.size();
  const Frame callee = callee_frame(op, count);
  const Values shape = common_shape(op, count);
  const auto item = [&](const Values& at) {
    Objects arguments;
    for (size_t k = 0; k < count; ++k) {
      arguments.push_back({graph_.types.element_of(op.operands[k].type),
                           {tensors_.broadcast_read(op.leaf(k), shape, at)}});
    }
    return call(callee, std::move(arguments))[0];
  };
  return {tensors_.generate(shape, item, shared_.summary(callee.function).size)};
}

}  // namespace kera::ir
