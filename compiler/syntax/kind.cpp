#include "syntax/kind.h"

#include <array>

namespace kera::syntax {
namespace {

enum class Group : uint8_t { Other, Punctuation, Keyword };

struct KindInfo {
  std::string_view name;
  std::string_view spelling;
  std::string_view description;
  Group group = Group::Other;
};

constexpr auto kKinds = std::to_array<KindInfo>({
#define KERA_TOKEN(name, description) {#name, "", description},
#define KERA_PUNCTUATION(name, spelling) {#name, spelling, "", Group::Punctuation},
#define KERA_KEYWORD(name, spelling) {#name, spelling, "", Group::Keyword},
#define KERA_CONTEXTUAL(name, spelling) {#name, spelling},
#define KERA_NODE(name) {#name},
#include "syntax/kinds.def"
});

const KindInfo& info(Kind kind) { return kKinds[static_cast<size_t>(kind)]; }

/// The kinds that the lexer knows by their spelling and that share a first byte.
struct Candidates {
  std::array<Kind, 4> kinds{};
  uint8_t count = 0;
};

constexpr auto kByFirstByte = [] {
  std::array<Candidates, 256> table{};
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (kKinds[i].group == Group::Other) continue;
    Candidates& candidates = table[static_cast<uint8_t>(kKinds[i].spelling[0])];
    candidates.kinds[candidates.count++] = static_cast<Kind>(i);
  }
  return table;
}();

std::optional<Kind> longest_prefix(std::string_view text, Group group) {
  const Candidates& candidates = kByFirstByte[static_cast<uint8_t>(text[0])];
  std::optional<Kind> best;
  for (size_t i = 0; i < candidates.count; ++i) {
    const KindInfo& candidate = info(candidates.kinds[i]);
    if (candidate.group != group || !text.starts_with(candidate.spelling)) continue;
    if (!best || candidate.spelling.size() > info(*best).spelling.size()) {
      best = candidates.kinds[i];
    }
  }
  return best;
}

}  // namespace

std::string_view name_of(Kind kind) { return info(kind).name; }
std::string_view spelling_of(Kind kind) { return info(kind).spelling; }

std::string describe(Kind kind) {
  if (info(kind).spelling.empty()) return std::string(info(kind).description);
  return "`" + std::string(info(kind).spelling) + "`";
}

std::optional<Kind> keyword_named(std::string_view word) {
  const std::optional<Kind> kind = longest_prefix(word, Group::Keyword);
  return kind && spelling_of(*kind).size() == word.size() ? kind : std::nullopt;
}

std::optional<Kind> leading_punctuation(std::string_view text) {
  return longest_prefix(text, Group::Punctuation);
}

}  // namespace kera::syntax
