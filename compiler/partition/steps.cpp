#include "partition/steps.h"

#include <algorithm>
#include <numeric>

#include "ir/facts.h"
#include "ir/walk.h"
#include "partition/union_find.h"

namespace kera::partition {
namespace {

using namespace ir;

class Finder {
 public:
  explicit Finder(Steps& steps) : steps_(steps), function_(steps.function) {}

  void find() {
    const Block& top = function_.body;
    inside(top, 1, Entry::Plain, [&] { use_whole(add(Step::Kind::Effect, nullptr), top.yields); });
  }

 private:
  enum class Entry : uint8_t { Plain, Arm, AfterTest };
  struct Scope {
    const Block* block;
    double repeats;
    Entry entry;
  };

  bool is_tensor(Value value) const { return function_.type(value).is_tensor(); }

  size_t add(Step::Kind kind, const Instr* instr) {
    steps_.all.push_back({kind, instr, 0, scopes_.back().repeats});
    return steps_.all.size() - 1;
  }

  void define(size_t step, Value tensor) {
    if (!is_tensor(tensor)) return;
    steps_.all[step].results.push_back(tensor);
    steps_.tensors[tensor].maker = step;
    depths_[tensor] = scopes_.size() - 1;
  }

  void use(size_t step, Use use) {
    size_t depth = scopes_.size() - 1;
    const size_t made = depths_.at(use.tensor);
    // What a Repeat's test makes is gone before its body runs.
    const auto can_leave = [&](Entry entry) {
      return entry == Entry::Plain || (entry == Entry::AfterTest && depth > made + 1);
    };
    while (depth > made && can_leave(scopes_[depth].entry)) --depth;
    use.home = scopes_[depth].block;
    use.repeats = scopes_[depth].repeats;
    steps_.tensors[use.tensor].users.emplace_back(step, steps_.all[step].uses.size());
    steps_.all[step].uses.push_back(std::move(use));
  }

  void use_whole(size_t step, const Values& values) {
    for (const Value value : values) {
      if (is_tensor(value)) use(step, {value});
    }
  }

  /// The tensor has the axes of the step's result.
  void use_alike(size_t step, Value tensor) {
    std::vector<int> axes;
    for (const Dimension& each : steps_.all[step].dimensions) axes.push_back(each.axis);
    use(step, {tensor, std::move(axes)});
  }

  template <typename Test>
  void add_axes(size_t step, Value tensor, const Test& is_wanted) {
    const std::vector<int64_t> shape = steps_.shape(tensor).value_or(std::vector<int64_t>());
    for (size_t axis = 0; steps_.bytes(tensor) > 0 && axis < shape.size(); ++axis) {
      if (shape[axis] < 2 || !is_wanted(axis)) continue;
      steps_.all[step].dimensions.push_back(
          {.extent = shape[axis], .axis = static_cast<int>(axis)});
    }
  }

  void add_axes(size_t step, Value tensor) {
    add_axes(step, tensor, [](size_t) { return true; });
  }

  /// `last` runs at the end of the block.
  template <typename Last>
  void inside(const Block& block, double repeats, Entry entry, const Last& last) {
    scopes_.push_back({&block, repeats, entry});
    for (const Value parameter : block.params) {
      if (is_tensor(parameter)) define(columns_.at(parameter), parameter);
    }
    for (const Instr& instr : block.body) visit(instr);
    last();
    scopes_.pop_back();
  }

  void visit(const Instr& instr) {
    if (instr.op == Op::If || is_sequential_loop(instr)) return visit_control(instr);
    const auto is_one = [&](Value value) { return is_tensor(value); };
    if (!is_nest(instr) && instr.op != Op::Print && std::ranges::none_of(instr.operands, is_one) &&
        std::ranges::none_of(instr.results, is_one)) {
      return;
    }
    const size_t step = add(kind_of(instr), &instr);
    steps_.numbers[&instr] = step;
    if (is_nest(instr)) {
      describe_nest(function_, steps_.all[step]);
      for (Use& each : std::exchange(steps_.all[step].uses, {})) use(step, std::move(each));
    } else if (instr.op == Op::Update) {
      visit_update(step, instr);
    } else if (instr.op == Op::Borrow || instr.op == Op::Undefined) {
      add_axes(step, instr.result());
    } else {
      use_whole(step, instr.operands);
    }
    for (const Value result : instr.results) define(step, result);
  }

  static Step::Kind kind_of(const Instr& instr) {
    switch (instr.op) {
      case Op::Parallel:
      case Op::MatMul: return Step::Kind::Nest;
      case Op::Update:
      case Op::Undefined: return Step::Kind::Box;
      case Op::Borrow: return Step::Kind::Argument;
      case Op::Print: return Step::Kind::Effect;
      default: return Step::Kind::Other;
    }
  }

