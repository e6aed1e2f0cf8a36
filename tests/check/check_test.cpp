// The checker against programs that say what is wrong with them, and against large ones.
//
// In every .kera file here, a line that must be reported ends in `// error: Code`, or in several
// codes separated by commas; no other line may be. `// says: words` is text that the report must
// contain. Files in a folder named `modules` or `std` are only imported.
#include "check/check.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "graph/fingerprint.h"
#include "graph/validate.h"
#include "interp/interpreter.h"
#include "syntax/parse.h"

namespace kera {
namespace {

namespace fs = std::filesystem;

/// A program checked with the interpreter for its constants. Modules under `std` are library ones.
class Checked : CheckerHost, BuiltinLibrary, Host {
 public:
  explicit Checked(std::string text, const fs::path& path = "main.kera") {
    checker.check_root(parse(path, std::move(text)));
  }

  SourceMap sources;
  Diagnostics diagnostics;
  Module module;
  std::map<fs::path, ParsedModule> files;
  Checker checker{module, sources, diagnostics, *this};
  int evaluations = 0;

  std::string report() const {
    std::string text;
    for (const Diagnostic& each : diagnostics.all()) text += render(sources, each);
    return text;
  }
  std::vector<std::string> codes() const {
    std::vector<std::string> names;
    for (const Diagnostic& each : diagnostics.all()) names.emplace_back(code_name(each.code));
    return names;
  }
  const ParsedModule& parse(const fs::path& path, std::string text) {
    const FileId file = sources.add(path, path.filename(), std::move(text));
    return files[path] = {parse_file(sources, file, diagnostics),
                          path.parent_path().filename() == "std"};
  }

