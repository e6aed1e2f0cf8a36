// A session that has seen any edits says what the compiler says of the final text, and does little
// to get there.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>

#include "../support/effort.h"
#include "../support/random_edits.h"
#include "analysis/builtin_help.h"
#include "analysis/features.h"
#include "base/files.h"
#include "format/format.h"
#include "graph/effects.h"
#include "graph/fingerprint.h"
#include "runtime/driver/program.h"
#include "syntax/lexer.h"

namespace kera::analysis {
namespace {

using editing::RandomEdit;
using editing::RandomEdits;

class Edited {
 public:
  Edited(std::string file, const std::string& text) : path(std::move(file)) {
    workspace.files().open(path, text);
    session();
  }

  Session& session() { return workspace.session(path); }
  Document& document() { return *workspace.files().edited(path); }
  void apply(const RandomEdit& edit) { document().apply({edit.begin, edit.end}, edit.text); }
  /// How many items the replacement had checked.
  size_t replace(std::string_view old, const std::string& text) {
    const size_t before = session().checker().checks();
    const auto at = static_cast<uint32_t>(document().text().find(old));
    apply({at, at + static_cast<uint32_t>(old.size()), text});
    return session().checker().checks() - before;
  }
  bool has_syntax_errors() {
    return std::ranges::any_of(document().parsed().pieces(), [](const syntax::PlacedPiece& placed) {
      return placed.piece->diagnostics.has_errors();
    });
  }

  void expect_as_the_compiler(bool with_fingerprints = true) {
    Program program(path, document().text());
    std::multiset<std::string> wanted;
    for (const Diagnostic& each : program.diagnostics().all()) {
      wanted.insert(fmt::format("{}:{}-{} {}", program.sources()[each.span.file].path,
                                each.span.begin, each.span.end, each.message));
    }
    std::multiset<std::string> found;
    for (const Problem& each : session().problems()) {
      const auto& [file, range] = each.location;
      found.insert(fmt::format("{}:{}-{} {}", file, range.begin, range.end,
                               each.message.substr(0, each.message.find('\n'))));
    }
    ASSERT_EQ(found, wanted) << document().text();
    // With two items of one name, an export may be of either.
    if (!with_fingerprints || !session().file().duplicates.empty()) return;
    for (const Export& function : program.module().exports) {
      ASSERT_EQ(session().fingerprint_of(*session().file().source->scope.at(function.name)),
                fingerprint(program.module().graph, function.function).hex())
          << function.name << " of\n"
          << document().text();
    }
  }

