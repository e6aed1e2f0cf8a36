// The copies and checks that the optimiser could not remove, and the views that it could.
//
// A copy is recognised in the bufferised code, as a store of what was just loaded, so the count
// does not depend on any pass owning up to it.
#include <map>
#include <set>
#include <unordered_set>

#include "ir/facts.h"
#include "ir/walk.h"
#include "runtime/explain/analysis.h"

namespace kera::explain {
namespace {

using ir::CopyCause;
using ir::Instr;
using ir::Obstacle;

std::string_view describe(CopyCause cause) {
  switch (cause) {
    case CopyCause::ReadOnly: return "an argument or a constant cannot be changed where it is";
    case CopyCause::StillNeeded: return "the old value is read after the change";
    case CopyCause::IntoTarget: return "the value could not be computed in its target";
    case CopyCause::AroundUpdate:
      return "the update cannot overwrite its target, so the rest moves to a second buffer";
    case CopyCause::Misplaced: return "the value exists elsewhere before its place is free";
    case CopyCause::Exchange: return "two values change places";
    case CopyCause::OddTurn: return "a loop with two buffers may end on the spare one";
    case CopyCause::Result: break;
  }
  return "a result needs memory of its own";
}

std::string_view describe(ir::Opportunity::Kind kind) {
  using enum ir::Opportunity::Kind;
  switch (kind) {
    case UpdateInPlace: return "changes its tensor in place";
    case Inline: return "is computed where it is read";
    case WriteInPlace: return "has its value written in place";
    case ReadParts: break;
  }
  return "is read from its parts";
}

std::string_view describe(TrapKind kind) {
  switch (kind) {
    case TrapKind::UnsignedIndex:
    case TrapKind::Index: return "the index is in range";
    case TrapKind::Slice: return "the slice is in range";
    case TrapKind::DivisionByZero: return "the divisor is not zero";
    case TrapKind::NegativeExtent: return "the extent is not negative";
    case TrapKind::ExtentOverflow: return "the size fits an i64";
    case TrapKind::Reshape: return "the number of elements stays the same";
    case TrapKind::Assert: return "the assertion holds";
    case TrapKind::EmptyReduction: break;
  }
  return "the axis is not empty";
}

bool places_values(std::optional<Op> op) {
  return op == Op::Update || op == Op::Concat || op == Op::Scatter || op == Op::Stack;
}

/// The loops and branches around an instruction.
struct Surroundings {
  /// Of the Parallel loops.
  std::optional<uint64_t> iterations = 1;
  bool in_parallel = false;
  bool in_sequential = false;
  bool in_branch = false;
  /// Whether the innermost loop is a Parallel.
  bool moves_many = false;

  Surroundings inside(const ir::Function& function, const Instr& instr) const {
    Surroundings inner = *this;
    if (instr.op == ir::Op::If) {
      inner.in_branch = true;
      return inner;
    }
    inner.moves_many = instr.op == ir::Op::Parallel;
    (inner.moves_many || instr.op == ir::Op::MatMul ? inner.in_parallel : inner.in_sequential) =
        true;
    if (inner.moves_many) inner.iterations = times(ir::constant_of(function, instr.operands[0]));
    return inner;
  }

  std::optional<uint64_t> times(std::optional<int64_t> factor) const {
    uint64_t product = 0;
    if (!iterations || !factor ||
        __builtin_mul_overflow(*iterations, std::max<int64_t>(*factor, 0), &product)) {
      return std::nullopt;
    }
    return product;
  }
};

template <typename Visit>
void walk(const ir::Function& function, const ir::Block& block, const Surroundings& around,
          const Visit& visit) {
  for (const Instr& instr : block.body) {
    visit(instr, around);
    for (const ir::Block& inner : instr.blocks) {
      walk(function, inner, around.inside(function, instr), visit);
    }
  }
}

class CopyFinder {
 public:
  explicit CopyFinder(const Compilation& compilation) : compilation_(compilation) {
    // The first loop of an origin is its outermost, which is the one that was judged.
    ir::for_each_instr(compilation.fused.body, [&](const Instr& instr) {
      if (instr.op != ir::Op::Parallel || instr.results.empty()) return;
      const auto found = compilation.obstacles.find(instr.result());
      if (found != compilation.obstacles.end()) obstacles_.emplace(instr.origin, found->second);
    });
    for (const ir::Conflict& conflict : compilation.lowered.remarks.conflicts) {
      defeats_.emplace(conflict.loser.origin, &conflict);
    }
  }

  std::vector<Copy> copies() {
    const ir::Function& function = compilation_.bufferised.functions[0];
    std::unordered_map<ir::Value, const Instr*> loads;
    walk(function, function.body, {}, [&](const Instr& instr, const Surroundings& around) {
      if (instr.op == ir::Op::Load && around.in_parallel) loads[instr.result()] = &instr;
      if (instr.op == ir::Op::Canonical && loads.contains(instr.operands[0])) {
        loads[instr.result()] = loads.at(instr.operands[0]);
      }
      if (instr.op != ir::Op::Store || !around.moves_many) return;
      const auto load = loads.find(instr.operands[2]);
      if (load == loads.end()) return;
      add(*load->second, instr, around, around.times(byte_size(function.type(load->first).kind)));
    });
    return std::move(copies_);
  }

