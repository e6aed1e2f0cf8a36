// Seeded edits of the kinds that typing makes, and the sources to make them in.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace kera::editing {

/// The .kera files below a folder of the project, sorted.
inline std::vector<std::string> sources_in(const char* folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           std::filesystem::path(KERA_SOURCE_DIR) / folder)) {
    if (entry.path().extension() == ".kera") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

struct RandomEdit {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::string text;
};

class RandomEdits {
 public:
  explicit RandomEdits(uint32_t seed) : random_(seed) {}

  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }

  /// Anywhere, or near the start of a line, where pieces meet.
  RandomEdit next(std::string_view text) {
    static constexpr auto kFragments = std::to_array<std::string_view>(
        {"{",      "}",      "(",     ")",       "[",     "]",         "\"",     "/*",
         "*/",     "//",     "///",   "\n",      "\r\n",  "\r",        ";",      ",",
         ".",      "..",     " ",     "\\",      "fn ",   "\nfn g",    "pub\n",  "\ntest \"",
         "#[a]\n", "let ",   " for ", " in ",    "if ",   " else ",    "match ", "=>",
         "|",      "<",      "::",    ":",       "=",     "-",         "&mut ",  "é",
         "\xFF",   "\uFEFF", "\n}\n", "return ", "while", "\nconst A", "0",      {"\0", 1}});
    uint32_t begin = below(text.size() + 1);
    if (below(3) == 0) begin = static_cast<uint32_t>(text.rfind('\n', begin) + 1) + below(2);
    const auto within = [&](uint32_t at) { return std::min<uint32_t>(at, text.size()); };
    begin = within(begin);
    switch (below(6)) {
      case 0: return {begin, within(begin + 1 + below(4)), ""};
      case 1: return {begin, within(begin + below(60)), ""};
      case 2: return {begin, begin, std::string(text.substr(below(text.size() + 1), below(120)))};
      default: return {begin, begin, std::string(kFragments[below(kFragments.size())])};
    }
  }

 private:
  std::mt19937 random_;
};

/// What takes `edit` back, once it has been made in `text`.
inline RandomEdit undoing(const RandomEdit& edit, std::string_view text) {
  return {edit.begin, edit.begin + static_cast<uint32_t>(edit.text.size()),
          std::string(text.substr(edit.begin, edit.end - edit.begin))};
}

}  // namespace kera::editing
