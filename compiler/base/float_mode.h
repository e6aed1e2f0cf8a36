// The floating-point mode belongs to the thread, and any library may have changed it: loading one
// built with -ffast-math turns on flush-to-zero. Kera's results need the default mode.
#pragma once

#include <cfenv>

namespace kera {

/// For its lifetime: round to nearest even, subnormals kept, no exception trapped. The mode and
/// the exception flags that it found are then restored.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  DefaultFloatMode(DefaultFloatMode&&) = delete;
  DefaultFloatMode& operator=(DefaultFloatMode&&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace kera