  /// It can be split along an axis that the box covers.
  void visit_update(size_t step, const Instr& update) {
    const Value target = update.operands[0];
    const Value value = update.operands[1];
    const auto axis_of_value = [&](size_t axis) {
      return static_cast<int>(std::count(update.ints.data(), update.ints.data() + axis, 1));
    };
    add_axes(step, target, [&](size_t axis) {
      return update.ints[axis] != 0 && constant_of(function_, update.operands[2 + axis]) == 0 &&
             steps_.bytes(value) > 0 &&
             shape_of(function_, value)[axis_of_value(axis)] == shape_of(function_, target)[axis];
    });
    use_alike(step, target);
    if (!is_tensor(value)) return;
    std::vector<int> axes;
    for (const Dimension& each : steps_.all[step].dimensions)
      axes.push_back(axis_of_value(each.axis));
    use(step, {value, std::move(axes)});
  }

  void visit_control(const Instr& instr) {
    const auto column_of = [&](const Values& values, size_t k) {
      return values[values.size() - instr.results.size() + k];
    };
    std::vector<std::pair<size_t, size_t>> columns;
    for (size_t k = 0; k < instr.results.size(); ++k) {
      if (!is_tensor(instr.results[k])) continue;
      const size_t step = add(Step::Kind::Column, &instr);
      columns.emplace_back(k, step);
      add_axes(step, instr.results[k]);
      if (instr.op == Op::If) continue;
      use_alike(step, column_of(instr.operands, k));
      columns_[column_of(instr.blocks[0].params, k)] = step;
    }
    const auto walk = [&](const Block& block, double repeats, Entry entry) {
      inside(block, repeats, entry, [&] {
        for (const auto& [k, step] : columns) use_alike(step, column_of(block.yields, k));
      });
    };
    const double repeats = scopes_.back().repeats *
                           (instr.op == Op::If ? 0.5 : estimated_loop_trips(function_, instr));
    if (instr.op == Op::Repeat) {
      inside(instr.blocks[0], repeats, Entry::Plain,
             [&] { walk(instr.blocks[1], repeats, Entry::AfterTest); });
    } else {
      for (const Block& block : instr.blocks)
        walk(block, repeats, instr.op == Op::If ? Entry::Arm : Entry::Plain);
    }
    for (const auto& [k, step] : columns) define(step, instr.results[k]);
  }

  Steps& steps_;
  const Function& function_;
  std::vector<Scope> scopes_;
  std::unordered_map<Value, size_t> depths_;
  /// The step of each tensor that is a loop's parameter.
  std::unordered_map<Value, size_t> columns_;
};

/// Joins each dimension with the axes that it reads and writes.
void find_groups(Steps& steps) {
  UnionFind sets;
  std::unordered_map<Value, size_t> first_axes;
  for (Step& step : steps.all) {
    for (Dimension& dimension : step.dimensions) dimension.group = sets.add(1);
    for (const Value result : step.results)
      first_axes[result] = sets.add(steps.function.type(result).rank);
  }
  for (const Step& step : steps.all) {
    for (size_t k = 0; k < step.dimensions.size(); ++k) {
      const Dimension& dimension = step.dimensions[k];
      for (const Use& use : step.uses) {
        if (use.axes[k] != kNone) sets.join(dimension.group, first_axes[use.tensor] + use.axes[k]);
      }
      for (const Value result : step.results) {
        if (!dimension.is_depth()) sets.join(dimension.group, first_axes[result] + dimension.axis);
      }
    }
  }

  std::unordered_map<size_t, size_t> numbers;
  for (Step& step : steps.all) {
    for (Dimension& dimension : step.dimensions) {
      dimension.group = numbers.emplace(sets.find(dimension.group), numbers.size()).first->second;
      steps.groups.resize(numbers.size());
      Group& group = steps.groups[dimension.group];
      group.atoms = std::gcd(group.atoms, dimension.extent);
      group.time += step.time * step.repeats;
      group.cuts_carried |= step.is_carried();
      group.cuts_argument |= step.kind == Step::Kind::Argument;
    }
  }
  for (const Step& step : steps.all) {
    for (const Use& use : step.uses) {
      for (size_t k = 0; k < use.axes.size(); ++k) {
        if (use.axes[k] == kNone) continue;
        int64_t& atoms = steps.groups[step.dimensions[k].group].atoms;
        atoms = std::gcd(atoms, steps.shape(use.tensor).value()[use.axes[k]]);
      }
    }
  }
}

}  // namespace

Steps::Steps(const Function& function) : function(function) {
  Finder(*this).find();
  find_groups(*this);
}

std::optional<std::vector<int64_t>> Steps::shape(Value tensor) const {
  std::vector<int64_t> extents;
  for (const Value extent : shape_of(function, tensor)) {
    const std::optional<int64_t> known = constant_of(function, extent);
    if (!known) return std::nullopt;
    extents.push_back(*known);
  }
  return extents;
}

double fixed_bytes(const Function& function, Value tensor) {
  const Values& shape = shape_of(function, tensor);
  const auto is_positive = [&](Value extent) { return constant_of(function, extent) > 0; };
  const int64_t count = constant_count(function, shape).value_or(0);
  if (!std::ranges::all_of(shape, is_positive) || count > kMostElements) return 0;
  return static_cast<double>(count * byte_size(function.type(tensor).kind));
}

}  // namespace kera::partition
