#include "base/memory_size.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace kera {
namespace {

constexpr std::string_view kPrefixes = "KMGTPE";

std::optional<double> unit_bytes(std::string unit) {
  for (char& letter : unit) letter = static_cast<char>(std::toupper(uint8_t(letter)));
  if (unit.empty() || unit == "B") return 1;
  const size_t power = kPrefixes.find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || (!rest.empty() && rest != "B" && rest != "IB")) return {};
  return std::pow(rest == "B" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
}

}  // namespace

std::optional<int64_t> parse_memory_size(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const std::optional<double> unit = unit_bytes({rest, end});
  if (error != std::errc() || !unit) return std::nullopt;
  const double bytes = number * *unit;
  if (bytes >= 1 && bytes < 0x1p62) return std::llround(bytes);
  return std::nullopt;
}

std::string memory_size_text(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; amount >= 1024; ++prefix) amount /= 1024;
  return fmt::format("{:.4g} {}iB", amount, kPrefixes[prefix]);
}

void require_room(int64_t wanted, int64_t in_use, int64_t limit) {
  if (limit == kNoMemoryLimit || wanted <= limit - in_use) return;
  throw UserError(
      ExitStatus::MachineFailure,
      fmt::format("out of memory: {} more is needed with {} in use, and --memory-limit is {}",
                  memory_size_text(wanted), memory_size_text(in_use), memory_size_text(limit)));
}

}  // namespace kera
