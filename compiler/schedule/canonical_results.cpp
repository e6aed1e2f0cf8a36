// No program can tell one NaN from another, so any value may be made canonical at any point.
#include "schedule/canonical_results.h"

#include <unordered_map>
#include <unordered_set>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/tensor_builder.h"
#include "schedule/outline.h"
#include "schedule/rearrangement.h"
#include "schedule/traffic.h"

namespace kera::ir {
namespace {

/// A pass over memory costs about as much as making each element canonical this many times.
constexpr double kMostWrites = 4;

/// An operand or a yield.
using Slot = const Value*;
/// With the origin of the result that each serves.
using Edits = std::unordered_map<Slot, int64_t>;

/// Where the elements of a tensor come from, and how often for each time that it is made.
struct Source {
  Slot slot = nullptr;
  double runs = 1;
};

class Tracer {
 public:
  Tracer(const Function& function, PassSet passes, const Loans& loans)
      : function_(function), outline_(function), passes_(passes), loans_(loans) {}

  /// Gives the entry's new yields.
  Values run() {
    Values yields = function_.body.yields;
    std::vector<std::pair<Source, int64_t>> written;
    for (const Loan& loan : loans_) {
      const Value tensor = handed_over(yields[loan.result]);
      if (!tensor || !descends(tensor, loan)) continue;
      for (const Source source : claim(tensor, loan)) {
        written.emplace_back(source, outline_.producer(yields[loan.result])->origin);
      }
      yields[loan.result] = tensor;
    }
    for (const auto& [source, origin] : written) commit(trace({source}), origin);
    for (Value& result : yields) result = spread(result);
    return yields;
  }

  const Edits& edits() const { return edits_; }

 private:
  enum class State : uint8_t { Canonical, Lent, Refused };
  struct Trace {
    Values tensors;
    std::vector<Slot> slots;
    double elements = 0;
  };

  Value handed_over(Value result) const {
    const Instr* maker = outline_.producer(result);
    const auto map = maker != nullptr ? as_rearrangement(function_, *maker) : std::nullopt;
    return map && map->is_identity() && map->makes_canonical ? map->source : Value();
  }

  /// Nothing for a tensor whose elements no instruction computes.
  std::optional<std::vector<Source>> sources_of(Value tensor) const {
    const Instr& instr = *outline_[outline_.definition(tensor)].instr;
    const size_t column = result_index(instr, tensor);
    if (column == instr.results.size()) return std::nullopt;
    const auto last = [&](const Values& values) {
      return &values[values.size() - instr.results.size() + column];
    };
    const auto yielded = [&](double runs) {
      return Source{last(instr.blocks.back().yields), runs};
    };
    switch (instr.op) {
      case Op::Undefined: return std::vector<Source>();
      case Op::Update: return {{{instr.operands.data()}, {&instr.operands[1]}}};
      case Op::If: return {{{last(instr.blocks[0].yields)}, yielded(1)}};
      case Op::Loop:
      case Op::Repeat:
        return {{{last(instr.operands)}, yielded(estimated_loop_trips(function_, instr))}};
      case Op::Parallel: return {{yielded(estimated_trips(function_, instr.operands[0]))}};
      case Op::MatMul: return {{yielded(estimated_elements(function_, tensor))}};
      default: return std::nullopt;
    }
  }

  /// A loop's parameter is in the state that its result is.
  Value representative(Value tensor) const {
    const Instr& instr = *outline_[outline_.definition(tensor)].instr;
    if (!is_sequential_loop(instr)) return tensor;
    const Values carried = carried_parameters(instr);
    const size_t column = std::ranges::find(carried, tensor) - carried.begin();
    return column < carried.size() ? instr.results[column] : tensor;
  }

  /// Whether the tensor may still hold elements as the caller gave them.
  bool descends(Value tensor, const Loan& loan) {
    tensor = representative(tensor);
    const uint64_t key = uint64_t{tensor.index} << 32U | loan.result;
    if (const auto known = descents_.find(key); known != descents_.end()) return known->second;
    const Instr& maker = *outline_.producer(tensor);
    bool found = loan_of(function_, loans_, maker) == &loan;
    if (const auto sources = sources_of(tensor); sources && !sources->empty() && !is_nest(maker)) {
      found = descends(*sources->front().slot, loan) ||
              (maker.op == Op::If && descends(*sources->back().slot, loan));
    }
    return descents_[key] = found;
  }

