// Places spilled values in the frame. Those that are never live together share a slot.
#include <algorithm>
#include <map>
#include <queue>

#include "machine/allocate/allocator.h"

namespace kera::machine {
namespace {

struct Lifetime {
  Position first = 0;
  Position last = 0;
};

/// Gives offsets to values of one size, which are in order of their first positions.
void pack(const std::vector<uint32_t>& values, const std::vector<Lifetime>& lifetimes, int bytes,
          Allocation& allocation) {
  using Use = std::pair<Position, int32_t>;
  std::priority_queue<Use, std::vector<Use>, std::greater<>> in_use;
  for (const uint32_t value : values) {
    int32_t offset = allocation.spill_bytes;
    if (!in_use.empty() && in_use.top().first < lifetimes[value].first) {
      offset = in_use.top().second;
      in_use.pop();
    } else {
      allocation.spill_bytes += bytes;
    }
    allocation.slot_offsets[value] = offset;
    in_use.emplace(lifetimes[value].last, offset);
  }
}

}  // namespace

/// A loop's next value goes straight to the slot of its last, if that is finished with.
void Allocator::share_slots() {
  for (size_t v = 0; v < code_.virtuals.size(); ++v) slot_owner_.emplace_back(v);
  std::vector<bool> is_shared(code_.virtuals.size());
  for (uint32_t b = 0; b < code_.blocks.size(); ++b) {
    const uint32_t header = code_.flow.blocks[b].successors[0];
    if (header > b) continue;
    const std::vector<VReg>& params = code_.blocks[header].params;
    for (size_t i = 0; i < params.size(); ++i) {
      const VReg next = code_.blocks[b].arguments[0][i];
      if (liveness_.definition(next) <= liveness_.start_of(header) || is_shared[next.index] ||
          liveness_.definition(next) < liveness_.last_needed(params[i]) ||
          code_[next].bytes != code_[params[i]].bytes) {
        continue;
      }
      slot_owner_[next.index] = params[i];
      is_shared[next.index] = is_shared[params[i].index] = true;
    }
  }
}

void Allocator::pack_slots() {
  const size_t count = code_.virtuals.size();
  std::vector<Lifetime> lifetimes(count);
  for (uint32_t v = 0; v < count; ++v) {
    lifetimes[v] = {liveness_.definition(VReg(v)), liveness_.last_needed(VReg(v))};
  }
  for (const VReg scratch : sequencer_.scratch()) lifetimes[scratch.index] = {0, UINT32_MAX};

  std::vector<bool> is_used(count);
  const auto note = [&](const Moves& moves) {
    for (const Move& move : moves) {
      if (move.to.is_register()) result_.written[move.bank] |= bit_of(move.to.reg());
      if (move.to.kind == Place::Kind::Slot) is_used[move.to.index] = true;
    }
  };
  for (uint32_t b = 0; b < code_.blocks.size(); ++b) {
    const FlowBlock& flow = code_.flow.blocks[b];
    note(result_.blocks[b].moves);
    for (int side = 0; side < flow.successor_count(); ++side) {
      note(result_.blocks[b].edges[side]);
      // A parameter's slot is written on every edge into its block.
      for (const VReg param : code_.blocks[flow.successors[side]].params) {
        Lifetime& lifetime = lifetimes[slot_owner_[param.index].index];
        lifetime.first = std::min(lifetime.first, liveness_.end_of(b));
        lifetime.last = std::max(lifetime.last, liveness_.end_of(b));
      }
    }
  }

  // Largest first, which keeps every slot aligned.
  std::map<int, std::vector<uint32_t>, std::greater<>> by_size;
  for (uint32_t v = 0; v < count; ++v) {
    if (is_used[v]) by_size[code_.virtuals[v].bytes].push_back(v);
  }
  result_.slot_offsets.resize(count);
  for (auto& [bytes, values] : by_size) {
    std::ranges::stable_sort(values, {}, [&](uint32_t v) { return lifetimes[v].first; });
    pack(values, lifetimes, bytes, result_);
  }
  for (uint32_t v = 0; v < count; ++v) {
    result_.slot_offsets[v] = result_.slot_offsets[slot_owner_[v].index];
  }
}

}  // namespace kera::machine
