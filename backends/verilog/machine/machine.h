// A function as kernels: netlists without registers, of which one at a time has control.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "opt/specialise.h"
#include "verilog/interface.h"
#include "verilog/netlist/family.h"

namespace kera::verilog {

/// The cell `to` comes `gap` clocks or more after what `from` did `distance` iterations earlier.
struct Dependence {
  uint32_t from = 0;
  uint32_t to = 0;
  int gap = 0;
  int64_t distance = 0;
};

struct Schedule {
  struct Slot {
    int stage = 0;
    /// The stage in which its value exists, and how many nanoseconds into it.
    int birth = 0;
    double ready = 0;
    /// Which of the shared units, or of a memory's ports.
    int instance = 0;
    /// The cell that kept it from being earlier.
    uint32_t cause = 0;
  };

  /// Clocks from one iteration to the next; zero if there is only one.
  int interval = 0;
  int depth = 1;
  std::vector<Slot> slots;
};

struct Kernel {
  enum class Role : uint8_t {
    Once,
    /// Its iterations overlap.
    Loop,
    /// The whole function, with a sample for an iteration.
    Pipeline,
  };

  Role role = Role::Once;
  std::string title;
  int64_t origin = ir::kNoOrigin;
  Netlist netlist;
  /// Those through memory. The scheduler finds those through variables.
  std::vector<Dependence> dependences;
  Schedule schedule;
};

/// A register that kernels read and assign.
struct Variable {
  std::string name;
  int width = 0;
  /// If it is state: the channel, and which of its elements.
  std::optional<size_t> channel;
  int64_t element = 0;
};

/// The order in which kernels run, from which the clocks can be counted.
struct Step {
  enum class Kind : uint8_t { Kernel, Loop, Branch, While, Call };

  Kind kind = Kind::Kernel;
  /// Of the kernel, or of the subroutine that is called.
  size_t number = 0;
  int64_t origin = ir::kNoOrigin;
  const ir::Function* function = nullptr;
  /// Loop: begin, end and index, unless it has `trips`. Branch: the condition.
  ir::Values values;
  int64_t trips = 0;
  std::vector<Step> body;
  std::vector<Step> otherwise;
};

struct Machine {
  Interface interface;
  /// The first has control after a reset.
  std::deque<Kernel> kernels;
  /// The one that takes samples.
  size_t idle = 0;
  std::vector<Variable> variables;
  std::vector<Memory> memories;
  std::vector<Unit> units;
  /// Of one sample.
  std::vector<Step> steps;
  /// The steps of each function that exists once.
  std::vector<std::vector<Step>> subroutines;
};

/// Why a function cannot be a circuit.
struct Refusal {
  std::string reason;
  int64_t origin = ir::kNoOrigin;
  /// Whether the values of i64 arguments could settle it.
  bool is_about_sizes = false;
};

/// The most elements in one memory.
inline constexpr int64_t kDeepestMemory = int64_t{1} << 26;

/// `lowered` has been through `expand`, and outlives the result. Throws Refusal.
Machine make_machine(const Lowered& lowered, Interface interface, const Describe& describe,
                     Pace pace, bool is_pipeline, bool shares_units);

/// Its kernels have been scheduled.
Design assemble(const Machine& machine, Pace pace);

struct Cycles {
  /// Nothing if it depends on the data.
  std::optional<int64_t> count;
  /// Of the loop or branch that makes it so.
  int64_t origin = ir::kNoOrigin;
};
Cycles count_cycles(const Machine& machine);

}  // namespace kera::verilog