  std::string path;
  Workspace workspace{Files("/nonexistent")};
};

/// Keeps the syntax, mostly: one name or number for another of the text, or a line dropped.
RandomEdit meaningful_edit(const std::string& text, RandomEdits& random) {
  Diagnostics ignored;
  std::map<syntax::Kind, std::vector<Range>> words;
  uint32_t at = 0;
  for (const syntax::Token& token : syntax::lex(text, FileId(), ignored)) {
    words[token.kind].push_back({at, at + token.length});
    at += token.length;
  }
  const auto& all = words[random.below(4) == 0 ? syntax::Kind::Integer : syntax::Kind::Identifier];
  if (all.empty()) return {};
  const Range target = all[random.below(all.size())];
  if (random.below(6) == 0) {
    return {static_cast<uint32_t>(text.rfind('\n', target.begin) + 1),
            static_cast<uint32_t>(std::min(text.find('\n', target.begin), text.size())), ""};
  }
  const Range other = all[random.below(all.size())];
  return {target.begin, target.end, text.substr(other.begin, other.end - other.begin)};
}

/// Makes edits and takes them back, with a few at most in force.
void wander(Edited& edited, RandomEdits& random, int rounds,
            const std::function<RandomEdit()>& next, const std::function<void(uint32_t)>& after) {
  std::vector<RandomEdit> history;
  for (int round = 0; round < rounds && !::testing::Test::HasFatalFailure(); ++round) {
    RandomEdit edit = next();
    if (random.below(4) < history.size()) {
      edit = history.back();
      history.pop_back();
    } else {
      history.push_back(undoing(edit, edited.document().text()));
    }
    edited.apply(edit);
    after(edit.begin + static_cast<uint32_t>(edit.text.size()));
  }
}

std::vector<std::string> samples() {
  std::vector<std::string> paths = editing::sources_in("tests/check");
  std::ranges::copy(editing::sources_in("tests/analysis"), std::back_inserter(paths));
  std::ranges::copy(editing::sources_in("tests/lsp"), std::back_inserter(paths));
  return paths;
}

TEST(Incremental, RandomEditsGiveTheCompilersDiagnosticsAndFingerprints) {
  RandomEdits random(1);
  for (const std::string& path : samples()) {
    Edited edited(path, read_file(path));
    const bool is_tangled = path.ends_with("tangle.kera");
    wander(
        edited, random, with_effort(is_tangled ? 600 : 30),
        [&] { return meaningful_edit(edited.document().text(), random); },
        [&](uint32_t) {
          edited.session();
          // Asking for fingerprints brings graphs up to date, so it must not always happen.
          if (!edited.has_syntax_errors()) edited.expect_as_the_compiler(random.below(4) == 0);
        });
  }
}

TEST(Incremental, EveryQuestionHasAnAnswerInBrokenText) {
  RandomEdits random(2);
  for (const std::string& path : samples()) {
    Edited edited(path, read_file(path));
    const auto ask = [&](uint32_t offset) {
      Session& session = edited.session();
      const Document& document = session.document();
      hover(session, offset);
      definition(session, offset);
      highlights(session, offset);
      completions(session, offset);
      call_help(session, offset);
      type_hints(session, document.whole());
      outline(document);
      folds(document);
      for (const Problem& problem : session.problems()) {
        if (problem.location.path == path) fixes(session, problem);
      }
      uint32_t end = 0;
      for (const Token& token : tokens(session, document.whole())) {
        ASSERT_GE(token.range.begin, std::exchange(end, token.range.end));
      }
      Document copy = document;
      copy.apply(format_edits(copy));
      ASSERT_EQ(copy.text(), format_source(document.text()).value_or(document.text()));
    };
    wander(
        edited, random, with_effort(60), [&] { return random.next(edited.document().text()); },
        [&](uint32_t offset) { ASSERT_NO_THROW(ask(offset)) << edited.document().text(); });
  }
}

TEST(Incremental, OnlyWhatAnEditCanAffectIsChecked) {
  Edited edited("/none/main.kera",
                "fn leaf(x: i64) -> i64 { x + 1 }\n"
                "fn other() {}\n"
                "fn middle(x: f32) -> f32 { x + f32(leaf(2)) }\n"
                "pub fn top() -> f32 { abs(middle(1.0)) }\n");
  EXPECT_EQ(edited.replace("x + 1", "x + 2"), 1U);
  EXPECT_EQ(edited.replace("x + 2", "x + true"), 1U);
  EXPECT_EQ(edited.replace("x + true", "x + 3"), 1U);
  edited.expect_as_the_compiler();
  EXPECT_EQ(edited.replace("-> i64 { x + 3 }", "-> i32 { 3 }"), 2U);
  EXPECT_EQ(edited.replace("other", "another"), 1U);
  // Now the builtin is hidden.
  EXPECT_EQ(edited.replace("another", "abs"), 2U);
  EXPECT_EQ(edited.session().problems().size(), 1U);
  edited.expect_as_the_compiler();
}

TEST(Incremental, AConstantsUsersAreCheckedOnlyIfItsValueChanges) {
  Edited edited("/none/main.kera", "// One.\nconst A = 0.0;\npub fn f() -> f64 { A }\n");
  EXPECT_EQ(edited.replace("One", "Two"), 1U);
  EXPECT_EQ(edited.replace("0.0", "1.0 - 1.0"), 1U);
  EXPECT_EQ(edited.replace("1.0 - 1.0", "-0.0"), 2U);
  edited.expect_as_the_compiler();
}

TEST(Incremental, ABodyReachesTheConstantsAndSizesComputedFromIt) {
  Edited edited("/none/main.kera",
                "fn two() -> i64 { 2 }\n"
                "fn same() -> i64 { two() }\n"
                "fn pair() -> i64 { 2 }\n"
                "const N = same();\n"
                "pub fn f() -> i64[N] { [1, 2] }\n"
                "pub fn g() { let a = two(); let b = pair(); full([a], 1) + full([b], 1); }\n");
  EXPECT_EQ(edited.session().problems().size(), 0U);
  edited.replace("{ 2 }", "{ 3 }");
  EXPECT_EQ(edited.session().problems().size(), 2U);
  edited.expect_as_the_compiler();
}

TEST(Incremental, ASessionIsRenewedBeforeEarlierTextsPileUp) {
  Edited edited("/none/main.kera", "fn f() -> i64 { 0 }\n");
  size_t heaviest = 0;
  for (int i = 0; i < 3000; ++i) {
    edited.replace(fmt::format("{{ {} ", i), fmt::format("{{ {} ", i + 1));
    heaviest = std::max(heaviest, edited.session().checker().weight());
    edited.workspace.tidy();
  }
  EXPECT_LT(heaviest, 25'000U);
}

TEST(Document, LinesAndColumnsFollowAnyEdit) {
  RandomEdits random(3);
  Document document("a😀b\r\nc\rd\n\né");
  EXPECT_EQ(document.position_of(5, Units::Utf16).column, 3U);
  EXPECT_EQ(document.offset_of({0, 2}, Units::Utf16), 1U);
  EXPECT_EQ(document.offset_of({0, 99}, Units::Utf8), 6U);
  EXPECT_EQ(document.offset_of({2, 0}, Units::Utf8), 10U);
  for (int round = 0; round < 2000; ++round) {
    const RandomEdit edit = random.next(document.text());
    std::string text = document.text();
    text.replace(edit.begin, edit.end - edit.begin, edit.text)
        .resize(std::min<size_t>(text.size(), 200));
    document.apply(document.whole(), text);
    uint32_t line = 0;
    for (uint32_t at = 0; at <= text.size(); ++at) {
      ASSERT_EQ(document.line_of(at), line);
      const Range whole = document.line(line);
      ASSERT_EQ(document.position_of(at, Units::Utf16).column,
                length_in(Units::Utf16, document.text({whole.begin, std::min(at, whole.end)})));
      line += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n') ? 1 : 0;
    }
  }
}

TEST(Help, CoversEveryBuiltinName) {
  for (const check::Builtin& builtin : check::all_builtins()) {
    EXPECT_NE(builtin_help(builtin.name), nullptr) << builtin.name;
  }
  for (const std::string_view effect : kEffectNames) {
    EXPECT_NE(builtin_help(effect), nullptr) << effect;
  }
}

TEST(Format, NeverChangesAFingerprint) {
  for (const char* folder : {"examples", "tests/check/accepted", "tests/execution/language"}) {
    for (const std::string& path : editing::sources_in(folder)) {
      // On one line, so that there is something to do.
      const std::string text = read_file(path);
      Diagnostics ignored;
      std::string squeezed;
      size_t at = 0;
      for (const syntax::Token& token : syntax::lex(text, FileId(), ignored)) {
        squeezed += is_trivia(token.kind) ? " " : text.substr(at, token.length);
        at += token.length;
      }
      Program before(path, text);
      Program after(path, format_source(squeezed).value());
      ASSERT_FALSE(after.is_rejected()) << path;
      EXPECT_EQ(fingerprint(after.module()), fingerprint(before.module())) << path;
    }
  }
}

}  // namespace
}  // namespace kera::analysis
