// The grammar, recovery from mistakes, and the promise that the tree loses nothing.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "../support/random_edits.h"
#include "base/files.h"
#include "syntax/outline.h"
#include "syntax/parse.h"

namespace kera::syntax {
namespace {

struct Parsed {
  SourceMap sources;
  Diagnostics diagnostics;
  FileId id;
  ast::File file;

  explicit Parsed(std::string text)
      : id(sources.add("test.kera", "test.kera", std::move(text))),
        file(parse_file(sources, id, diagnostics)) {}

  /// "3 UnexpectedToken", a line for each.
  std::string errors() const {
    std::string text;
    for (const Diagnostic& each : diagnostics.all()) {
      text += fmt::format("{} {}\n", sources.position(each.span).line, code_name(each.code));
    }
    return text;
  }
  std::string rendered() const {
    std::string text;
    for (const Diagnostic& each : diagnostics.all()) text += render(sources, each);
    return text;
  }
  const ast::Expr& value() const { return file[file[file.items.at(0).body].operands.back()]; }
};

Parsed body(const std::string& text) { return Parsed("fn f() { " + text + " }"); }

/// The source of an element, with «» around each expression or type of more than one part.
std::string grouped(Element element) {
  if (is_token(element.kind())) return std::string(element.text());
  std::string text;
  int parts = 0;
  for (const Element child : element) {
    text += grouped(child);
    ++parts;
  }
  const bool is_group = parts > 1 && (is_expression(element.kind()) || is_type(element.kind()));
  return is_group ? "«" + text + "»" : text;
}

std::string without_groups(std::string text) {
  for (const std::string_view mark : {"«", "»"}) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.erase(at, mark.size());
  }
  return text;
}

std::string repeat(std::string_view text, size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Grammar, GroupsAsRustDoes) {
  for (const std::string expected : {
           "««a - b» - «c * d»»",
           "«««a @ b» * c» % d»",
           "«a || «b && «c == «d | «e ^ «f & «g << «h + i»»»»»»»»",
           "««a >> b» >= c»",
           "«a >>= «b > c»»",
           "«a = «b += c»»",
           "««-«««a.b»[i]»(c)»» * «!d»»",
           "««t.0».1»",
           "«x[«1..«N - 1»», .., «a..», «..b»]»",
           "«f(«&mut «p.pos»», axis: 1)»",
           "««f::<12, «N + 1», «A<«B<«(N)»>»>», «(f32, i64)», «f32[2]»>»(x)»",
           "«|a, b: f32| «a | b»»",
           "«|| -> f32 «{ 1 }»»",
           "«[«{ x }» for i in «0..M», j in «0..N»,]»",
           "«if «a == b» «{ c }» else «if ««T is f32» && d» «{}» else «{}»»»",
           "«if a «{}»» «-1»",
           "«let x = ««if a «{}» else «{}»» - 1»»;",
           "«for i in «0..n» «{}»» «[1]»",
           "«match a { «-1» => «{}» (_, B.C(d)) => «return e», }»",
           "««m.P» { x, for: 1, inf: inf }»",
           "«var (a, b): «L<N>»= «««x.if».nan».test»»;",
           "«let own = ««uses + test» + «is * as»»»;",
           "#[pass(fuse)] «while a «{ break; continue }»»",
       }) {
    Diagnostics diagnostics;
    const Tree tree =
        parse_tree("fn f() {" + without_groups(expected) + "}", FileId(0), diagnostics);
    EXPECT_EQ(diagnostics.count(), 0U) << expected;
    EXPECT_EQ(grouped(tree.root()), "fn f() «{" + expected + "}»");
  }
}

TEST(Literals, Numbers) {
  using enum ast::ExprKind;
  struct Row {
    const char* source;
    ast::ExprKind kind;
    const char* text;
    std::optional<ScalarKind> suffix;
  };
  for (const Row& row : std::initializer_list<Row>{
           {"1_000", Integer, "1000"},
           {"255_u8", Integer, "255", ScalarKind::U8},
           {"0xFFf32", Integer, "0xFFf32"},
           {"0x1e", Integer, "0x1e"},
           {"0b10i8", Integer, "0b10", ScalarKind::I8},
           {"0bf16", Integer, "0", ScalarKind::BF16},
           {"1.", Float, "1.0"},
           {"1E-5f32", Float, "1e-5", ScalarKind::F32},
           {"0x1.8p+3f64", Float, "0x1.8p+3", ScalarKind::F64},
           {"inf", Float, "inf"},
           {"nanf32", Float, "nan", ScalarKind::F32},
           {"info", Name, "info"},
       }) {
    const Parsed parsed = body(row.source);
    EXPECT_EQ(parsed.errors(), "") << row.source;
    EXPECT_EQ(parsed.value().kind, row.kind) << row.source;
    EXPECT_EQ(parsed.value().text, row.text);
    EXPECT_EQ(parsed.value().suffix, row.suffix) << row.source;
  }
  for (const char* bad :
       {"0x", "0b", "0b12", "1e", "1e+", "1.5i32", "0x1.8", "3x", "1bool", "1.2.3", "-.5"}) {
    EXPECT_EQ(body(bad).errors(), "1 InvalidNumber\n") << bad;
  }
}

TEST(Literals, Strings) {
  EXPECT_EQ(body(R"("\n\r\t\\\"\'\x41\u{e9}\u{1F_600}")").value().text, "\n\r\t\\\"'Aé😀");
  EXPECT_EQ(body("\"a\r\nb\\\r\n   c\"").value().text, "a\nbc");
  for (const char* bad : {R"("\q")", R"("\x80")", R"("\x4")", R"("\u41")", R"("\u{}")",
                          R"("\u{D800}")", R"("\u{110000}")", R"("\é")"}) {
    EXPECT_EQ(body(bad).errors(), "1 InvalidEscape\n") << bad;
  }
}

TEST(Text, NamesAreComparedInNfc) {
  EXPECT_EQ(body("Gro\u0308ße").value().text, "Gr\u00F6ße");
  EXPECT_EQ(body("速度_2").value().text, "速度_2");
  EXPECT_EQ(body("a\u3164").errors(), "1 UnexpectedCharacter\n");
}

TEST(Text, BadBytesAreErrorsWhereverTheyAre) {
  for (const char* around : {"1 // {}\n", "1 /* {} */", "\"{}\"", "a{}b"}) {
    const auto errors = [&](const char* bytes) {
      return body(fmt::format(fmt::runtime(around), bytes)).errors();
    };
    EXPECT_EQ(errors("\u202E\u202C").substr(0, 23), "1 BidirectionalControl\n") << around;
    for (const char* invalid : {"\xE9", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
      EXPECT_EQ(errors(invalid), "1 InvalidUtf8\n") << around;
    }
  }
  EXPECT_EQ(Parsed(std::string("\xFF\xFE"
                               "f\0n\0",
                               6))
                .errors(),
            "1 InvalidUtf8\n");
  EXPECT_EQ(Parsed("// a\rfn f() {}\rfn g() {}\r").errors(), "1 StrayCarriageReturn\n");
  EXPECT_EQ(Parsed("fn f() {\n  /* a /* b */\n}\n").errors(), "2 UnterminatedComment\n");
}

TEST(Lowering, KeepsEveryPartOfAnItem) {
  const Parsed parsed(
      "\xEF\xBB\xBF/// One.\r\n///  Two.\r\n#[pass(tile)]\r\n"
      "pub fn f<T: Num, N>(a: own T[N] @device, b: &mut f32) -> (T,) uses console, ffi { a; b }\r\n"
      "import std.random as rng; import a.b; enum E { A(i64, f32), B } test \"t\" { 1; }");
  ASSERT_EQ(parsed.errors(), "");
  const ast::File& file = parsed.file;
  const ast::Item& f = file.items.at(0);
  EXPECT_EQ(f.documentation, "One.\n Two.");
  EXPECT_EQ(f.attributes.at(0).arguments.at(0).text, "tile");
  EXPECT_TRUE(f.is_public);
  EXPECT_EQ(f.generics.at(0).bound.text + "," + f.generics.at(1).bound.text, "Num,");
  EXPECT_EQ(f.members.at(0).passing, ast::Passing::Own);
  EXPECT_EQ(f.members.at(1).passing, ast::Passing::Mutable);
  EXPECT_EQ(file[f.members.at(0).type].space.text, "device");
  EXPECT_EQ(file[f.type].kind, ast::TypeKind::Tuple);
  EXPECT_EQ(f.effects.at(1).text, "ffi");
  EXPECT_EQ(file[f.body].operands.size(), 2U);
  EXPECT_EQ(parsed.value().text, "b");
  EXPECT_EQ(file.items.at(1).name.text + "," + file.items.at(2).name.text, "rng,b");
  EXPECT_EQ(file.items.at(3).variants.at(0).payload.size(), 2U);
  EXPECT_EQ(file.items.at(4).name.text, "t");
  EXPECT_FALSE(file[file.items.at(4).body].operands.back());
}

TEST(Lowering, MarksOnlyTheItemsWithErrors) {
  const Parsed parsed("fn a() { 1 + }\nfn b() {}\nfunc c() {}\nfn d() { 0x }\nfn e() { $ }");
  std::string marks;
  for (const ast::Item& item : parsed.file.items)
    marks += item.name.text + (item.has_errors ? "!" : "");
  EXPECT_EQ(marks, "a!bc!d!e!");
}

/// A line that must have an error ends in `// error: CodeName`.
TEST(Recovery, ReportsExactlyTheMarkedErrors) {
  std::set<std::string> seen{"InvalidUtf8",         "BidirectionalControl", "StrayCarriageReturn",
                             "UnterminatedComment", "InvalidEscape",        "NestingTooDeep"};
  for (const std::string& path : editing::sources_in("tests/syntax")) {
    const Parsed parsed(read_file(path));
    const SourceFile& source = parsed.sources[parsed.id];
    constexpr std::string_view kMark = "// error: ";
    std::string expected;
    for (size_t at = 0; (at = source.text.find(kMark, at)) != std::string::npos;) {
      at += kMark.size();
      const std::string name = source.text.substr(at, source.text.find_first_of(" \n", at) - at);
      expected += fmt::format("{} {}\n", source.line_of(at), name);
      seen.insert(name);
    }
    EXPECT_EQ(parsed.errors(), expected) << path;
  }
  std::set<std::string_view> numbers;
  for (const CodeInfo& code : all_codes()) {
    EXPECT_TRUE(numbers.insert(code.number).second) << code.number << " is used twice";
    EXPECT_TRUE(code.number >= "E0100" || seen.contains(std::string(code.name))) << code.name;
  }
}

TEST(Limits, DeepNestingIsOneError) {
  constexpr size_t kDeep = 5000;
  for (const auto& [open, close] :
       std::initializer_list<std::pair<const char*, const char*>>{{"(", ")"},
                                                                  {"[", "]"},
                                                                  {"{\n", "}\n"},
                                                                  {"-", ""},
                                                                  {"f(", ")"},
                                                                  {"|x| ", ""},
                                                                  {"a = ", ""},
                                                                  {"return ", ""},
                                                                  {"if a {", "}"},
                                                                  {"if ", " {}"},
                                                                  {"(", ""},
                                                                  {"match a { _ => ", "}"}}) {
    EXPECT_EQ(body(repeat(open, 100) + "x" + repeat(close, 100)).errors().find("Deep"),
              std::string::npos);
    const Parsed parsed = body(repeat(open, kDeep) + "x" + repeat(close, kDeep));
    ASSERT_EQ(parsed.diagnostics.count(), 1U) << open << parsed.errors().substr(0, 200);
    EXPECT_EQ(parsed.diagnostics.all()[0].code, Code::NestingTooDeep) << open;
  }
  EXPECT_EQ(body("let " + repeat("(", kDeep)).errors(), "1 NestingTooDeep\n");
  EXPECT_EQ(body("let a: " + repeat("A<", kDeep)).errors(), "1 NestingTooDeep\n");
}

TEST(Limits, ChainsAreNotNesting) {
  constexpr size_t kLong = 20'000;
  for (const char* link : {" + a", ".b", "[0]"})
    EXPECT_EQ(body("a" + repeat(link, kLong)).errors(), "");
  EXPECT_EQ(body(repeat("if a {} else ", kLong) + "{}").errors(), "");
}

void expect_lossless(const std::string& text) {
  Diagnostics diagnostics;
  const Tree tree = parse_tree(text, FileId(0), diagnostics);
  ASSERT_EQ(tree.print(), text);
  ASSERT_EQ(tree.root().has_errors(), diagnostics.count() > 0) << text;
  for (const Diagnostic& each : diagnostics.all()) {
    ASSERT_TRUE(each.span.begin <= each.span.end && each.span.end <= text.size()) << text;
  }
  ASSERT_EQ(Parsed(text).rendered().empty(), diagnostics.count() == 0);
}

TEST(Lossless, AnyBytesPrintBack) {
  std::vector<std::string> pieces{" ",
                                  " ",
                                  "\n",
                                  "\n  ",
                                  "\r",
                                  "\"",
                                  "\\",
                                  "'",
                                  "/*",
                                  "*/",
                                  "//",
                                  "///",
                                  "a",
                                  "a",
                                  "a",
                                  "1",
                                  "0x",
                                  "1.5",
                                  "inf",
                                  "é",
                                  "\xFF",
                                  "\u202E\u202C",
                                  "\xEF\xBB\xBF",
                                  "fn f() {",
                                  "\"s\"",
                                  "#[",
                                  std::string(1, '\0')};
  for (auto kind = Kind::End; is_token(kind);
       kind = static_cast<Kind>(static_cast<int>(kind) + 1)) {
    pieces.push_back(std::string(spelling_of(kind)) + " ");
  }
  std::mt19937 random(1);
  for (int round = 0; round < 3000 && !HasFatalFailure(); ++round) {
    std::string text = round % 2 == 0 ? "fn f() {" : "";
    for (size_t n = random() % 30; n > 0; --n) {
      text += round % 10 == 1 ? std::string(1, static_cast<char>(random()))
                              : pieces[random() % pieces.size()];
    }
    expect_lossless(text);
  }
}

TEST(Lossless, DamagedProgramsPrintBack) {
  const std::string whole = read_file(KERA_SOURCE_DIR "/tests/syntax/grammar.kera");
  std::mt19937 random(2);
  for (int round = 0; round < 200 && !HasFatalFailure(); ++round) {
    std::string text = whole;
    for (int cut = 0; cut < 8; ++cut) {
      text.replace(random() % text.size(), random() % 8,
                   whole.substr(random() % whole.size(), random() % 4));
    }
    expect_lossless(text.substr(0, text.size() - (random() % 200)));
  }
}

TEST(Rendering, ShowsTheLinesLabelsAndFix) {
  EXPECT_EQ(Parsed("fn f() {\r\n\tlet 速 = g(1,\r\n\r\n  2;\r\n  let mut a = 1;\r\n}").rendered(),
            "error[E0011]: expected `)`\n"
            " --> test.kera:4:4\n"
            "  |\n"
            "2 |     let 速 = g(1,\n"
            "  |               - to close this `(`\n"
            "...\n"
            "4 |   2;\n"
            "  |    ^\n"
            "error[E0016]: a mutable name is declared with `var`\n"
            " --> test.kera:5:3\n"
            "  |\n"
            "5 |   let mut a = 1;\n"
            "  |   ^^^^^^^\n"
            "  = fix: write `var`\n");
}

TEST(Rendering, CutsLongLinesAndSendsNoControlCharacters) {
  const std::string text = body(repeat("a + ", 1000) + "\x1b" + repeat(" + a", 1000)).rendered();
  EXPECT_LT(text.size(), 600U);
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_NE(text.find("test.kera:1:4010"), std::string::npos);
}

void expect_true_outline(const Parsed& whole) {
  std::vector<ast::Item> named = whole.file.items;
  std::erase_if(named, [](const ast::Item& item) { return item.kind == ast::ItemKind::Test; });
  const std::vector<ItemOutline> outline = outline_file(whole.sources, whole.id);
  ASSERT_EQ(outline.size(), named.size());
  for (size_t k = 0; k < named.size(); ++k) {
    EXPECT_EQ(outline[k].name, named[k].name.text);
    EXPECT_EQ(outline[k].is_public, named[k].is_public);
    const ast::File part = parse_items(whole.sources, outline[k].span);
    ASSERT_EQ(part.items.size(), 1U);
    EXPECT_EQ(part.items[0].name.span, named[k].name.span);
    EXPECT_EQ(part.items[0].attributes.size(), named[k].attributes.size());
  }
}

TEST(Outline, FindsEveryKindOfItem) {
  expect_true_outline(Parsed(
      "// Opening.\nimport a.b;\nimport a.c as d;\n\n/// Text.\n#[pass(fuse)]\npub fn f<N>(\n"
      "    x: i64,\n) {\n}\ntest \"t\" {\n}\nextern fn g();\nconst K = [\n    1,\n];\n"
      "pub struct S { a: i64 }\nenum E { A }"));
}

TEST(Outline, AgreesWithTheParserOnTheStandardLibrary) {
  const std::vector<std::string> paths = editing::sources_in("stdlib");
  ASSERT_FALSE(paths.empty());
  for (const std::string& path : paths) {
    SCOPED_TRACE(path);
    expect_true_outline(Parsed(read_file(path)));
  }
}

}  // namespace
}  // namespace kera::syntax
