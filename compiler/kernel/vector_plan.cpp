#include "kernel/vector_plan.h"

#include <bit>
#include <unordered_map>

#include "ir/walk.h"
#include "kernel/nests.h"
#include "kernel/reductions.h"
#include "kernel/widener.h"

namespace kera::ir {
namespace {

constexpr int64_t kMostPrivateBytes = 256 << 10;
/// Independent vectors in flight hide the latency of a chain; more than this gains nothing.
constexpr int kMostVectors = 4;
/// Of machine instructions in one loop body, beyond which interleaving only costs compile time.
constexpr size_t kLargestInterleaved = 400;

bool is_access(const Instr& instr) { return instr.op == Op::Load || instr.op == Op::Store; }

int count_scattered(const Function& function, const Block& block, Value index,
                    const Divergence& divergence) {
  int count = 0;
  for_each_instr(block, [&](const Instr& instr) {
    count += is_access(instr) && classify(function, instr, index, divergence) == Access::Scattered;
  });
  return count;
}

/// Column sums, and rows too short to fill a vector, go across the outer loop.
bool prefers_outer_lanes(const Function& function, const Instr& loop, const Divergence& outer) {
  int across = 0;
  int along = 0;
  double longest = 0;
  for_each_instr(loop.blocks[0], [&](const Instr& inner) {
    if (inner.op != Op::Parallel || !is_innermost(inner)) return;
    const Block& body = inner.blocks[0];
    across += count_scattered(function, body, loop.blocks[0].params[0], outer);
    along += count_scattered(function, body, body.params[0], Divergence(body, body.params));
    longest = std::max(longest, estimated_trips(function, inner.operands[0]));
  });
  const bool rows_are_short =
      longest < kMaxLanes && longest < estimated_trips(function, loop.operands[0]);
  return across < along || (across == along && rows_are_short);
}

/// What a lane of the body holds in vector registers.
struct Footprint {
  int peak_bytes = 0;
  int widest = 1;
  int narrowest = 8;
  size_t operations = 0;
};

Footprint measure(const Function& function, const Block& body, const Divergence& divergence) {
  std::vector<int> change;
  std::unordered_map<Value, size_t> last_use;
  Footprint footprint;
  const auto bytes_of = [&](Value value) {
    const Type type = function.type(value);
    const bool is_address = type.is_pointer() || value == body.params[0] ||
                            !facts_of(function, value).form.terms.empty();
    const bool counts = divergence.varies(value) && !is_address && type.kind != ScalarKind::Bool;
    return counts ? byte_size(type.kind) : 0;
  };
  const auto define = [&](Value value) {
    const int bytes = bytes_of(value);
    if (bytes == 0) return;
    change.push_back(bytes);
    footprint.widest = std::max(footprint.widest, bytes);
    footprint.narrowest = std::min(footprint.narrowest, bytes);
    last_use[value] = change.size();
  };
  const auto use = [&](Value value) {
    if (const auto found = last_use.find(value); found != last_use.end()) {
      found->second = change.size();
    }
  };
  const std::function<void(const Block&)> walk = [&](const Block& block) {
    std::ranges::for_each(block.params, define);
    for (const Instr& instr : block.body) {
      std::ranges::for_each(instr.operands, use);
      std::ranges::for_each(instr.blocks, walk);
      std::ranges::for_each(instr.results, define);
      footprint.operations += std::ranges::any_of(instr.results, [&](Value result) {
        return bytes_of(result) > 0 ||
               (function.type(result) == kBool && divergence.varies(result));
      });
    }
    std::ranges::for_each(block.yields, use);
  };
  walk(body);
  change.push_back(0);
  for (const auto& [value, end] : last_use) change[end] -= bytes_of(value);
  int live = 0;
  for (const int bytes : change)
    footprint.peak_bytes = std::max(footprint.peak_bytes, live += bytes);
  footprint.narrowest = std::min(footprint.narrowest, footprint.widest);
  return footprint;
}

int widest_affordable(const Footprint& footprint, const Outputs& outputs,
                      const TargetInfo& target) {
  int bytes = footprint.peak_bytes;
  int widest = footprint.widest;
  for (const Output& output : outputs) {
    bytes += byte_size(output.type.kind);
    widest = std::max(widest, byte_size(output.type.kind));
  }
  const int one_vector = target.vector_bytes / widest;
  const int budget = target.vector_bytes * target.vector_registers * 7 / 8;
  int lanes = one_vector;
  while (lanes < std::min(kMaxLanes, one_vector * kMostVectors) && 2 * lanes * bytes <= budget &&
         footprint.operations * 2 * lanes / one_vector <= kLargestInterleaved) {
    lanes *= 2;
  }
  return lanes;
}

}  // namespace

int choose_lanes(const Function& function, const Instr& loop, const KernelOptions& options) {
  const Block& body = loop.blocks[0];
  const Outputs outputs = outputs_of(function, loop);
  const Wide most = facts_of(function, loop.operands[0]).range.high;
  if (!options.passes[Pass::Vectorise] || static_cast<Schedule>(loop.imm) != Schedule::Free ||
      most < 3 || std::ranges::count(outputs, Combiner::Pairwise, &Output::combiner) != 0) {
    return 1;
  }
  const Divergence divergence(body, body.params);
  const std::optional<int64_t> stack = private_bytes(function, body, divergence);
  if (!stack || (!is_innermost(loop) && !prefers_outer_lanes(function, loop, divergence))) return 1;

  const Footprint footprint = measure(function, body, divergence);
  const auto scattered = count_scattered(function, body, body.params[0], divergence);
  // Gathers and scatters move one element at a time, so they pay only beside other work.
  if (outputs.empty() && scattered > 0 && footprint.operations <= 2 * size_t(scattered)) return 1;

  int lanes = widest_affordable(footprint, outputs, options.target);
  while (lanes > 2 && (lanes / 2 >= most || *stack * lanes > kMostPrivateBytes)) lanes /= 2;
  // A narrower vector that leaves no tail is the better one.
  const std::optional<int64_t> count = constant_of(function, loop.operands[0]);
  const int one_vector = options.target.vector_bytes / footprint.widest;
  while (count && lanes > one_vector && *count % lanes != 0 && *count % one_vector == 0) lanes /= 2;
  return *stack * lanes > kMostPrivateBytes ? 1 : lanes;
}

}  // namespace kera::ir
