// Turns the expanded IR into kernels. Flat code goes into one kernel, with both arms of each
// branch. A value that another kernel needs passes through a variable.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "verilog/arithmetic/operations.h"
#include "verilog/machine/calls.h"
#include "verilog/machine/machine.h"

namespace kera::verilog {

class Lowering {
 public:
  Lowering(const Lowered& lowered, Machine& machine, const Describe& describe, Pace pace,
           bool shares_units);

  // boundary.cpp
  void lower_pipeline();
  void lower_state_machine();

 private:
  /// A signal of one kernel, or what a variable holds: a bit of cell 1 is then that of the
  /// variable.
  struct Binding {
    Signal bits;
    size_t kernel = 0;
    std::optional<int64_t> variable;
    Signal layout;
  };

  /// What a pointer points to.
  struct Storage {
    enum class Kind : uint8_t { Wires, Memory, Table, Stream };

    Kind kind = Kind::Wires;
    ScalarKind element = ScalarKind::Bool;
    int64_t count = 0;
    /// The memory or the channel.
    int64_t number = -1;
    /// Wires and Table. Empty for an element not yet written.
    std::vector<Signal> elements;
    /// Where it was made.
    size_t kernel = 0;
    Bit condition = kOne;
  };

  /// What the whole of a function does with a pointer.
  struct Usage {
    ScalarKind element = ScalarKind::Bool;
    int loads = 0;
    int stores = 0;
    /// How many elements its last access takes, once each and in order; otherwise -1.
    int64_t swept = -1;
  };

  struct Frame {
    explicit Frame(const ir::Function& source);

    const ir::Function& function;
    std::vector<Binding> bindings;
    std::unordered_map<ir::Value, Storage*> storages;
    std::unordered_map<ir::Value, Usage> usages;
  };

  struct Access {
    uint32_t cell = 0;
    const Storage* storage = nullptr;
    bool is_write = false;
    ir::Linear address;
  };

  struct Subroutine {
    size_t entry = 0;
    size_t exit = 0;
    std::vector<int64_t> parameters;
    std::vector<int64_t> results;
    int64_t caller = 0;
    int callers = 0;
    /// Its place in Machine::subroutines.
    size_t number = 0;
  };

  using Signals = std::vector<Signal>;

  // lowering.cpp: values, and flat code
  Logic& logic() { return logic_.value(); }
  void mark(int64_t origin, std::string_view what);
  int64_t add_variable(std::string name, int width);
  Signal read(int64_t variable);
  void assign(int64_t variable, Signal value, Bit enable = kOne);
  Signal fetch(Binding& binding);
  Signal get(ir::Value value);
  Signals get(const ir::Values& values, size_t first = 0);
  void set(ir::Value value, const Signal& bits);
  void set(const ir::Values& values, const Signals& signals);
  void set_variable(ir::Value value, int64_t variable);
  static Signal narrowed(const Signal& bits, const ir::Range& range);
  Signals lower(const ir::Block& block);
  Signals lower_under(Bit condition, const ir::Block& block);
  void lower(const ir::Instr& instr);
  void lower_operation(const ir::Instr& instr);
  void lower_check(const ir::Instr& instr);
  /// Whether a check of this kernel has failed.
  Bit has_failed();

  // control.cpp
  size_t add_kernel(std::string title, Kernel::Role role = Kernel::Role::Once);
  void enter(size_t kernel);
  void leave();
  void jump(size_t kernel, Bit condition = kOne);
  void fork(Bit condition, size_t taken, size_t otherwise);
  std::vector<Step> record(const std::function<void()>& part);
  std::vector<int64_t> add_variables(const ir::Values& values, int64_t origin);
  void assign(const std::vector<int64_t>& variables, const Signals& values, Bit enable = kOne);
  /// `body` gives whether to go on.
  void count(Step step, size_t kernel, const Signal& begin, const Signal& end, ir::Range range,
             const std::function<Bit(int64_t index)>& body);
  void sweep(std::string title, int64_t trips, const std::function<void(const Signal&)>& body);
  void lower_loop(const ir::Instr& instr);
  void lower_repeat(const ir::Instr& instr);
  void lower_branch(const ir::Instr& instr);
  void lower_invoke(const ir::Instr& instr);
  Subroutine lower_subroutine(const ir::Function& function);

  // memory.cpp
  static void survey(Frame& frame);
  Storage* add_storage(const std::string& name, ScalarKind element, int64_t count, bool is_wires);
  void lower_allocation(const ir::Instr& instr);
  void lower_table(const ir::Instr& instr);
  Signal load(Storage& storage, const Signal& index, ir::Linear address);
  void store(Storage& storage, const Signal& index, const Signal& value, ir::Linear address);
  /// `index` is that of the loop that the kernel is, if it has one.
  void order_accesses(ir::Value index = {}, bool are_independent = false);

  // boundary.cpp
  Signal input(int64_t port, int64_t offset, int width);
  std::vector<Binding> take_sample(const Channel& channel, size_t number);
  void bind_parameter(const Channel& channel, size_t number, std::vector<Binding>& elements);
  Storage* add_stream(const Channel& channel, size_t number);
  void finish_sample();
  void serve_state(size_t loader, size_t dumper);

  const Lowered& lowered_;
  Calls calls_;
  Machine& machine_;
  const Describe& describe_;
  Pace pace_;
  Operations operations_;
  std::deque<Storage> storages_;
  std::map<int64_t, Storage*> tables_;
  std::map<int64_t, Subroutine> subroutines_;
  /// By channel: the variables of state on a port, and the storage of any tensor.
  std::map<size_t, std::vector<int64_t>> state_;
  std::map<size_t, Storage*> tensors_;
  /// By channel, what the entry yields for it.
  std::map<size_t, ir::Value> yields_;
  Frame* frame_ = nullptr;
  std::vector<Step>* steps_;
  bool is_pipeline_ = false;
  bool in_flat_block_ = false;

  // Of the current kernel.
  size_t kernel_ = 0;
  std::optional<Logic> logic_;
  Bit condition_ = kOne;
  Logic::Choices failures_;
  std::vector<Access> accesses_;
};

}  // namespace kera::verilog
