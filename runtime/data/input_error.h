// Bad arguments and data files. Each layer that knows where the fault lies adds that to the
// message.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace kera::data {

template <typename... Arguments>
[[noreturn]] void bad_input(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw UserError(ExitStatus::BadInput, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Runs `action`, and puts "`context`: " before the message of any UserError.
template <typename Action>
auto in_context(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const UserError& error) {
    throw UserError(error.status(), fmt::format("{}: {}", context, error.what()));
  }
}

}  // namespace kera::data
