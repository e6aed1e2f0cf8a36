#include "runtime/security/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "graph/effects.h"
#include "runtime/data/input_error.h"

namespace kera::security {
namespace {

using data::bad_input;

bool takes_folder(Effect effect) { return effect == Effect::FsRead || effect == Effect::FsWrite; }

Effect effect_named(std::string_view name) {
  const std::span<const std::string_view> names = kEffectNames;
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Effect>(found - names.begin());
  bad_input(
      "there is no capability '{}'; there are console, fs_read=DIR, fs_write=DIR, clock, entropy, "
      "ffi and ffi=LIBRARY",
      name);
}

}  // namespace

std::string_view name_of(Effect effect) { return kEffectNames[static_cast<size_t>(effect)]; }

std::string Capability::text() const {
  return fmt::format("{}{}{}", name_of(effect), scope.empty() ? "" : "=", scope);
}

SandboxMode sandbox_mode_named(std::string_view name) {
  if (name == "off") return SandboxMode::Off;
  if (name == "on") return SandboxMode::On;
  if (name == "require") return SandboxMode::Require;
  bad_input("the sandbox is `on`, `off` or `require`, not '{}'", name);
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>(
      {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}});
  constexpr double kLongest = 1e12;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  for (const auto& [unit, milliseconds] : kUnits) {
    const double total = std::round(number * milliseconds);
    if (error == std::errc() && text.substr(end - text.data()) == unit && total >= 1 &&
        total <= kLongest) {
      return std::chrono::milliseconds(static_cast<int64_t>(total));
    }
  }
  bad_input("a time limit is such as 500ms, 10s, 5m or 1.5h, not '{}'", text);
}

PolicyBuilder& PolicyBuilder::allow(Effect effect, std::string scope) {
  if (takes_folder(effect) && scope.empty())
    bad_input("{0} is granted for a folder, as in {0}=data", name_of(effect));
  if (!takes_folder(effect) && effect != Effect::Ffi && !scope.empty())
    bad_input("{} is granted as a whole, without `=`", name_of(effect));
  if (scope.find('\0') != std::string::npos) bad_input("a path cannot hold a zero byte");
  Capability capability{effect, std::move(scope)};
  if (std::ranges::count(policy_.capabilities, capability) == 0)
    policy_.capabilities.push_back(std::move(capability));
  return *this;
}

PolicyBuilder& PolicyBuilder::allow(std::string_view text, const std::string& base) {
  const size_t equals = text.find('=');
  const Effect effect = effect_named(text.substr(0, equals));
  if (equals == std::string_view::npos) return allow(effect);
  const std::string_view scope = text.substr(equals + 1);
  // An unset variable of the shell's must not turn into a wider grant.
  if (scope.empty()) bad_input("nothing follows the `=` of '{}'", text);
  const bool is_path = takes_folder(effect) || scope.find('/') != std::string_view::npos;
  return allow(effect,
               is_path ? (std::filesystem::path(base) / scope).string() : std::string(scope));
}

PolicyBuilder& PolicyBuilder::limit_time(std::chrono::milliseconds limit) {
  if (limit.count() <= 0) bad_input("a time limit must be above zero");
  policy_.time_limit = std::min(policy_.time_limit.value_or(limit), limit);
  return *this;
}

PolicyBuilder& PolicyBuilder::limit_memory(int64_t bytes) {
  if (bytes <= 0) bad_input("a memory limit must be above zero");
  policy_.memory_limit = std::min(policy_.memory_limit, bytes);
  return *this;
}

PolicyBuilder& PolicyBuilder::sandbox(SandboxMode mode) {
  sandbox_ = std::max(sandbox_.value_or(mode), mode);
  return *this;
}

Policy PolicyBuilder::build() const {
  Policy policy = policy_;
  policy.sandbox = sandbox_.value_or(SandboxMode::On);
  return policy;
}

}  // namespace kera::security
