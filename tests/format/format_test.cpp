// The formatter's style by example, and its promises over scrambled copies of the project's
// sources.
#include "format/format.h"

#include <gtest/gtest.h>

#include "../support/effort.h"
#include "../support/random_edits.h"
#include "base/files.h"
#include "syntax/navigation.h"
#include "syntax/parse.h"

namespace kera {
namespace {

using syntax::Element;
using syntax::Kind;

std::string formatted(std::string_view text) { return format_source(text).value_or("(refused)"); }

/// The same tokens, with other white space. `comments` more are put between them.
std::string scrambled(const std::string& text, editing::RandomEdits& random, bool comments) {
  static constexpr auto kGaps = std::to_array<std::string_view>(
      {" /* a */ ", "/* b */\n", "\n/* c */ ", " // d\n", "\n// e\n", "\n\n/// f\n\n",
       "/* g\n h */", " /* i */ // j\n", "\n\n"});
  Diagnostics ignored;
  const syntax::Tree tree = parse_tree(text, FileId(), ignored);
  std::string result;
  for_each_token(tree.root(), [&](Element, Element token) {
    const bool ends_line = token.text().find('\n') != std::string_view::npos;
    if (token.kind() == Kind::Whitespace && !ends_line) return;
    result += token.text();
    if (is_trivia(token.kind()) || token.kind() == Kind::Hash) return;
    result += std::string(1 + random.below(2), random.below(2) == 0 ? ' ' : '\t');
    if (comments && random.below(12) == 0) result += kGaps[random.below(kGaps.size())];
  });
  return result;
}

std::vector<std::string> comments_of(const std::string& text) {
  Diagnostics ignored;
  const syntax::Tree tree = parse_tree(text, FileId(), ignored);
  std::vector<std::string> comments;
  tree.walk([&](Element element) {
    const std::string_view words = element.text();
    if (!syntax::is_comment(element.kind())) return;
    comments.emplace_back(words.substr(0, words.find_last_not_of(' ') + 1));
  });
  return comments;
}

TEST(Format, TheStyleIsThatOfItsSample) {
  const std::string sample = read_file(KERA_SOURCE_DIR "/tests/format/style.kera");
  EXPECT_EQ(formatted(sample), sample);
  editing::RandomEdits random(1);
  EXPECT_EQ(formatted(scrambled(sample, random, false)), sample);
}

TEST(Format, SmallCases) {
  for (const auto& [before, after] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", ""},
           {"\n\n \n", ""},
           {"\n\n// a  \n\n\n\n// b", "// a\n\n// b\n"},
           {"const A=[1,2,];const B=(1,);", "const A = [1, 2];\nconst B = (1,);\n"},
           {"fn f(){;;g();;}fn g()uses a,b,{}", "fn f() {\n    g();\n}\n\nfn g() uses a, b {}\n"},
           {"const A=x[1. ..2]+1 .y- -z;", "const A = x[1. ..2] + 1 .y - -z;\n"},
           {"\uFEFF// a\r\n/* b\nc */fn f(){1}",
            "\uFEFF// a\r\n/* b\r\nc */ fn f() {\r\n    1\r\n}\r\n"},
           {"const A = \"a \n  b\";", "const A = \"a \n  b\";\n"},
           {"const A=f(|a,b|// c\na-b);", "const A = f(\n    |a, b| // c\n        a - b,\n);\n"},
           {"const A=x[i]// c\n.y;", "const A = x[i] // c\n.y;\n"},
           {"fn f( {", "(refused)"},
           {"// \xFF\n", "(refused)"},
       }) {
    EXPECT_EQ(formatted(before), after);
  }
}

TEST(Format, AZeroByteInTheFirstCommentIsNoSignOfUtf16) {
  using namespace std::string_literals;
  EXPECT_EQ(formatted("\n\n//a\0"s), "//a\0\n"s);
}

TEST(Format, WrapsAfterOneHundredCharacters) {
  const auto line = [](size_t length) {
    std::string name;
    while (length-- > 0) name += "é";
    return "const A = " + name + " + 1;\n";
  };
  EXPECT_EQ(formatted(line(85)), line(85));
  EXPECT_EQ(formatted(line(86)), "const A =\n    " + line(86).substr(10));
}

TEST(Format, LongChainsNeedNoStack) {
  for (const char* link : {" + a", ".a", "[a]", " + if a { 1 } else { 2 }"}) {
    std::string text = "const A = a";
    for (int i = 0; i < 10'000; ++i) text += link;
    EXPECT_TRUE(format_source(text + ";")) << link;
  }
}

TEST(Format, KeepsCommentsAndIsIdempotentWhereverTheyAre) {
  editing::RandomEdits random(2);
  for (const char* folder :
       {"examples", "tests/syntax", "tests/format", "tests/check", "tests/execution/language"}) {
    for (const std::string& path : editing::sources_in(folder)) {
      const std::string source = read_file(path);
      if (!format_source(source)) continue;
      ASSERT_EQ(formatted(scrambled(source, random, false)), formatted(source)) << path;
      for (int round = 0; round < with_effort(6); ++round) {
        const std::string text = scrambled(source, random, true);
        const std::optional<std::string> once = format_source(text);
        ASSERT_TRUE(once) << text;
        ASSERT_EQ(comments_of(*once), comments_of(text)) << path;
        ASSERT_EQ(formatted(*once), *once) << path;
      }
    }
  }
}

}  // namespace
}  // namespace kera
