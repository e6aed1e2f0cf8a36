// The two ways an operation fails: the user's input is at fault, or Kera is.
#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kera {

enum class ExitStatus : uint8_t {
  Success = 0,
  Rejected = 1,
  BadInput = 2,
  Trapped = 3,
  TargetUnavailable = 4,
  Denied = 5,
  MachineFailure = 6,
  Bug = 70,
};

/// A failure that the user can act on. The message names the cause.
class UserError : public std::runtime_error {
 public:
  UserError(ExitStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

/// A broken invariant: always a bug in Kera.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

}  // namespace kera

/// Checked in every build. `what` is evaluated only on failure.
#define KERA_CHECK(condition, what) ((condition) ? void() : ::kera::internal_error(what))
