// After any edits, the pieces of a text hold the tree and the errors that parsing it whole gives.
#include "syntax/pieces.h"

#include <gtest/gtest.h>

#include "../support/effort.h"
#include "../support/random_edits.h"
#include "base/files.h"
#include "syntax/parse.h"

namespace kera::syntax {
namespace {

using editing::RandomEdit;

struct Outcome {
  /// The kind, range and error flag of each element below the root, children first.
  std::vector<uint32_t> elements;
  std::string errors;

  void add(const Tree& tree, const Diagnostics& diagnostics, uint32_t start) {
    tree.walk([&](Element element) {
      if (element.kind() == Kind::SourceFile) return;
      elements.push_back(2 * static_cast<uint32_t>(element.kind()) + element.has_errors());
      elements.push_back(start + element.offset());
      elements.push_back(start + element.end_offset());
    });
    for (const Diagnostic& each : diagnostics.all()) {
      errors += std::to_string(start + each.span.begin) + "-" +
                std::to_string(start + each.span.end) + " " + each.message + "\n";
    }
  }
};

void expect_as_from_scratch(const PiecedText& text) {
  Outcome whole;
  Diagnostics diagnostics;
  const Tree tree = parse_tree(text.text(), FileId(), diagnostics);
  whole.add(tree, diagnostics, 0);
  Outcome pieced;
  for (const PlacedPiece& placed : text.pieces()) {
    pieced.add(placed.piece->tree, placed.piece->diagnostics, placed.offset);
    ASSERT_EQ(placed.piece->text(), text.text().substr(placed.offset, placed.piece->text().size()));
  }
  ASSERT_EQ(pieced.errors, whole.errors) << text.text();
  ASSERT_TRUE(pieced.elements == whole.elements) << text.text();
}

TEST(Pieces, RandomEditsGiveTheTreeThatParsingFromScratchDoes) {
  constexpr size_t kLongest = 1500;
  editing::RandomEdits edits(1);
  for (const char* folder : {"tests/syntax", "tests/check", "tests/execution/language"}) {
    for (const std::string& path : editing::sources_in(folder)) {
      PiecedText text(read_file(path).substr(0, kLongest));
      std::vector<RandomEdit> history;
      for (int round = 0; round < with_effort(120); ++round) {
        // Mistakes come and go, or the text would soon be one piece.
        RandomEdit edit = edits.next(text.text());
        if (edits.below(5) < history.size()) {
          edit = history.back();
          history.pop_back();
        } else {
          history.push_back(undoing(edit, text.text()));
        }
        text.replace(edit.begin, edit.end, edit.text);
        ASSERT_NO_FATAL_FAILURE(expect_as_from_scratch(text)) << path << ", round " << round;
      }
    }
  }
}

TEST(Pieces, AnEditReplacesOnlyWhatItTouches) {
  std::string source;
  for (int i = 0; i < 50; ++i) source += "/// F.\nfn f" + std::to_string(i) + "() {\n    1\n}\n\n";
  for (const char* typed : {"2", "(", "}", "\"", "\nfn g() {\n"}) {
    PiecedText text(source);
    const std::vector<PlacedPiece> before(text.pieces().begin(), text.pieces().end());
    ASSERT_EQ(before.size(), 50U);
    const auto at = static_cast<uint32_t>(source.find("    1", source.find("f25")));
    text.replace(at, at, typed);
    const auto is_new = [&](const PlacedPiece& placed) {
      return std::ranges::find(before, placed.piece, &PlacedPiece::piece) == before.end();
    };
    EXPECT_EQ(std::ranges::count_if(text.pieces(), is_new), 1) << typed;
    EXPECT_GE(text.pieces().size(), 48U) << typed;
    expect_as_from_scratch(text);
  }
}

TEST(Pieces, ALaterQuoteClosesAnEarlierString) {
  PiecedText text("const A = \"a;\nconst B = 1;\nconst C = 2;\nconst D = 3;\nconst E = 4;\n");
  ASSERT_GT(text.pieces().size(), 2U);
  const auto at = static_cast<uint32_t>(text.text().rfind(';'));
  text.replace(at, at, "\"");
  EXPECT_EQ(text.pieces().size(), 1U);
  expect_as_from_scratch(text);
  text.replace(0, static_cast<uint32_t>(text.text().size()), "");
  expect_as_from_scratch(text);
}

}  // namespace
}  // namespace kera::syntax
