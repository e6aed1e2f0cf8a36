// Loops, branches and calls, and the jumps between kernels that they become.
#include "ir/facts.h"
#include "verilog/machine/lowering.h"

namespace kera::verilog {

using ir::Op;
using Role = Kernel::Role;

size_t Lowering::add_kernel(std::string title, Role role) {
  machine_.kernels.push_back({role, std::move(title)});
  return machine_.kernels.size() - 1;
}

void Lowering::enter(size_t kernel) {
  if (logic_) leave();
  kernel_ = kernel;
  logic_.emplace(machine_.kernels[kernel].netlist, pace_);
  logic().label("control");
  steps_->push_back({Step::Kind::Kernel, kernel});
}

void Lowering::leave() {
  order_accesses();
  if (!failures_.empty()) {
    mark(ir::kNoOrigin, "check");
    const auto [failed, report] = logic().first_of(failures_);
    logic().place(CellKind::Trap, 0, {{failed}, report});
  }
  failures_.clear();
  logic_.reset();
}

void Lowering::jump(size_t kernel, Bit condition) {
  if (condition == kZero) return;
  const bool repeats = kernel == kernel_ && machine_.kernels[kernel].role == Role::Loop;
  logic().place(repeats ? CellKind::Again : CellKind::Jump, 0, {{condition}},
                static_cast<int64_t>(kernel));
}

void Lowering::fork(Bit condition, size_t taken, size_t otherwise) {
  jump(taken, condition);
  jump(otherwise, logic().invert(condition));
}

std::vector<Step> Lowering::record(const std::function<void()>& part) {
  std::vector<Step> steps;
  std::vector<Step>* const outer = std::exchange(steps_, &steps);
  part();
  steps_ = outer;
  return steps;
}

std::vector<int64_t> Lowering::add_variables(const ir::Values& values, int64_t origin) {
  const std::string name = describe_(origin).name;
  std::vector<int64_t> variables;
  for (const ir::Value value : values) {
    variables.push_back(
        add_variable(name.empty() ? "carried" : name, width_of(frame_->function.type(value).kind)));
    set_variable(value, variables.back());
  }
  return variables;
}

void Lowering::assign(const std::vector<int64_t>& variables, const Signals& values, Bit enable) {
  // A loop's yields start with whether to go on.
  const size_t skipped = values.size() - variables.size();
  for (size_t k = 0; k < variables.size(); ++k) assign(variables[k], values[skipped + k], enable);
}

void Lowering::count(Step step, size_t kernel, const Signal& begin, const Signal& end,
                     ir::Range range, const std::function<Bit(int64_t index)>& body) {
  const size_t after = add_kernel("After a loop");
  const int64_t index = add_variable("index", width_of(begin));
  Binding last{narrowed(logic().add(end, -1), range), kernel_};
  assign(index, begin);
  fork(logic().less(begin, end, true), kernel, after);
  step.body = record([&] {
    enter(kernel);
    const Bit goes_on = body(index);
    logic().label("index");
    logic().set_origin(step.origin);
    const Signal now = narrowed(read(index), range);
    assign(index, logic().add(now, 1));
    fork(logic().unless(goes_on, logic().equal(now, fetch(last))), kernel, after);
    if (goes_on != kOne) step.kind = Step::Kind::While;
  });
  steps_->push_back(std::move(step));
  enter(after);
}

void Lowering::sweep(std::string title, int64_t trips,
                     const std::function<void(const Signal&)>& body) {
  const ir::Range range{0, trips - 1};
  count({.kind = Step::Kind::Loop, .trips = trips}, add_kernel(std::move(title), Role::Loop),
        constant(64, 0), constant(64, trips), range, [&](int64_t index) {
          body(narrowed(read(index), range));
          return kOne;
        });
}

void Lowering::lower_loop(const ir::Instr& instr) {
  const ir::Block& body = instr.blocks[0];
  const bool is_parallel = instr.op == Op::Parallel;
  const ir::Value index = body.params[0];
  const Signals operands = get(instr.operands);
  const std::vector<int64_t> carried =
      add_variables({body.params.begin() + 1, body.params.end()}, instr.origin);
  assign(carried, operands);
  const size_t kernel = add_kernel("A loop", calls_.is_flat(body) ? Role::Loop : Role::Once);
  machine_.kernels[kernel].origin = instr.origin;
  const Step step{.kind = Step::Kind::Loop,
                  .origin = instr.origin,
                  .function = &frame_->function,
                  .values = {is_parallel ? ir::Value() : instr.operands[0],
                             instr.operands[is_parallel ? 0 : 1], index}};
  count(step, kernel, is_parallel ? constant(64, 0) : operands[0], operands[is_parallel ? 0 : 1],
        ir::facts_of(frame_->function, index).range, [&](int64_t variable) {
          set_variable(index, variable);
          const Signals yields = lower(body);
          assign(carried, yields);
          order_accesses(index, is_parallel);
          return is_parallel ? kOne : yields[0][0];
        });
  for (size_t k = 0; k < carried.size(); ++k) set_variable(instr.results[k], carried[k]);
}

void Lowering::lower_repeat(const ir::Instr& instr) {
  const ir::Block& test = instr.blocks[0];
  const ir::Block& body = instr.blocks[1];
  const Signals initial = get(instr.operands);
  const std::vector<int64_t> carried = add_variables(test.params, instr.origin);
  assign(carried, initial);
  const bool overlaps = calls_.is_flat(test) && calls_.is_flat(body);
  const size_t head = add_kernel("A while loop", overlaps ? Role::Loop : Role::Once);
  const size_t after = add_kernel("After a loop");
  machine_.kernels[head].origin = instr.origin;
  jump(head);
  record([&] {
    enter(head);
    const Bit goes_on = lower(test)[0][0];
    if (overlaps) {
      assign(carried, lower_under(goes_on, body), goes_on);
      return fork(goes_on, head, after);
    }
    const size_t inside = add_kernel("The body of a while loop");
    fork(goes_on, inside, after);
    enter(inside);
    assign(carried, lower(body));
    jump(head);
  });
  steps_->push_back({.kind = Step::Kind::While, .origin = instr.origin});
  enter(after);
  for (size_t k = 0; k < carried.size(); ++k) set_variable(instr.results[k], carried[k]);
}

void Lowering::lower_branch(const ir::Instr& instr) {
  const Bit condition = get(instr.operands[0])[0];
  if (calls_.is_flat(instr)) {
    if (condition.is_constant()) {
      return set(instr.results, lower(instr.blocks[condition == kOne ? 0 : 1]));
    }
    const Signals taken = lower_under(condition, instr.blocks[0]);
    const Signals otherwise = lower_under(logic().invert(condition), instr.blocks[1]);
    mark(instr.origin, "select");
    for (size_t k = 0; k < taken.size(); ++k) {
      set(instr.results[k], logic().select(condition, taken[k], otherwise[k]));
    }
    return;
  }
  const std::vector<int64_t> results = add_variables(instr.results, instr.origin);
  const std::array arms{add_kernel("If it holds"), add_kernel("Otherwise")};
  const size_t after = add_kernel("After a branch");
  fork(condition, arms[0], arms[1]);
  const auto arm = [&](size_t which) {
    return record([&] {
      machine_.kernels[arms[which]].origin = instr.origin;
      enter(arms[which]);
      assign(results, lower(instr.blocks[which]));
      jump(after);
    });
  };
  Step step{Step::Kind::Branch, 0, instr.origin, &frame_->function,
            instr.operands,     0, arm(0),       arm(1)};
  steps_->push_back(std::move(step));
  enter(after);
}

Lowering::Subroutine Lowering::lower_subroutine(const ir::Function& function) {
  Frame frame(function);
  Frame* const caller = std::exchange(frame_, &frame);
  Subroutine made{.entry = add_kernel("A shared function"),
                  .parameters = add_variables(function.body.params, ir::kNoOrigin),
                  .caller = add_variable("caller", 16)};
  std::vector<Step> steps = record([&] {
    enter(made.entry);
    for (const Signal& result : lower(function.body)) {
      made.results.push_back(add_variable("returned", width_of(result)));
      assign(made.results.back(), result);
    }
  });
  made.exit = kernel_;
  made.number = machine_.subroutines.size();
  machine_.subroutines.push_back(std::move(steps));
  frame_ = caller;
  return made;
}

/// A function with loops exists once, and goes back to whichever caller left its number.
void Lowering::lower_invoke(const ir::Instr& instr) {
  const ir::Function& function = lowered_.program.functions[instr.imm];
  const Signals arguments = get(instr.operands);
  if (calls_.is_flat(instr)) {
    Frame frame(function);
    Frame* const caller = std::exchange(frame_, &frame);
    set(function.body.params, arguments);
    const Signals results = lower(function.body);
    frame_ = caller;
    return set(instr.results, results);
  }
  const size_t calling = kernel_;
  if (!subroutines_.contains(instr.imm))
    subroutines_.emplace(instr.imm, lower_subroutine(function));
  Subroutine& callee = subroutines_.at(instr.imm);
  const Signal number = constant(16, ++callee.callers);
  if (callee.callers > UINT16_MAX) throw Refusal{"a function is called from too many places"};
  const size_t after = add_kernel("After a call");
  steps_->push_back({Step::Kind::Call, callee.number});
  enter(after);

  Logic before(machine_.kernels[calling].netlist, pace_);
  for (size_t k = 0; k < arguments.size(); ++k) {
    before.place(CellKind::Assign, 0, {arguments[k], {kOne}}, callee.parameters[k]);
  }
  before.place(CellKind::Assign, 0, {number, {kOne}}, callee.caller);
  before.place(CellKind::Jump, 0, {{kOne}}, static_cast<int64_t>(callee.entry));
  Logic exit(machine_.kernels[callee.exit].netlist, pace_);
  exit.label("caller");
  const Bit is_ours = exit.equal(exit.place(CellKind::Variable, 16, {}, callee.caller), number);
  exit.place(CellKind::Jump, 0, {{is_ours}}, static_cast<int64_t>(after));
  for (size_t k = 0; k < instr.results.size(); ++k) set(instr.results[k], read(callee.results[k]));
}

}  // namespace kera::verilog