  /// Marks the states that a loan passes through, and gives what is written into them.
  std::vector<Source> claim(Value result, const Loan& loan) {
    std::vector<Source> written;
    std::unordered_set<Value> seen;
    for (Values pending{result}; !pending.empty();) {
      const Value tensor = representative(pending.back());
      pending.pop_back();
      if (!seen.insert(tensor).second) continue;
      states_[tensor] = State::Lent;
      for (const Source source : sources_of(tensor).value_or(std::vector<Source>())) {
        const bool is_value = outline_.producer(tensor)->op == Op::Update &&
                              source.slot != outline_.producer(tensor)->operands.data();
        if (!is_value && descends(*source.slot, loan)) {
          pending.push_back(*source.slot);
        } else {
          written.push_back(source);
        }
      }
    }
    return written;
  }

  /// The slots that must be made canonical for `pending` to be, marking the tensors between.
  Trace trace(std::vector<Source> pending) {
    Trace found;
    while (!pending.empty()) {
      const auto [slot, runs] = pending.back();
      pending.pop_back();
      if (function_[*slot].is_constant) continue;
      const bool is_tensor = function_.type(*slot).is_tensor();
      const auto state = is_tensor ? states_.find(representative(*slot)) : states_.end();
      if (state != states_.end() && state->second == State::Canonical) continue;
      const auto sources = is_tensor && state == states_.end() ? sources_of(*slot) : std::nullopt;
      if (!sources) {
        found.slots.push_back(slot);
        found.elements += runs * estimated_elements(function_, *slot);
        continue;
      }
      states_[*slot] = State::Canonical;
      found.tensors.push_back(*slot);
      for (const Source source : *sources) pending.push_back({source.slot, runs * source.runs});
    }
    return found;
  }

  void commit(const Trace& found, int64_t origin) {
    for (const Slot slot : found.slots) edits_.emplace(slot, origin);
  }

  Value spread(Value result) {
    const Value tensor = handed_over(result);
    if (!tensor || states_.contains(tensor)) return result;
    const Op op = outline_.producer(tensor)->op;
    const int64_t origin = outline_.producer(result)->origin;
    if (op != Op::Update && op != Op::If && op != Op::Loop && op != Op::Repeat) return result;
    if (!passes_.at(origin)[Pass::Fuse]) return result;
    const Trace found = trace({{&tensor}});
    if (found.elements > kMostWrites * estimated_elements(function_, tensor)) {
      for (const Value marked : found.tensors) states_[marked] = State::Refused;
      return result;
    }
    commit(found, origin);
    return tensor;
  }

  const Function& function_;
  Outline outline_;
  PassSet passes_;
  const Loans& loans_;
  std::unordered_map<Value, State> states_;
  std::unordered_map<uint64_t, bool> descents_;
  Edits edits_;
};

/// Leaves a Canonical of a whole tensor, and values without facts, for the Expander.
void insert_edits(Function& function, Block& block, const Edits& edits) {
  std::vector<Instr> body;
  const auto edit = [&](Values& values) {
    for (Value& value : values) {
      const auto found = edits.find(&value);
      if (found == edits.end()) continue;
      const Value canonical = function.add_value(function.type(value));
      body.push_back({Op::Canonical, {value}, {canonical}, {}, 0, {}, found->second});
      value = canonical;
    }
  };
  for (Instr& instr : block.body) {
    for (Block& inner : instr.blocks) insert_edits(function, inner, edits);
    edit(instr.operands);
    body.push_back(std::move(instr));
  }
  edit(block.yields);
  block.body = std::move(body);
}

class Expander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void visit(const Instr& instr) override {
    if (instr.op != Op::Canonical) return copy(instr);
    bind(instr.result(), TensorBuilder(b_, false).canonical(map(instr.operands[0])));
  }
};

}  // namespace

bool make_writes_canonical(Function& function, std::vector<std::string>& data, PassSet passes,
                           const Loans& loans) {
  const auto is_float_tensor = [&](Value result) {
    return function.type(result).is_tensor() && is_float(function.type(result).kind);
  };
  if (std::ranges::none_of(function.body.yields, is_float_tensor)) return false;
  Tracer tracer(function, passes, loans);
  const Values yields = tracer.run();
  if (yields == function.body.yields) return false;
  function.body.yields = yields;
  insert_edits(function, function.body, tracer.edits());
  function = Expander(function, data, passes.simplifications()).run();
  return true;
}

}  // namespace kera::ir
