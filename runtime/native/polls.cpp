#include "runtime/native/polls.h"

#include <algorithm>
#include <utility>

#include "runtime/native/native.h"

namespace kera {
namespace {

using ir::Block;
using ir::Instr;
using Op = ir::Op;

/// About how many instructions may run between two polls.
constexpr double kLong = 1 << 20;

/// Whether each iteration reads or writes another place, so that memory bounds their number.
bool walks_memory(const ir::Function& function, const Block& body) {
  ir::Values moving{body.params[0]};
  const auto moves = [&](ir::Value value) { return std::ranges::count(moving, value) != 0; };
  const auto is_factor = [&](ir::Value value) { return function[value].bits != 0; };
  for (const Instr& instr : body.body) {
    if (instr.op == Op::Load || instr.op == Op::Store) {
      if (moves(instr.operands[0]) != moves(instr.operands[1])) return true;
      continue;
    }
    // A factor that is not known may be zero.
    const bool scales = instr.op == Op::Mul && std::ranges::any_of(instr.operands, is_factor);
    const bool shifts = instr.op == Op::Add || instr.op == Op::Sub || instr.op == Op::Offset;
    if ((scales || shifts) && std::ranges::count_if(instr.operands, moves) == 1)
      moving.push_back(instr.result());
  }
  return false;
}

class Poller {
 public:
  explicit Poller(ir::Function& function)
      : function_(function), context_(function.body.params[0]) {}

  void run() {
    Block& top = function_.body;
    visit(top);
    if (flag_) top.body.insert(top.body.begin(), load(flag_, context_, kPollFlagWord));
  }

 private:
  /// Gives how long the block may run without a poll.
  double visit(Block& block) {
    double work = 0;
    for (Instr& instr : block.body) {
      double inside = 1;
      for (Block& inner : instr.blocks) inside += visit(inner);
      if (instr.op == Op::Call || instr.op == Op::CallIndirect) inside = kLong;
      work += instr.op == Op::For || instr.op == Op::While ? visit_loop(instr, inside) : inside;
    }
    return work;
  }

  /// The loops that speed depends on are short or walk memory, and so have no poll.
  double visit_loop(Instr& loop, double inside) {
    Block& body = loop.blocks.back();
    if (loop.op == Op::For) {
      const ir::ValueInfo begin = function_[loop.operands[0]];
      const ir::ValueInfo end = function_[loop.operands[1]];
      if (begin.is_constant && end.is_constant) {
        const double span = static_cast<double>(static_cast<int64_t>(end.bits)) -
                            static_cast<double>(static_cast<int64_t>(begin.bits));
        const double work = inside * span / static_cast<double>(loop.imm);
        if (span > 0 && work < kLong) return work;
      }
      if (inside < kLongestWalkingBody && walks_memory(function_, body)) return kLong;
    }
    poll_in(body);
    return inside;
  }

  ir::Value number(int64_t value) { return function_.add_constant(ir::kIndex, value); }

  Instr load(ir::Value result, ir::Value pointer, int64_t word) {
    return {Op::Load, {pointer, number(0)}, {result}, {}, word};
  }

  void add_unless_zero(Block& block, ir::Value word, Block then) {
    const ir::Value is_set = function_.add_value(ir::kBool);
    block.body.push_back({Op::Ne, {word, number(0)}, {is_set}});
    block.body.push_back(
        {Op::If, {is_set}, {}, {std::move(then), {}}, static_cast<int>(ir::Likelihood::Unlikely)});
  }

  void poll_in(Block& body) {
    if (!flag_) flag_ = function_.add_value(ir::Type::pointer());
    const ir::Value callee = function_.add_value(ir::Type::pointer());
    const ir::Value status = function_.add_value(ir::kIndex);
    Block attend{.body = {load(callee, context_, kPollFunctionWord),
                          {Op::CallIndirect, {callee, context_}, {status}}}};
    add_unless_zero(attend, status, {.body = {{Op::Return, {number(1)}}}});

    const ir::Value raised = function_.add_value(ir::kIndex);
    Block poll{.body = {load(raised, flag_, 0)}};
    add_unless_zero(poll, raised, std::move(attend));
    body.body.insert(body.body.begin(), poll.body.begin(), poll.body.end());
  }

  /// Beside this much work for each element, a poll costs nothing.
  static constexpr double kLongestWalkingBody = 400;

  ir::Function& function_;
  const ir::Value context_;
  ir::Value flag_;
};

class PollingPlatform final : public CpuPlatform {
 public:
  using CpuPlatform::CpuPlatform;

  std::string identity() const override { return CpuPlatform::identity() + " with polls"; }

  GeneratedCode generate(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                         const ir::KernelOptions& options,
                         const std::vector<std::string>& print_after) const override {
    return generate_kernels(module, builtins, invocation, options, print_after,
                            [this](ir::Program program, const machine::Options& wanted) {
                              insert_polls(program);
                              return compile_kernels(program, processor(), wanted);
                            });
  }
};

}  // namespace

void insert_polls(ir::Program& program) {
  for (ir::Function& function : program.functions) Poller(function).run();
}

std::shared_ptr<const Platform> polling_platform(const Processor& processor) {
  return std::make_shared<PollingPlatform>(processor);
}

}  // namespace kera
