#include "ir/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/error.h"

namespace kera::ir {
namespace {

using Span = std::span<const Value>;

class Verifier {
 public:
  Verifier(const Function& function, std::string_view stage)
      : function_(function), stage_(stage), states_(function.values.size()) {}

  /// `inner` is a block that sees this one's values.
  void check(const Block& block, const Block* inner = nullptr) {
    define(block.params);
    for (const Instr& instr : block.body) {
      current_ = &instr;
      use(instr.operands);
      if (instr.op == Op::Repeat) {
        check(instr.blocks[0], &instr.blocks[1]);
      } else {
        for (const Block& nested : instr.blocks) check(nested);
      }
      current_ = &instr;
      check_types(instr);
      define(instr.results);
    }
    use(block.yields);
    if (inner != nullptr) check(*inner);
    forget(block.params);
    for (const Instr& instr : block.body) forget(instr.results);
  }

 private:
  enum class State : uint8_t { Unseen, Visible, Gone };

  void require(bool condition, std::string_view rule) const {
    KERA_CHECK(condition, fmt::format("after {}, in {}, at {}: {}", stage_, function_.name,
                                      current_ ? name_of(current_->op) : "the top", rule));
  }

  void define(const Values& values) {
    for (const Value value : values) {
      require(states_[value.index] == State::Unseen, "a value is defined twice");
      states_[value.index] = State::Visible;
    }
  }

  void forget(const Values& values) {
    for (const Value value : values) states_[value.index] = State::Gone;
  }

  void use(const Values& values) const {
    for (const Value value : values) {
      require(value && (function_[value].is_constant || states_[value.index] == State::Visible),
              "a value is used where it is not defined");
    }
  }

  void agree(Span a, Span b) const {
    const auto type = [&](Value value) { return function_.type(value); };
    require(std::ranges::equal(a, b, {}, type, type), "types differ");
  }

  void check_scalar_op(const Instr& instr) const {
    const Type result = function_.type(instr.result());
    require(std::ssize(instr.operands) == arity(graph_op(instr.op)), "wrong number of operands");
    const Type operand = function_.type(instr.operands.back());
    for (size_t k = instr.op == Op::Select ? 1 : 0; k < instr.operands.size(); ++k) {
      require(function_.type(instr.operands[k]) == operand, "operands differ in type");
    }
    const bool changes_kind = instr.op == Op::Convert || is_comparison(graph_op(instr.op));
    require(operand.form == Type::Form::Number && (changes_kind || operand == result) &&
                function_.type(instr.operands[0]).lanes == result.lanes,
            "wrong result type");
  }

  /// A value is shared by the hash of what its facts say defines it, so they must be the truth.
  void check_facts(const Instr& instr) const {
    if (instr.results.size() != 1 || instr.result().index >= function_.facts.size()) return;
    const Facts& known = function_.facts[instr.result().index];
    require(
        known.origin != Facts::Origin::Pure ||
            (known.op == instr.op && known.imm == instr.imm && known.operands == instr.operands),
        "a value is not what it was hashed as");
  }

  void check_types(const Instr& instr) const {
    check_facts(instr);
    if (is_scalar_op(instr.op)) return check_scalar_op(instr);
    const auto type = [&](size_t k) { return function_.type(instr.operands[k]); };
    switch (instr.op) {
      case Op::If:
        require(type(0) == kBool, "the condition is not a bool");
        for (const Block& arm : instr.blocks) agree(arm.yields, instr.results);
        return;
      case Op::For:
      case Op::Loop:
        agree(Span(instr.operands).subspan(2), instr.results);
        agree(Span(instr.blocks[0].params).subspan(1), instr.results);
        return agree(Span(instr.blocks[0].yields).subspan(instr.op == Op::Loop), instr.results);
      case Op::While:
        agree(Span(instr.blocks[0].yields).subspan(1), instr.blocks[1].params);
        [[fallthrough]];
      case Op::Repeat:
        require(function_.type(instr.blocks[0].yields[0]) == kBool, "the test is not a bool");
        agree(instr.operands, instr.blocks[0].params);
        return agree(instr.operands, instr.blocks[1].yields);
      case Op::Read:
        return require(type(0).rank + 1U == instr.operands.size(), "wrong number of indices");
      case Op::Update:
        return require(type(1) == Type::tensor(type(0).kind, std::ranges::count(instr.ints, 1)),
                       "the value does not fit the box");
      case Op::Load:
      case Op::Store: return require(type(0).is_pointer() && type(1) == kIndex, "not an address");
      default: return;
    }
  }

  const Function& function_;
  std::string_view stage_;
  std::vector<State> states_;
  const Instr* current_ = nullptr;
};

}  // namespace

void verify(const Function& function, std::string_view stage) {
  Verifier(function, stage).check(function.body);
}

}  // namespace kera::ir
