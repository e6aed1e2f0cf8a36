#include "cases.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace kera::testing {
namespace {

/// Splits at spaces outside brackets and quotes. As in a shell, quotes around a word are dropped.
std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  size_t at = 0;
  while ((at = line.find_first_not_of(' ', at)) != std::string_view::npos) {
    std::string word;
    int depth = 0;
    char quote = '\0';
    for (; at < line.size() && (line[at] != ' ' || depth > 0 || quote != '\0'); ++at) {
      const char c = line[at];
      if (quote == '\0' ? c == '"' || c == '\'' : c == quote) {
        quote = quote == '\0' ? c : '\0';
        if (depth == 0) continue;
      } else if (quote == '\0') {
        if (c == '[' || c == '{') ++depth;
        if (c == ']' || c == '}') --depth;
      }
      word += c;
    }
    words.push_back(std::move(word));
  }
  return words;
}

Case start_case(int line, std::string_view command) {
  const std::vector<std::string> words = split_words(command);
  Case result{.line = line, .entry = words.empty() ? "main" : words.front()};
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "--size") {
      result.words.sizes.push_back(words.at(++i));
    } else if (words[i] == "--type") {
      result.words.types.push_back(words.at(++i));
    } else {
      result.words.arguments.push_back(words[i]);
    }
  }
  return result;
}

void add_line(std::optional<std::string>& lines, std::string_view line) {
  lines = lines.value_or("").append(line).append("\n");
}

void read_directive(std::vector<Case>& cases, int line, std::string_view key,
                    std::string_view value) {
  constexpr std::array kExpectations{"prints", "result", "trap", "digest"};
  constexpr std::array kCounts{"kernels", "copies", "checks"};
  constexpr std::array kMisspellings{"print",  "results", "traps", "runs", "expect",
                                     "output", "kernel",  "copy",  "check"};
  const auto fail = [&](const char* why) {
    throw std::invalid_argument("line " + std::to_string(line) + ": `" + std::string(key) + ":` " +
                                why);
  };
  if (key == "run" || key == "explain") {
    cases.push_back(start_case(line, value));
    cases.back().runs = key == "run";
  }
  if (std::ranges::count(kMisspellings, key) > 0) fail("is not a directive");
  const bool is_count = std::ranges::count(kCounts, key) > 0;
  if (!is_count && std::ranges::count(kExpectations, key) == 0) return;
  if (cases.empty()) fail("comes before any `run:`");
  if (is_count) {
    if (value.empty() || value.find_first_not_of("0123456789") != std::string_view::npos)
      fail("takes a number");
    cases.back().counts[std::string(key)] = std::stoul(std::string(value));
    return;
  }
  if (!cases.back().runs) fail("follows an `explain:`, which does not run");
  if (key == "prints") add_line(cases.back().printed, value);
  if (key == "result") add_line(cases.back().results, value);
  if (key == "trap") cases.back().trap = value;
  if (key == "digest") cases.back().digest = value;
}

}  // namespace

std::vector<Case> read_cases(std::string_view text) {
  std::vector<Case> cases;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const size_t colon = line.find(':');
    if (!line.starts_with("// ") || colon == std::string_view::npos) continue;
    read_directive(cases, number, line.substr(3, colon - 3),
                   line.substr(std::min(colon + 2, line.size())));
  }
  return cases;
}

}  // namespace kera::testing