 private:
  using Host::load;
  const ParsedModule* load(const ParsedModule& importer, const ast::Item& import) override {
    fs::path path = fs::path(sources[importer.syntax.id].path).parent_path();
    for (const ast::Name& part : import.path) path /= part.text;
    path += ".kera";
    return files.contains(path) ? &files[path] : &parse(path, read_file(path));
  }
  std::vector<std::string> pass_names() const override { return {"fuse", "virtual-tensors"}; }
  std::variant<Value, ConstantFailure> evaluate(RegionId function) override {
    ++evaluations;
    Outcome outcome = interpret(module, *this, {function}, *this);
    if (outcome.trap) return ConstantFailure{outcome.trap->message};
    return std::move(outcome.results[0]);
  }
  RegionId find(std::string_view, std::string_view) override {
    internal_error("these tests have no builtin library");
  }
  void print(std::string_view) override {}
};

std::vector<fs::path> case_files() {
  std::vector<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(KERA_SOURCE_DIR "/tests/check")) {
    const fs::path folder = entry.path().parent_path().filename();
    if (entry.path().extension() == ".kera" && folder != "modules" && folder != "std") {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

/// What follows `marker` on each line that has it, by line number.
std::map<int, std::string> marks(const std::string& text, std::string_view marker) {
  std::map<int, std::string> found;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (const size_t at = line.find(marker); at != std::string::npos) {
      found[number] = line.substr(at + marker.size());
    }
  }
  return found;
}

std::multiset<std::string> expected_errors(const Checked& program) {
  std::multiset<std::string> expected;
  for (const auto& [path, parsed] : program.files) {
    for (const auto& [line, list] : marks(program.sources[parsed.syntax.id].text, "// error: ")) {
      std::istringstream codes(list);
      for (std::string code; std::getline(codes >> std::ws, code, ',');) {
        expected.insert(fmt::format("{}:{} {}", path.filename().string(), line, code));
      }
    }
  }
  return expected;
}

class CheckFile : public testing::TestWithParam<fs::path> {};

TEST_P(CheckFile, GivesTheMarkedErrorsAndNoOthers) {
  const std::string text = read_file(GetParam());
  const Checked program(text, GetParam());
  std::multiset<std::string> missing = expected_errors(program);
  for (const Diagnostic& each : program.diagnostics.all()) {
    const Position at = program.sources.position(each.span);
    const auto mark = missing.find(fmt::format("{}:{} {}", at.file, at.line, code_name(each.code)));
    if (mark == missing.end()) {
      ADD_FAILURE() << "unexpected " << code_name(each.code) << "\n"
                    << render(program.sources, each);
    } else {
      missing.erase(mark);
    }
  }
  for (const std::string& mark : missing) ADD_FAILURE() << "not reported: " << mark;
  const std::string report = program.report();
  for (const auto& [line, words] : marks(text, "// says: ")) {
    EXPECT_NE(report.find(words), std::string::npos) << "line " << line << ": " << words;
  }
  EXPECT_EQ(validate(program.module), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Check, CheckFile, testing::ValuesIn(case_files()), [](const auto& info) {
  return info.param.parent_path().filename().string() + "_" + info.param.stem().string();
});

TEST(Check, EveryCodeHasACase) {
  std::set<std::string> triggered;
  for (const fs::path& path : case_files()) {
    for (const std::string& code : Checked(read_file(path), path).codes()) triggered.insert(code);
  }
#define KERA_DIAGNOSTIC(name, code, explanation) EXPECT_TRUE(triggered.contains(#name)) << #name;
#include "base/check_codes.def"
#undef KERA_DIAGNOSTIC
}

std::string repeated(int count, const std::function<std::string(int)>& piece) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece(i);
  return text;
}

void expect_accepted(const std::string& text) {
  const Checked program(text);
  EXPECT_EQ(program.report(), "");
  EXPECT_EQ(validate(program.module), std::nullopt);
}

void expect_too_complex(const std::string& text) {
  EXPECT_EQ(Checked(text).codes(), std::vector<std::string>{"TooComplex"});
}

TEST(Scale, LongChainOfCalls) {
  expect_accepted(
      "pub fn first(x: i64) -> i64 { f0(x) }\n" +
      repeated(
          10'000,
          [](int i) { return fmt::format("fn f{}(x: i64) -> i64 {{ f{}(x) + 1 }}\n", i, i + 1); }) +
      "fn f10000(x: i64) -> i64 { x }");
}

TEST(Scale, LongCycleIsOneShortError) {
  const Checked program(repeated(
      5'000, [](int i) { return fmt::format("fn f{}() {{ f{}(); }}\n", i, (i + 1) % 5'000); }));
  ASSERT_EQ(program.codes(), std::vector<std::string>{"Recursion"});
  EXPECT_LT(program.diagnostics.all()[0].message.size(), 200);
}

TEST(Scale, LongSum) {
  expect_accepted("pub fn f(x: f32) -> f32 { x" + repeated(5'000, [](int) { return " + x"; }) +
                  " }");
}

TEST(Scale, LongMatch) {
  expect_accepted("pub fn f(x: i64) -> i64 { match x {" +
                  repeated(1000, [](int i) { return fmt::format("{} => {},", i, i * i); }) +
                  "_ => 0 } }");
}

TEST(Scale, ManyVariablesAndBranches) {
  expect_accepted("pub fn f(c: bool, x: f32[2]) -> f32 { var s = 0.0;" +
                  repeated(2'000,
                           [](int i) {
                             return fmt::format(
                                 "var a{0} = copy(x); if c {{ a{0}[0] = s; }} s += a{0}[1];", i);
                           }) +
                  "s }");
}

TEST(Scale, ManyEarlyReturns) {
  const auto returns = [](int count) {
    return "pub fn f(x: i64) -> i64 {" +
           repeated(count, [](int i) { return fmt::format("if x == {0} {{ return {0}; }}", i); }) +
           "0 }";
  };
  expect_accepted(returns(300));
  expect_too_complex(returns(3'000));
}

TEST(Scale, DeepNestingIsAnError) {
  const Checked program("fn f(x: (i64,)) -> i64 { x" + repeated(20'000, [](int) { return ".a"; }) +
                        " }");
  EXPECT_EQ(program.diagnostics.count(), 1);
}

TEST(Scale, TypesCannotGrowExponentially) {
  expect_too_complex("fn f() { let a = 1;" + repeated(60, [](int) { return "let a = (a, a);"; }) +
                     "}");
}

TEST(Constants, PlainTablesNeedNoEvaluation) {
  const Checked program("const N: i64 = 5000; const T: f64[N] = [" +
                        repeated(5'000, [](int i) { return fmt::format("-{}.5,", i); }) +
                        "]; pub fn f(i: i64) -> f64 { T[i] }");
  EXPECT_EQ(program.report(), "");
  EXPECT_EQ(program.evaluations, 0);
}

TEST(Modules, LibraryItemsAreCheckedOnDemand) {
  Checked program("");
  const ParsedModule& library = program.parse(
      "std/lazy.kera", "pub fn good() -> i64 { 1 } fn hidden() {} pub fn bad() -> i64 { true }");
  EXPECT_TRUE(program.checker.find_function(library, "good"));
  EXPECT_FALSE(program.checker.find_function(library, "hidden"));
  EXPECT_EQ(program.report(), "");
  program.checker.check_root(library);
  EXPECT_EQ(program.codes(), std::vector<std::string>{"TypeMismatch"});
  EXPECT_FALSE(program.checker.find_function(library, "bad"));
}

Digest fingerprint_of(const std::string& body) {
  const Checked program(
      "const K: f64[2] = [0.5 + 0.5, 2.0]; fn g(n: i64) -> i64 { n } fn h(n: i64) -> i64 { n % 7 }"
      "pub fn f<N>(x: f64[N], at: i64[2], c: bool) -> f64 {" +
      body + "}");
  EXPECT_EQ(program.report(), "");
  return fingerprint(program.module);
}

TEST(Identity, IgnoresHowTheSameThingIsWritten) {
  const std::pair<const char*, const char*> kPairs[] = {
      {"sum(copy(x))", "sum(x)"},
      {"sum(f64(x))", "sum(x)"},
      {"sum(K)", "sum([1, 2])"},
      {"let one = 1.0; sum([one, 2.0])", "sum([1.0, 0x1p1])"},
      {"sum(x[1..N - 1])", "let n = N - 2; sum(x[1..1 + n])"},
      {"let a = at[0]; let b = at[1]; sum(x[a..b])", "let b = at[1]; let a = at[0]; sum(x[a..b])"},
      {"let a = g(N); let b = h(N); sum(full([a + b, a * b], 1.0))",
       "let b = h(N); let a = g(N); sum(full([a + b, a * b], 1.0))"},
      {"let a = at[0]; sum(x[a..a + 2])", "sum(x[at[0]..at[0] + 2])"},
      {"if c { return 1.0; } sum(x)", "if c { 1.0 } else { sum(x) }"},
      {"return sum(x);", "sum(x)"},
      {"sum(x, axis: -1)", "sum(x, axis: 0)"},
      {"f64(1u8 << 9)", "f64(1u8 << 9u8)"},
  };
  for (const auto& [a, b] : kPairs) EXPECT_EQ(fingerprint_of(a), fingerprint_of(b)) << a;
  EXPECT_NE(fingerprint_of("sum(x[1..N])"), fingerprint_of("sum(x[0..N - 1])"));
}

}  // namespace
}  // namespace kera