  /// After `copies`.
  std::vector<Operation> free_views() const {
    std::set<Operation> views;
    const ir::Function& function = compilation_.specialised;
    ir::for_each_instr(function.body, [&](const Instr& instr) {
      if (instr.results.empty() || !function.type(instr.result()).is_tensor()) return;
      const std::optional<Op> op = compilation_.op_at(instr.origin);
      if (!op || (!is_view(*op) && !places_values(op))) return;
      if (copied_.contains(instr.origin) || particular_obstacle(instr.origin)) return;
      views.insert(compilation_.operation_at(instr.origin));
    });
    return {views.begin(), views.end()};
  }

 private:
  std::optional<Obstacle> particular_obstacle(int64_t origin) const {
    const auto found = obstacles_.find(origin);
    if (found == obstacles_.end() || found->second == Obstacle::NeededWhole) return std::nullopt;
    return found->second;
  }

  std::string_view why(const Instr& load, const Instr& store) const {
    if (!store.ints.empty()) return describe(static_cast<CopyCause>(store.ints[0]));
    if (const auto obstacle = particular_obstacle(store.origin))
      return explain::describe(*obstacle);
    const std::optional<Op> op = compilation_.op_at(store.origin);
    if (!op) return describe(CopyCause::Result);
    if (places_values(op) || places_values(compilation_.op_at(load.origin))) {
      return "the value is in memory already, so it has to move to its new place";
    }
    return explain::describe(Obstacle::NeededWhole);
  }

  /// A copy that `bufferise` adds to keep an old value is the price of an update that lost. Any
  /// other is that of a view, a concat or a result.
  std::optional<Rival> rival(const Instr& store) const {
    const auto is_cause = [&](CopyCause cause) {
      return !store.ints.empty() && static_cast<CopyCause>(store.ints[0]) == cause;
    };
    const bool keeps_old = is_cause(CopyCause::StillNeeded) || is_cause(CopyCause::AroundUpdate);
    for (auto [at, end] = defeats_.equal_range(store.origin); at != end; ++at) {
      const auto& [winner, loser] = *at->second;
      if (keeps_old != (loser.kind == ir::Opportunity::Kind::UpdateInPlace)) continue;
      return Rival{compilation_.operation_at(winner.origin), describe(winner.kind),
                   static_cast<uint64_t>(winner.saving), static_cast<uint64_t>(loser.saving)};
    }
    return std::nullopt;
  }

  /// The boxes and leaves that one operation copies for one reason count as one copy.
  void add(const Instr& load, const Instr& store, const Surroundings& around,
           std::optional<uint64_t> bytes) {
    const bool stays_put =
        std::equal(load.operands.begin(), load.operands.end(), store.operands.begin());
    if (stays_put || bytes == 0) return;
    copied_.insert({load.origin, store.origin});
    const Copy copy{compilation_.operation_at(load.origin),
                    why(load, store),
                    bytes,
                    around.in_sequential,
                    around.in_branch,
                    rival(store)};
    const auto [at, is_new] = indices_.try_emplace({load.origin, copy.why}, copies_.size());
    if (is_new) return copies_.push_back(copy);
    std::optional<uint64_t>& total = copies_[at->second].bytes;
    total = total && bytes ? std::optional(*total + *bytes) : std::nullopt;
  }

  const Compilation& compilation_;
  std::unordered_map<int64_t, Obstacle> obstacles_;
  std::multimap<int64_t, const ir::Conflict*> defeats_;
  std::vector<Copy> copies_;
  std::map<std::pair<int64_t, std::string_view>, size_t> indices_;
  std::unordered_set<int64_t> copied_;
};

}  // namespace

std::string_view describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::NeededWhole: return "it is needed whole, to be updated, carried or printed";
    case Obstacle::SharesReduction: return "the loop that makes it also reduces";
    case Obstacle::CanTrap:
      return "making it can trap or loop for ever, so every element must be made";
    case Obstacle::HeavyRows: return "each row takes work that its elements would repeat";
    case Obstacle::TooRichForProduct: return "it feeds a product, and needs loops of its own";
    case Obstacle::VirtualTensorsOff: return "the pass virtual-tensors is off";
    case Obstacle::FuseOff: return "the pass fuse is off";
    case Obstacle::ReadOften: return "it is read too often to be computed at each read";
    case Obstacle::TooMuchCode: return "computing it at each read would take too much code";
    case Obstacle::WrittenInPlace: return "it is made where it is wanted, and read from there";
    case Obstacle::InputUpdated: break;
  }
  return "what it is made from changes before it is read";
}

void find_copies_and_views(const Compilation& compilation, Explanation& into) {
  CopyFinder finder(compilation);
  into.copies = finder.copies();
  into.free_views = finder.free_views();
}

void find_checks(const Compilation& compilation, Explanation& into) {
  std::map<std::pair<Operation, TrapKind>, bool> in_loop;
  for (const ir::Function& function : compilation.bufferised.functions) {
    walk(function, function.body, {}, [&](const Instr& instr, const Surroundings& around) {
      if (instr.op != ir::Op::Check) return;
      in_loop[{compilation.operation_at(instr.imm), compilation.lowered.sites[instr.imm].trap}] |=
          around.in_parallel || around.in_sequential;
    });
  }
  for (const auto& [check, repeats] : in_loop) {
    into.checks.push_back({check.first, describe(check.second), repeats});
  }
}

}  // namespace kera::explain
