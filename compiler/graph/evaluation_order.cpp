// Chooses the order in which a region's nodes run.
//
// The order is depth first from each effect in turn and then from the results, so a value is made
// just before it is wanted. Two kinds of edge join the inputs. A node that can fail *must* follow
// the effect before it. A node that could take over some memory *should* follow the other readers
// of that memory, and does unless the reader itself needs something still waiting on the stack.
#include <unordered_map>
#include <utility>

#include "graph/graph.h"

namespace kera {
namespace {

/// A node's place among those of one region, in order of discovery.
using Local = uint32_t;

enum class State : uint8_t { Unvisited, Waiting, Placed };

struct Entry {
  NodeId id;
  /// Its operands first, in order.
  std::vector<Local> needs;
  std::vector<Local> readers;
  State state = State::Unvisited;
  uint32_t last_search = 0;
};

class Scheduler {
 public:
  Scheduler(const Graph& graph, const Region& region) : graph_(graph) {
    add_roots(region);
    for (Local next = 0; next < entries_.size(); ++next) link_inputs(next);
    for (const auto& [check, effect] : fences_) entries_[check].needs.push_back(effect);
  }

  std::vector<NodeId> run() {
    order_.reserve(entries_.size());
    for (const Local root : roots_) place(root);
    return std::move(order_);
  }

 private:
  /// The search for readers is the only step that is not linear, so it has an allowance, which
  /// only contrived graphs use up. They are still ordered correctly, and may copy more.
  static constexpr int64_t kBaseAllowance = 1 << 20;
  static constexpr int64_t kAllowancePerEdge = 64;

  const Node& node(Local local) const { return graph_[entries_[local].id]; }

  Local local_of(NodeId id) {
    const auto [found, is_new] = locals_.try_emplace(id, static_cast<Local>(entries_.size()));
    if (is_new) entries_.push_back({.id = id});
    return found->second;
  }

  /// Asserts go first between two effects: they tend to say best why another check would fail.
  void add_roots(const Region& region) {
    std::vector<NodeId> orders{region.exit};
    while (const NodeId effect = previous_effect(graph_, orders.back())) {
      orders.push_back(graph_[effect].order);
    }
    for (auto order = orders.rbegin(); order != orders.rend(); ++order) {
      const NodeId effect = previous_effect(graph_, *order);
      if (effect) roots_.push_back(local_of(effect));
      for (const NodeId check : graph_[*order].operands) {
        if (check == effect) continue;
        if (graph_[check].op == Op::Assert) roots_.push_back(local_of(check));
        if (effect) fences_.emplace_back(local_of(check), locals_.at(effect));
      }
    }
    for (const NodeId result : region.results) roots_.push_back(local_of(result));
    roots_.push_back(local_of(region.exit));
  }

  void link_inputs(Local user) {
    const bool reads = node(user).op != Op::Order;
    for_each_input(node(user), [&](NodeId id) {
      const Local input = local_of(id);
      entries_[user].needs.push_back(input);
      if (reads && holds_memory(input)) entries_[input].readers.push_back(user);
      allowance_ += kAllowancePerEdge;
    });
  }

  bool holds_memory(Local local) const {
    const TypeId type = node(local).type;
    return graph_.types.contains(type, TypeKind::Tensor) ||
           graph_.types.contains(type, TypeKind::Parameter);
  }

  /// Whether the value of `user` may lie in the memory of its input `source`.
  bool shares_memory(Local user, Local source) const {
    const Op op = node(user).op;
    if (op == Op::Tuple || op == Op::Variant || op == Op::Closure) return true;
    return is_view(op) && entries_[user].needs[0] == source && holds_memory(user);
  }

  /// Marks `local` as seen by the current search; false if it was already.
  bool discover(Local local) {
    --allowance_;
    return std::exchange(entries_[local].last_search, search_) != search_;
  }

  /// The readers of what `taker` could take, and of all that shares memory with it.
  std::vector<Local> rivals_of(Local taker) {
    std::vector<Local> rivals;
    if (allowance_ <= 0) return rivals;
    ++search_;
    discover(taker);
    struct Lead {
      Local value;
      /// Whether what it is a view of matters too, and not only its own views.
      bool goes_up;
      /// The search came up from one member, which shares nothing with the others.
      bool is_from_member = false;
    };
    std::vector<Lead> leads;
    for (const NodeId input : graph_.taken_inputs(node(taker))) {
      if (discover(locals_.at(input))) leads.push_back({locals_.at(input), true});
    }
    while (!leads.empty() && allowance_ > 0) {
      const Lead lead = leads.back();
      leads.pop_back();
      for (const Local reader : entries_[lead.value].readers) {
        --allowance_;
        if ((lead.is_from_member && node(reader).op == Op::Get) || !discover(reader)) continue;
        rivals.push_back(reader);
        if (shares_memory(reader, lead.value)) leads.push_back({reader, false});
      }
      if (!lead.goes_up) continue;
      for (const Local source : entries_[lead.value].needs) {
        if (shares_memory(lead.value, source) && discover(source)) {
          leads.push_back({source, true, node(lead.value).op == Op::Get});
        }
      }
    }
    return rivals;
  }

  /// Whether `start` needs nothing that is waiting, however indirectly.
  bool can_run_now(Local start) {
    ++search_;
    std::vector<Local> pending{start};
    while (!pending.empty()) {
      const Local next = pending.back();
      pending.pop_back();
      if (entries_[next].state == State::Waiting || allowance_ <= 0) return false;
      if (entries_[next].state == State::Placed || !discover(next)) continue;
      pending.insert(pending.end(), entries_[next].needs.begin(), entries_[next].needs.end());
      allowance_ -= std::ssize(entries_[next].needs);
    }
    return true;
  }

  void place(Local root) {
    struct Frame {
      Local local;
      size_t next = 0;
      std::vector<Local> rivals;
    };
    std::vector<Frame> stack;
    const auto enter = [&](Local local) {
      if (entries_[local].state != State::Unvisited) return;
      entries_[local].state = State::Waiting;
      stack.push_back({local});
    };
    enter(root);
    while (!stack.empty()) {
      Frame& frame = stack.back();
      Entry& entry = entries_[frame.local];
      const size_t step = frame.next++;
      if (step < entry.needs.size()) {
        enter(entry.needs[step]);
      } else if (step == entry.needs.size()) {
        frame.rivals = rivals_of(frame.local);
      } else if (const size_t i = step - entry.needs.size() - 1; i < frame.rivals.size()) {
        if (can_run_now(frame.rivals[i])) enter(frame.rivals[i]);
      } else {
        entry.state = State::Placed;
        order_.push_back(entry.id);
        stack.pop_back();
      }
    }
  }

  const Graph& graph_;
  std::unordered_map<NodeId, Local> locals_;
  std::vector<Entry> entries_;
  std::vector<Local> roots_;
  /// A node that can fail, and the effect that it follows.
  std::vector<std::pair<Local, Local>> fences_;
  std::vector<NodeId> order_;
  uint32_t search_ = 0;
  int64_t allowance_ = kBaseAllowance;
};

}  // namespace

std::vector<NodeId> evaluation_order(const Graph& graph, RegionId region) {
  return Scheduler(graph, graph[region]).run();
}

}  // namespace kera
