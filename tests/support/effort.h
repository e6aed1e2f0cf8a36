// How many random inputs a test tries.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

namespace kera {

/// `usual`, times KERA_EFFORT for a longer search than CI's.
inline int with_effort(int usual) {
  const char* effort = std::getenv("KERA_EFFORT");  // NOLINT(concurrency-mt-unsafe)
  return effort == nullptr ? usual : usual * std::max(1, std::stoi(effort));
}

}  // namespace kera
