#include "interp/plan.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace kera::interp {
namespace {

bool has_several_outputs(Op op) {
  return op == Op::Call || op == Op::If || op == Op::IfType || op == Op::For || op == Op::While;
}

bool may_change_an_input(Op op) {
  return has_several_outputs(op) || op == Op::Update || op == Op::Scatter || op == Op::ScatterAdd;
}

/// An Update's path, or that of a chain of Gets and Indexes.
struct StaticPath {
  std::vector<int64_t> steps;
  std::vector<Slot> operands;
  bool operator==(const StaticPath&) const = default;

  void prepend(std::span<const int64_t> first_steps, std::span<const Use> first_operands) {
    steps.insert(steps.begin(), first_steps.begin(), first_steps.end());
    for (size_t i = first_operands.size(); i-- > 0;) {
      operands.insert(operands.begin(), first_operands[i].slot);
    }
  }
};

class Planner {
 public:
  Planner(const Graph& graph, RegionId region) : graph_(graph), region_(graph[region]) {
    plan_.region = region;
    plan_.parameter_count = region_.parameters.size();
  }

  Plan build() && {
    for (const TypeId parameter : region_.parameters) new_slot(parameter);
    const std::vector<NodeId> order = evaluation_order(graph_, plan_.region);
    survey(order);
    for (const NodeId id : order) emit(id);
    for (const NodeId result : region_.results)
      plan_.finish.inputs.push_back({slot_of_.at(result)});
    plan_.finish.output = static_cast<Slot>(slots_.size());
    plan_.slot_count = slots_.size() + region_.results.size();
    find_deaths();
    for (size_t at = 0; at < plan_.instructions.size(); ++at) find_loans(at);
    return std::move(plan_);
  }

 private:
  struct SlotFacts {
    bool is_scalar = false;
    /// Instructions by their index; one past the last is `finish`. None for a parameter.
    std::optional<size_t> writer;
    std::vector<size_t> readers;
  };

  Slot new_slot(TypeId id, std::optional<size_t> writer = {}) {
    const Type& type = graph_.types[id];
    const bool is_number = type.kind == TypeKind::Parameter && type.bound != Bound::Any;
    slots_.push_back({type.kind == TypeKind::Scalar || is_number, writer, {}});
    return static_cast<Slot>(slots_.size() - 1);
  }

  void survey(const std::vector<NodeId>& order) {
    used_whole_.insert(region_.results.begin(), region_.results.end());
    for (const NodeId id : order) {
      const Node& node = graph_[id];
      if (node.op == Op::Get) {
        gets_[node.operands[0]].push_back(id);
      } else if (node.op != Op::Order) {
        used_whole_.insert(node.operands.begin(), node.operands.end());
        used_whole_.insert(node.captures.begin(), node.captures.end());
      }
    }
  }

  void emit(NodeId id) {
    const Node& node = graph_[id];
    if (node.op == Op::Order || slot_of_.contains(id)) return;
    if (has_several_outputs(node.op)) {
      emit_with_outputs(id);
      return;
    }
    slot_of_[id] = node.op == Op::Param ? static_cast<Slot>(node.ints[0])
                                        : append(instruction_for(id), {&node.type, 1});
    split_early(id);
  }

  /// A tuple that is only taken apart would otherwise go on sharing the members already taken.
  void split_early(NodeId id) {
    if (used_whole_.contains(id)) return;
    for (const NodeId get : gets_[id]) emit(get);
  }

  /// The tuple itself is made only if something other than a Get wants it.
  void emit_with_outputs(NodeId id) {
    const Node& node = graph_[id];
    const std::vector<TypeId>& members = graph_.types[node.type].members;
    const Slot first = append(instruction_for(id), members);
    if (used_whole_.contains(id)) {
      Instruction gather{Op::Tuple, id, &node};
      for (Slot i = 0; i < members.size(); ++i) gather.inputs.push_back({first + i});
      slot_of_[id] = append(std::move(gather), {&node.type, 1});
    }
    for (const NodeId get : gets_[id]) {
      slot_of_[get] = first + static_cast<Slot>(graph_[get].ints[0]);
      split_early(get);
    }
  }

  Instruction instruction_for(NodeId id) const {
    const Node& node = graph_[id];
    Instruction instruction{node.op, id, &node};
    for (const NodeId input : node.operands) instruction.inputs.push_back({slot_of_.at(input)});
    for (const NodeId input : node.captures) instruction.inputs.push_back({slot_of_.at(input)});
    return instruction;
  }

