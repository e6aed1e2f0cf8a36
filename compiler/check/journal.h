// Per-variable state that follows control flow, at a cost in proportion to what a branch changes.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace kera::check {

template <typename State>
class Journal {
 public:
  /// By slot, which is the order of declaration.
  using Changes = std::map<uint32_t, State>;

  explicit Journal(size_t slots) : states_(slots) {}

  const State& operator[](uint32_t slot) const { return states_[slot]; }
  void set(uint32_t slot, State state) {
    if (!earlier_.empty()) earlier_.back().try_emplace(slot, states_[slot]);
    states_[slot] = std::move(state);
  }

  size_t depth() const { return earlier_.size(); }
  void begin() { earlier_.emplace_back(); }
  /// Undoes what was set since the matching `begin`, and returns it.
  Changes end() {
    Changes changes = std::move(earlier_.back());
    earlier_.pop_back();
    for (auto& [slot, state] : changes) std::swap(state, states_[slot]);
    return changes;
  }
  /// What has been set since the journal had that depth.
  Changes since(size_t depth) const {
    Changes changes;
    for (; depth < earlier_.size(); ++depth) {
      for (const auto& entry : earlier_[depth]) changes[entry.first] = states_[entry.first];
    }
    return changes;
  }
  /// A slot's state after `changes`.
  const State& after(const Changes& changes, uint32_t slot) const {
    const auto found = changes.find(slot);
    return found == changes.end() ? states_[slot] : found->second;
  }

 private:
  std::vector<State> states_;
  std::vector<Changes> earlier_;
};

}  // namespace kera::check
