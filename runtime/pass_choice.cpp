#include "runtime/pass_choice.h"

#include <fmt/core.h>

#include "base/error.h"

namespace kera {
namespace {

Pass known_pass(std::string_view word) {
  if (const std::optional<Pass> pass = pass_named(word)) return *pass;
  std::string known;
  for (const PassInfo& info : all_passes()) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", info.word);
  }
  throw UserError(ExitStatus::BadInput,
                  fmt::format("there is no pass '{}'; the passes are {}", word, known));
}

}  // namespace

PassSet chosen_passes(const CompileOptions& options) {
  const PassSet of_level = PassSet::of_level(options.level);
  PassSet passes = of_level;
  for (const std::string_view choice : options.passes) {
    const size_t equals = choice.find('=');
    const Pass pass = known_pass(choice.substr(0, equals));
    const std::string_view mode = equals == std::string_view::npos ? "" : choice.substr(equals + 1);
    if (mode != "default" && mode != "on" && mode != "off" && mode != "explicit") {
      throw UserError(
          ExitStatus::BadInput,
          fmt::format("--pass takes NAME=default, on, off or explicit, not '{}'", choice));
    }
    passes.set(pass, mode == "default" ? of_level[pass] : mode == "on");
    if (mode == "explicit") passes.set_explicit(pass);
  }
  return passes;
}

}  // namespace kera