  Slot append(Instruction instruction, std::span<const TypeId> outputs) {
    instruction.output = static_cast<Slot>(slots_.size());
    for (const TypeId type : outputs) new_slot(type, plan_.instructions.size());
    return plan_.instructions.emplace_back(std::move(instruction)).output;
  }

  Instruction& instruction_at(size_t at) {
    return at < plan_.instructions.size() ? plan_.instructions[at] : plan_.finish;
  }

  /// Whether exactly one reader of `slot` is at or after instruction `at`.
  bool has_one_reader_from(Slot slot, size_t at) const {
    const std::vector<size_t>& readers = slots_[slot].readers;
    return readers.end() - std::ranges::lower_bound(readers, at) == 1;
  }

  void find_deaths() {
    for (size_t at = 0; at <= plan_.instructions.size(); ++at) {
      for (const Use& use : instruction_at(at).inputs) slots_[use.slot].readers.push_back(at);
    }
    for (size_t at = 0; at <= plan_.instructions.size(); ++at) {
      for (Use& use : instruction_at(at).inputs) use.is_last = has_one_reader_from(use.slot, at);
    }
    for (Slot slot = 0; slot < slots_.size(); ++slot) {
      const SlotFacts& facts = slots_[slot];
      if (facts.is_scalar) continue;
      const auto last = facts.readers.empty() ? facts.writer : facts.readers.back();
      (last ? instruction_at(*last).dead : plan_.unused_parameters).push_back(slot);
    }
  }

  void find_loans(size_t at) {
    Instruction& borrower = plan_.instructions[at];
    if (!may_change_an_input(borrower.op)) return;
    const size_t candidates = has_several_outputs(borrower.op) ? borrower.inputs.size() : 1;
    for (const Use& use : std::span(borrower.inputs).first(candidates)) {
      if (!use.is_last || slots_[use.slot].is_scalar) continue;
      if (const std::optional<Loan> loan = find_loan(use.slot, at)) borrower.loans.push_back(*loan);
    }
  }

  /// Follows `part` back through Gets and Indexes, looking for a whole that it is written back to.
  std::optional<Loan> find_loan(Slot part, size_t at) const {
    StaticPath path;
    for (Slot whole = part; slots_[whole].writer && path.steps.size() < kLongestLoanPath;) {
      const Instruction& read = plan_.instructions[*slots_[whole].writer];
      const std::vector<int64_t>& ints = read.node->ints;
      const auto is_point = [](int64_t step) { return static_cast<Step>(step) == Step::Point; };
      if (read.op == Op::Get) {
        path.prepend(std::array{static_cast<int64_t>(Step::Field), ints[0]}, {});
      } else if (read.op == Op::Index && (whole == part || std::ranges::all_of(ints, is_point))) {
        path.prepend(ints, std::span(read.inputs).subspan(1));
      } else {
        break;
      }
      whole = read.inputs[0].slot;
      if (const auto update = find_write_back(whole, path, at)) return Loan{part, whole, *update};
    }
    return std::nullopt;
  }

  /// The Update of `path`, if from `at` on `whole` is only ever the target of Updates until then.
  /// A call's other &mut arguments may be written back first.
  std::optional<size_t> find_write_back(Slot whole, const StaticPath& path, size_t at) const {
    for (size_t tries = plan_.instructions[at].inputs.size(); tries > 0; --tries) {
      if (!has_one_reader_from(whole, at)) break;
      const size_t reader = slots_[whole].readers.back();
      if (reader == at || reader == plan_.instructions.size()) break;
      const Instruction& update = plan_.instructions[reader];
      if (update.op != Op::Update || update.inputs[0].slot != whole) break;
      StaticPath written;
      written.prepend(update.node->ints,
                      std::span(update.inputs).subspan(1, update.inputs.size() - 2));
      if (written == path) return reader;
      whole = update.output;
    }
    return std::nullopt;
  }

  /// Keeps planning linear; a longer place is copied and written back.
  static constexpr size_t kLongestLoanPath = 64;

  const Graph& graph_;
  const Region& region_;
  Plan plan_;
  std::vector<SlotFacts> slots_;
  std::unordered_map<NodeId, Slot> slot_of_;
  std::unordered_map<NodeId, std::vector<NodeId>> gets_;
  std::unordered_set<NodeId> used_whole_;
};

}  // namespace

Plan plan_region(const Graph& graph, RegionId region) { return Planner(graph, region).build(); }

}  // namespace kera::interp
