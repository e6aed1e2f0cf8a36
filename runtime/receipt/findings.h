// The wording that the checks of several links share.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/printable.h"
#include "runtime/receipt/verify.h"

namespace kera::receipt {

template <typename... Arguments>
Finding finding(State state, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {state, printable(fmt::format(format, std::forward<Arguments>(arguments)...))};
}

/// Enough to tell two apart by eye. Whole digests are compared.
inline std::string brief(std::string_view digest) {
  return std::string(digest.substr(0, 16)) + "...";
}

/// How `found` differs from what the receipt says, if it does.
inline std::optional<std::string> difference(const ValueSummary& found,
                                             const ValueSummary& recorded) {
  if (found.type != recorded.type) return fmt::format("is {}, not {}", found.type, recorded.type);
  if (found.digest == recorded.digest) return std::nullopt;
  return fmt::format("has the digest {}, not {}", brief(found.digest), brief(recorded.digest));
}

/// What `attempt` found wrong with its input, which here is a finding rather than an error.
template <typename Attempt>
std::optional<std::string> refusal_of(const Attempt& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const UserError& error) {
    if (error.status() != ExitStatus::BadInput) throw;
    return error.what();
  }
}

}  // namespace kera::receipt
