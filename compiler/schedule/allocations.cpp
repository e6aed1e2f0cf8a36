#include "schedule/allocations.h"

#include <algorithm>
#include <unordered_map>

namespace kera::ir {
namespace {

/// A bound this high comes from a type, and says nothing about the size.
constexpr Wide kLoosestBound = INT32_MAX - 1;
constexpr size_t kStillLive = SIZE_MAX;

std::string type_text(const std::vector<int64_t>& label) {
  if (label.empty()) return "";
  std::string text = std::string(kera::name_of(static_cast<ScalarKind>(label[0]))) + "[";
  for (size_t k = 1; k < label.size(); ++k) {
    text += (k == 1 ? "" : ", ") + (label[k] < 0 ? "_" : std::to_string(label[k]));
  }
  return text + "]";
}

class Lister {
 public:
  Lister(const Function& function, Op op, int threads)
      : function_(function), op_(op), threads_(threads) {}

  std::vector<Allocation> run() {
    walk(function_.body, 1);
    return std::move(list_);
  }

 private:
  void walk(const Block& block, int copies) {
    std::vector<size_t> own;
    for (const Instr& instr : block.body) {
      if (instr.op == op_) {
        own.push_back(list_.size());
        numbers_[instr.result()] = list_.size();
        list_.push_back({&instr, kStillLive, copies});
      } else if (instr.op == Op::Invoke) {
        list_.push_back({&instr, list_.size() + 1, copies});
      } else if (instr.op == Op::Release && op_ == Op::Allocate) {
        list_[numbers_.at(instr.operands[0])].end = list_.size();
      }
      for (const Block& inner : instr.blocks) walk(inner, std::max(copies, runners(instr)));
    }
    for (const size_t number : own) list_[number].end = std::min(list_[number].end, list_.size());
  }

  int runners(const Instr& instr) const {
    if (instr.op != Op::Parallel || static_cast<Schedule>(instr.imm) != Schedule::Threads) return 1;
    const Wide tasks = facts_of(function_, instr.operands[0]).range.high;
    return static_cast<int>(std::clamp<Wide>(tasks, 1, threads_));
  }

  const Function& function_;
  Op op_;
  int threads_;
  std::vector<Allocation> list_;
  std::unordered_map<Value, size_t> numbers_;
};

}  // namespace

Value allocate_tensor(Builder& b, ScalarKind kind, const Values& extents,
                      std::optional<int64_t> stack_bytes) {
  std::vector<int64_t> label{static_cast<int64_t>(kind)};
  for (const Value extent : extents) label.push_back(b.known(extent).value_or(-1));
  if (stack_bytes) {
    return b.emit(Op::StackSlot, {}, {Type::pointer()}, std::max<int64_t>(*stack_bytes, 1),
                  std::move(label))[0];
  }
  return b.emit(Op::Allocate, {b.product(extents)}, {Type::pointer()}, byte_size(kind),
                std::move(label))[0];
}

std::optional<int64_t> tensor_bytes(const Function& function, Value value) {
  const std::optional<int64_t> count = constant_count(function, shape_of(function, value));
  if (!count || !function.type(value).is_tensor()) return std::nullopt;
  return saturated(Wide{*count} * byte_size(function.type(value).kind));
}

PlannedBuffer describe_buffer(const Function& function, const Instr& instr) {
  PlannedBuffer buffer{.bytes = instr.imm,
                       .is_on_stack = instr.op == Op::StackSlot,
                       .origin = instr.origin,
                       .type = type_text(instr.ints)};
  if (buffer.is_on_stack) return buffer;
  const Wide most = std::max<Wide>(facts_of(function, instr.operands[0]).range.high, 0);
  if (!function[instr.operands[0]].is_constant) {
    buffer.certainty = most <= kLoosestBound ? Certainty::Bounded : Certainty::Unknown;
  }
  buffer.bytes = buffer.certainty == Certainty::Unknown ? 0 : saturated(most * instr.imm);
  return buffer;
}

std::vector<Allocation> list_allocations(const Function& function, Op op, int threads) {
  return Lister(function, op, threads).run();
}

std::vector<Wide> bytes_in_use(std::span<const Allocation> allocations,
                               std::span<const int64_t> bytes) {
  std::vector<Wide> in_use(allocations.size() + 1);
  for (size_t k = 0; k < allocations.size(); ++k) {
    in_use[k] += bytes[k] + (k == 0 ? 0 : in_use[k - 1]);
    in_use[allocations[k].end] -= bytes[k];
  }
  in_use.pop_back();
  return in_use;
}

}  // namespace kera::ir
