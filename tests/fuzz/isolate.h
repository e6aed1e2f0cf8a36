// Runs code that may crash or hang in a process of its own.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kera::fuzz {

/// The child's end of the line to its parent.
class Messenger {
 public:
  explicit Messenger(int descriptor) : descriptor_(descriptor) {}
  /// Also restarts the time limit.
  void send(std::string_view message) const;

 private:
  int descriptor_;
};

struct Isolated {
  std::vector<std::string> messages;
  /// How the child died, if it did not finish.
  std::optional<std::string> death;
};

/// A child that computes for `patience` seconds without a message is taken to hang.
Isolated run_isolated(int patience, const std::function<void(const Messenger&)>& work);

}  // namespace kera::fuzz
