// What all parts of the validator share: how a rule fails, and a bound on the work.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "graph/limits.h"

namespace kera::validation {

/// A broken rule. The innermost node being checked adds itself as the exception passes.
class Invalid : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  RegionId region;
  NodeId node;

  void blame(RegionId in, NodeId culprit) {
    if (region) return;
    region = in;
    node = culprit;
  }
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Invalid(otherwise);
}

/// A region is checked in each context that it appears in, and sharing lets a small graph hold
/// exponentially many. Source text cannot: it pays for each with its length.
class Budget {
 public:
  explicit Budget(const Graph& graph) : left_(kBase + kPerNode * graph.node_count()) {}

  void spend(uint64_t steps) {
    if (steps > left_) throw LimitExceeded("its graph takes too many steps to validate");
    left_ -= steps;
  }

 private:
  static constexpr uint64_t kBase = uint64_t{1} << 24;
  static constexpr uint64_t kPerNode = 1024;
  uint64_t left_;
};

bool is_utf8(std::string_view text);
/// Not empty, in UTF-8 and without control characters, so safe to show.
bool is_name(std::string_view text);

}  // namespace kera::validation
