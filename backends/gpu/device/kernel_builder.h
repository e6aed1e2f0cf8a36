// Builds one kernel, or one function that kernels call, from the host's loops.
//
// Code runs at one of two levels. A team's threads all run the same instructions on the same
// values, and share out each Parallel that they meet. Inside that, a thread runs alone.
#pragma once

#include <map>
#include <span>
#include <unordered_set>

#include "gpu/device/device_builder.h"
#include "gpu/device/mapping.h"
#include "kernel/reductions.h"

namespace kera::gpu {

/// For each copy of some code, the arguments of its block, or what it yields.
using Copies = std::vector<Values>;

/// The iterations of a nest in one row, the fastest axis last, and how a thread takes them.
struct Walk {
  Nest nest;
  /// Levels of the nest, and their extents.
  std::vector<size_t> order;
  Values extents;
  Value total;
  /// A thread takes `depth` runs of `width` neighbours at once.
  int width = 1;
  int depth = 1;
};

class KernelBuilder : public ir::Rewriter {
 public:
  KernelBuilder(const Function& source, DeviceBuilder& device);

  // ---- kernel.cpp ----
  /// Gives the kernel, and the launch but for its number.
  std::pair<Kernel, Launch> build_kernel(const HostFunction& host, const Instr& nest,
                                         ir::Rewriter& pass);
  /// It takes the hidden parameters first, and yields whether it trapped last, if it can.
  Function build_function(bool can_trap);

  // ---- What the products use ----
  Values intrinsic(Intrinsic which, Values operands, const std::vector<Type>& results,
                   std::vector<int64_t> ints = {});
  Value shared_slot(int64_t bytes);
  void barrier(int team) { intrinsic(Intrinsic::Barrier, {}, {}, {team}); }
  /// `count` neighbours from element `index`, which the caller knows to be aligned.
  Values read(Type type, Value pointer, Value index, int count);
  void write(Value pointer, Value index, const Values& values);
  /// Runs independent copies of a block in step, so that their neighbouring accesses are vectors.
  Copies interleave(const Block& block, const Copies& arguments);
  /// Four bytes of a word, from i32 values that each fit in one.
  Value pack_bytes(std::span<const Value> values);
  Value thread() const { return thread_; }
  bool is_aligned(Value source_pointer) const;

 private:
  enum class Storage : uint8_t { Local, Shared, Scratch };
  struct Slot {
    Storage storage = Storage::Local;
    bool is_teams = false;
    /// In units of kVectorBytes: of a shared slot, its size; of scratch, its place.
    Value units;
  };
  /// Gives new totals, given the indices of some iterations.
  using Step = std::function<Values(const Copies& indices, Values totals)>;

  // ---- kernel.cpp ----
  void start();
  void capture(const HostFunction& host, const Instr& nest, ir::Rewriter& pass);
  void plan_slots(const Block& block, const Instr& nest, bool is_teams);
  Value units_if_reached(const Instr& allocate, const Instr& nest);
  Value on_host(Value value, ir::Rewriter& pass);
  void add_scratch(ir::Rewriter& pass);

  // ---- grid.cpp ----
  std::string map_nest(const Instr& outer);
  std::string map_threads(const Nest& nest);
  std::string map_crossing(const Nest& nest, const Walk& walk, size_t across);
  std::string map_teams(const Nest& nest);
  std::string map_product(const Nest& nest, const Instr& product);
  /// Gives each block its share of `count` numbers.
  void for_each_tile(Value count, const std::function<void(Value)>& body);

  // ---- walk.cpp ----
  Walk plan_walk(const Nest& nest, Value total = {});
  void widen(Walk& walk, int threads, int most_depth);
  Values indices_at(const Walk& walk, Value position, int width);
  Values walk_round(const Walk& walk, Value number, int threads, Values totals, const Step& step);
  Values walk_rest(const Walk& walk, int threads, Values totals, const Step& step);
  Values walk_all(const Walk& walk, Values totals, const Step& step);
  void enter(const Nest& nest, const Values& indices, size_t levels);
  Copies run_nest(const Nest& nest, const Copies& indices);

  // ---- interleave.cpp ----
  class Interleaver;

  // ---- thread.cpp ----
  void visit(const Instr& instr) override;
  void lower_slot(const Instr& instr);
  void lower_check(const Instr& instr);
  void lower_call(const Instr& instr);
  void lower_product(const Instr& product);
  void sequence(const Instr& loop);
  /// Stops this thread, or this team, after a trap.
  void abandon();

  // ---- team.cpp ----
  void visit_in_team(const Instr& instr);
  void share(const Instr& loop);
  void order_accesses();
  Values alone(const Instr& loop, const std::function<Values()>& body);
  Values combine_all(const ir::Outputs& outputs, Values totals, const Values& items);
  Value exchange(Value value, int distance);
  Values join_team(const ir::Outputs& outputs, Values totals);
  Values add_pairwise(const Instr& loop, const ir::Outputs& outputs);

  // ---- sums.cpp ----
  Values sum_block(const Instr& loop, const ir::Outputs& outputs, Value begin, Value length);
  Values sum_staged(const Instr& loop, const ir::Outputs& outputs, Value begin, Value length);
  /// Each thread's part of the 64 lanes of a sum.
  struct Lanes {
    int threads = kWarp;
    int own = 1;
    /// Whether a thread's lanes are neighbours, rather than `threads` apart.
    bool are_neighbours = false;
    /// How many times each is added to in one step.
    int depth = 1;
  };
  using Items = std::function<Copies(const Copies& positions)>;
  Values add_to_lanes(const Lanes& lanes, const ir::Outputs& outputs, Value length, Values sums,
                      const Items& items);
  Values fold_lanes(const Lanes& lanes, const ir::Outputs& outputs, Values sums);

  DeviceBuilder& device_;
  const Instr* outer_ = nullptr;
  Mapping mapping_;
  Launch launch_;
  Value flag_;
  Value launch_number_;
  Value thread_;
  /// This thread's place in its team, or in the block if it has none.
  Value member_;
  /// Otherwise a thread is running alone.
  bool is_team_level_ = false;
  bool is_guarded_ = false;
  /// What a function yields after a trap.
  Values trapped_results_;
  /// Whether the team has touched no memory since its last barrier.
  bool is_ordered_ = true;
  int control_depth_ = 0;

  /// For the kernel's values that stand for one of the host's: that value in the source.
  std::unordered_map<Value, Value> origins_;
  std::unordered_set<Value> aligned_;
  std::unordered_map<const Instr*, Slot> slots_;
  /// While slots are planned: the conditions on the way to this point, and what each must be.
  std::vector<std::pair<Value, bool>> guards_;
  int64_t local_bytes_ = 0;
  int64_t team_shared_bytes_ = 0;
  /// In units of kVectorBytes.
  Value team_scratch_;
  Value thread_scratch_;
  Value scratch_;
  Value blocks_;
  /// At most this many threads have anything to do; none if all may.
  Value busy_threads_;
  Value cells_;
  Value staging_;
  /// For a byte that came in a word: the word, and its place there.
  std::unordered_map<Value, std::pair<Value, int>> packed_bytes_;
};

}  // namespace kera::gpu
