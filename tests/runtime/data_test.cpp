// Arguments and results: literals, CSV, JSON and .npy, well formed and not.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/files.h"
#include "graph/format.h"
#include "runtime/data/arguments.h"
#include "runtime/data/digest.h"
#include "runtime/data/results.h"
#include "runtime/driver/program.h"

namespace kera {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

constexpr std::string_view kTypes = R"(
enum Side { Buy, Sell }
enum Payoff { Call(f64), Basket(i8[2]), Forward }
struct Trade { id: u64, unit_price: f32, side: Side }
struct Body { pos: i16[2], live: bool }
struct Named { é𐐀: bool, at: (i8, i8) }
)";

std::string npy(std::string_view descriptor, std::string_view shape, std::string_view data,
                std::string_view fortran = "False", char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         descriptor, fortran, shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + std::string(data);
}

class Data : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = std::filesystem::temp_directory_path() / "kera-data-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }
  std::string file(std::string_view name, std::string_view bytes) const {
    write_file(path(name), bytes);
    return path(name);
  }

  /// Binds the words to `pub fn f` + `signature`.
  Invocation bind(std::string_view signature, const ArgumentWords& words) {
    program_.emplace("test.kera", fmt::format("{}pub fn f{} {{}}", kTypes, signature));
    return bind_arguments(program_->module(), program_->entry("f"), words);
  }
  const TypeTable& types() { return program_.value().module().graph.types; }

  /// The type arguments, sizes and arguments as text, or the error.
  std::string read(std::string_view signature, Words words, Words sizes = {}, Words kinds = {}) {
    try {
      const Invocation call =
          bind(signature, {std::move(words), std::move(sizes), std::move(kinds)});
      std::string text;
      for (const TypeId type : call.type_arguments) text += types().to_string(type) + " ";
      for (const int64_t size : call.sizes) text += std::to_string(size) + " ";
      for (const Value& value : call.arguments) text += format_value(types(), value) + " ";
      return text.substr(0, text.size() - 1);
    } catch (const UserError& error) {
      EXPECT_EQ(error.status(), ExitStatus::BadInput);
      return "error: "s + error.what();
    }
  }

  /// An expectation that starts with `!` is a part of an error's message.
  static void expect(const std::string& got, std::string_view expected) {
    if (!expected.starts_with('!')) {
      EXPECT_EQ(got, expected);
      return;
    }
    EXPECT_TRUE(got.starts_with("error: ") && got.find(expected.substr(1)) != std::string::npos)
        << "wanted " << expected << ", got " << got;
  }

  using Examples = std::vector<std::pair<std::string, std::string_view>>;
  void expect_words(std::string_view signature, const Examples& examples) {
    for (const auto& [word, expected] : examples) expect(read(signature, {word}), expected);
  }
  void expect_files(std::string_view signature, std::string_view name, const Examples& examples) {
    for (const auto& [bytes, expected] : examples) {
      expect(read(signature, {file(name, bytes)}), expected);
    }
  }

  /// Writes the argument that `word` gives, checks that it reads back, and returns the file.
  std::string round_trip(std::string_view signature, const std::string& word,
                         std::string_view name) {
    std::vector<Result> results;
    results.push_back({"", std::move(bind(signature, {{word}}).arguments[0])});
    write_results(types(), results, Words{path(name)});
    EXPECT_EQ(read(signature, {path(name)}), read(signature, {word}));
    return read_file(path(name));
  }

 private:
  std::string folder_;
  std::optional<Program> program_;
};

TEST_F(Data, NumbersGoStraightToTheirType) {
  expect_words("(x: f32)", {{"1.000000059604644775390625000001", "1.0000001"},
                            {"-0", "-0.0"},
                            {"-Infinity", "-inf"},
                            {"\"nan\"", "nan"},
                            {"1.5x", "!`1.5x` is not a number"},
                            {"[1]", "!argument `x`: expected f32, found a list of 1 item"},
                            {"", "!expected a value"}});
  expect_words("(x: i64)", {{"9007199254740993", "9007199254740993"},
                            {"1e6", "1000000"},
                            {"1.5", "!`1.5` is not an integer"},
                            {"9223372036854775808", "!does not fit in i64"}});
  expect_words("(x: u8)", {{"-1", "!does not fit in u8, which holds 0 to 255"}});
  expect_words("(x: f16)", {{"2049.0000000001", "2050.0"}});
  expect_words("(x: bool)", {{"true", "true"}, {"1", "!is not `true` or `false`"}});
  expect_words("(x: str)", {{"a.npy", "a.npy"}, {"[\"", "[\""}});
}

TEST_F(Data, CompoundLiterals) {
  expect_words("<N>(x: Payoff[N])",
               {{R"(["Forward", {"Basket": [[1, 2]]}, {"Call": [0.5]}, Forward])",
                 "4 [Forward, Basket([1, 2]), Call(0.5), Forward]"},
                {R"(["Put"])", "!at `x[0]`: `Put` is not a variant"},
                {R"(["Call"])", "!`Call` has a payload"},
                {R"([{"Call": []}])", "!expected a list of 1 item"}});
  expect_words("(x: Named)",
               {{R"({"at": [1, 2], "\u00e9\ud801\udc00": true})", "{é𐐀: true, at: (1, 2)}"},
                {R"({"é𐐀": true})", "!the field `at` is missing"},
                {R"({"ta": 1})", "!`ta` is not a field"},
                {R"({"at": 1, "at": 2})", "!`at` is given twice"},
                {R"({"\ud83d": 1})", "!surrogate"},
                {"{\"at\": 1\n \"b\"}", "!line 2, column 2: expected `,` or `}`"},
                {std::string(100000, '['), "!nest more than"}});
  expect_files("<N>(x: i8[N])", "a.JSON",
               {{"\xEF\xBB\xBF[1, // one\r\n 2,]\r\n", "2 [1, 2]"},
                {"\xFF\xFE[\0007\0]\0"s, "1 [7]"},
                {"[1,\nnull]", "!at `x[1]` (line 2): expected i8, but `null` is not a number"},
                {"[1] [2]", "!expected the end"}});
}

TEST_F(Data, SizesAreInferred) {
  expect(read("<N>(a: i8[N + 1], b: i8[2 * N])", {"[1, 2]", "[3, 4]"}), "1 [1, 2] [3, 4]");
  expect(read("<M, N>(a: i8[M * N], b: i8[N])", {"[1, 2]", "[3]"}), "2 1 [1, 2] [3]");
  expect(read("<N>(a: i8[N * (N + 1) / 2], b: i8[3 - N])", {"[1, 2, 3]", "[4]"}),
         "2 [1, 2, 3] [4]");
  expect(read("<N>(a: i8[2 * N])", {"[1, 2, 3]"}), "!which no N gives");
  expect(read("<N>(a: i8[N / 2])", {"[1]"}), "!--size N=");
  expect(read("<N>(a: i8[N / 2])", {"[1]"}, {"N=3"}), "3 [1]");
  expect(read("<N>(a: i8[N], b: i8[N])", {"[1]", "[1, 2]"}),
         "!`b` has 2 items, but `a` has 1 item");
  expect(read("<N>(a: i8[N])", {"[1]"}, {"N=2"}), "!N = 2 (from --size)");
  expect(read("<M, N>(a: i8[M, N])", {"[[1], [2, 3]]"}), "!`a[1]` has 2 items, but `a[0]` has 1");
  expect(read("<M, N>(a: i8[M, N])", {"[]"}), "!--size N=");
  expect(read("<M, N>(a: i8[M, N - 1])", {"[]"}, {"N=0"}), "!no tensor can have the extent");
  expect(read("(n: i64, a: i8[n])", {"1", "[5]"}), "1 [5]");
  expect(read("(n: i64, a: i8[n])", {"2", "[5]"}),
         "!`a` has 1 item, but that must be n, with n = 2");
  expect(read("(a: i8[2])", {"[5]"}), "!must be 2");
  expect(read("<N>()", {}, {"N=-1"}), "!cannot be negative");
  expect(read("<N>()", {}, {"M=1"}), "!no such size; it has `N`");
  expect(read("(a: i8, b: i8)", {"1"}), "!takes 2 arguments (`a`, `b`), but was given 1");
}

TEST_F(Data, TypesAreInferred) {
  const std::string byte = file("byte.npy", npy("'|u1'", "()", "\7"));
  constexpr std::string_view kTwo = "<T: Num>(a: T, b: T)";
  expect(read(kTwo, {"1", "2"}), "i64 1 2");
  expect(read(kTwo, {"1", "2.5"}), "f64 1.0 2.5");
  expect(read(kTwo, {"1", byte}), "u8 1 7");
  expect(read(kTwo, {"1", "2"}, {}, {"T=f32"}), "f32 1.0 2.0");
  expect(read(kTwo, {"1", byte}, {}, {"T=f32"}), "!it makes T u8, but --type makes it f32");
  expect_words("<T: Float>(a: T)", {{"1", "f64 1.0"}, {byte, "!T must be f32 or f64, not u8"}});
  expect_words("<T: Any, N>(a: T[N])", {{"[true]", "bool 1 [true]"}, {"[]", "!--type T="}});
}

TEST_F(Data, CsvOfScalars) {
  constexpr std::string_view kMatrix = "2 2 [[1.5, 2.0], [-3.0, 4.0]]";
  expect_files("<M, N>(x: f32[M, N])", "a.csv",
               {{"1.5,2\n-3,4", kMatrix},
                {"\xEF\xBB\xBF\"a,b\",\"c\"\"\n\"\r\n\"1.5\", 2 \r\n-3,+4\r\n\r\n", kMatrix},
                {"Prices, daily\n\na;b\n1,5;2\n\n\u22123;4\n", kMatrix},
                {"sep=|\r1.5|2\r-3|4\r", kMatrix},
                {"caf\xE9\tb\n1,5\t2\n-3\t4\n", kMatrix},
                {"\xFE\xFF\0001\0\t\0002\0\n"s, "1 2 [[1.0, 2.0]]"},
                {"Prices,,\n,,\na,b,\n1.5,2,\n-3,4,\n,,\n", kMatrix},
                {"a,b\nx,y\n1,2\n", "!row 2, column 1"},
                {"a,b\n1,\n", "!row 2, column 2: the cell is empty"},
                {",a\n0,1\n", "!row 1, column 1: the cell is empty"},
                {"1,x\n1,2\n", "!row 1, column 2: expected f32, but `x` is not a number"},
                {"1,2\n3\n", "!row 2 has 1 cell, but row 1 has 2"},
                {"\"1,234\",2\n", "!thousands"},
                {"1,234\t2\n", "!may be a decimal mark or separate thousands"},
                {"1.234;2,5\n", "!use one decimal mark"},
                {"1,\"2\n", "!row 1, column 2: a quote is never closed"},
                {"PK\3\4", "!workbook"}});
  expect_files("<N>(x: i8[N])", "a.csv",
               {{"x\n1\n2\n", "2 [1, 2]"},
                {"1,2", "2 [1, 2]"},
                {"x\n", "0 []"},
                {"", "!the file is empty"},
                {"Title\n\nx,\n1,\n,\n", "1 [1]"},
                {"1\n\"\"\n", "!row 2, column 1: the cell is empty"},
                {"1\n\n2\n", "!row 2, column 1: the cell is empty"},
                {"x\n\n2\n", "!row 2, column 1: the cell is empty"},
                {"N/A\n2\n", "!row 1, column 1"},
                {"x\noops\n2\n", "!row 2, column 1"},
                {"1O\n2\n", "!row 1, column 1"},
                {"1,2\n3,4\n", "!a vector is one column or one row"}});
}

TEST_F(Data, CsvOfStructs) {
  constexpr std::string_view kTrade = "1 [{id: 18446744073709551615, unit_price: 0.1, side: Sell}]";
  expect_files("<N>(x: Trade[N])", "a.csv",
               {{"side,note,id,unit_price\nSell,,18446744073709551615,0.1\n", kTrade},
                {"Report\n;ID;Unit Price;Side\n0;18446744073709551615;0,1;Sell\n", kTrade},
                {"id,unit_price,side\n", "0 []"},
                {"id,side\n1,Buy\n", "!the header lacks `unit_price`"},
                {"id,id,unit_price,side\n", "!columns 1 and 2 are both named `id`"},
                {"id,unit_price,side\n1,2,Hold\n", "!row 2, column 3: `Hold` is not a variant"}});
  expect_files("<N>(x: Body[N])", "a.csv",
               {{"pos[1],live,pos.0\n2,TRUE,1\n4,0,3\n",
                 "2 [{pos: [1, 2], live: true}, {pos: [3, 4], live: false}]"}});
}

TEST_F(Data, Npy) {
  constexpr std::string_view kMatrix = "2 2 [[1, 2], [3, 4]]";
  expect_files("<M, N>(x: i16[M, N])", "a.npy",
               {{npy("'<i2'", "(2, 2)", "\1\0\2\0\3\0\4\0"s), kMatrix},
                {npy("'>i2'", "(2L, 2L)", "\0\1\0\3\0\2\0\4"s, "True", 2), kMatrix},
                {npy("'<i2'", "(0, 7)", "", "False", 3), "0 7 []"},
                {npy("'<f2'", "(1, 1)", "ab"), "!it holds f16, but i16 is expected"},
                {npy("'<c8'", "(0, 0)", ""), "!`<c8`, but i16 is expected"},
                {npy("'|O'", "(1, 1)", ""), "!pickled"},
                {npy("'<i2'", "(1,)", "ab"), "!of rank 1, but rank 2 is expected"},
                {npy("'<i2'", "(9, 9)", "ab"), "!too short"},
                {npy("'<i2'", "(1, 1)", "abc"), "!too long"},
                {npy("'<i2'", "(-1, 1)", ""), "!is not a size"},
                {npy("'<i2'", "(4294967296, 4294967296)", ""), "!too large"},
                {"1,2\n", "!not a .npy file"}});
  expect_files(
      "<N>(x: Body[N])", "a.npy",
      {{npy("[('live', '|b1'), ('', '|V1'), ('pos', '>i2', (2,))]", "(1,)", "\2x\0\1\0\2"s),
        "1 [{pos: [1, 2], live: true}]"},
       {npy("[('live', '|b1')]", "(0,)", ""), "!no field `pos`"}});
  expect_files("(x: bf16)", "a.npy", {{npy("'<V2'", "()", "\xC0\x3F"), "1.5"}});
  expect_words("(x: f32)",
               {{path("missing.npy"), "!missing.npy"}, {file("a.txt", "1"), "!is not a .npy"}});
}

TEST_F(Data, DamagedFilesAreErrorsAndNothingWorse) {
  constexpr std::string_view kSignature = "<N>(x: Body[N])";
  const std::string literal = R"([{"pos": [1, -2], "live": true}, {"pos": [3, 4], "live": false}])";
  std::mt19937 random(1);
  for (const char* name : {"a.npy", "a.csv", "a.json"}) {
    const std::string intact = round_trip(kSignature, literal, name);
    int refused = 0;
    for (int i = 0; i < 100; ++i) {
      std::string bytes = intact;
      bytes[random() % bytes.size()] =
          i % 2 == 0 ? intact[random() % intact.size()] : static_cast<char>(random());
      if (i % 4 == 0) bytes.resize(random() % bytes.size());
      refused += read(kSignature, {file(name, bytes)}).starts_with("error: ") ? 1 : 0;
    }
    EXPECT_GT(refused, 40) << name;
  }
}

TEST_F(Data, ResultsReadBack) {
  constexpr std::string_view kMatrix = "<M, N>(x: f64[M, N])";
  const std::string matrix = "[[0.1, -0.0], [nan, -inf]]";
  EXPECT_EQ(round_trip(kMatrix, matrix, "a.csv"), "0.1,-0.0\nnan,-inf\n");
  EXPECT_EQ(round_trip(kMatrix, matrix, "a.json"), "[[0.1, -0.0], [\"nan\", \"-inf\"]]\n");
  EXPECT_EQ(round_trip(kMatrix, matrix, "a.npy").size(), 128U + 32U);
  EXPECT_EQ(round_trip("(x: bf16)", "1.5", "a.npy").substr(128), "\xC0\x3F");
  EXPECT_EQ(round_trip("(x: Body[1])", "[{pos: [1, 2], live: true}]", "a.csv"),
            "pos.0,pos.1,live\n1,2,true\n");
  const std::string named = "{é𐐀: true, at: [1, 2]}";
  EXPECT_EQ(round_trip("(x: Named)", named, "a.csv"), "é𐐀,at.0,at.1\ntrue,1,2\n");
  EXPECT_TRUE(round_trip("(x: Named)", named, "a.npy").starts_with("\x93NUMPY\3"));
  EXPECT_EQ(round_trip("(x: Payoff[2])", "[Forward, {Call: [1]}]", "a.json"),
            "[\"Forward\", {\"Call\": [1.0]}]\n");
}

TEST_F(Data, ResultsAreWrittenTogetherOrNotAtAll) {
  std::vector<Result> results;
  for (Value& value : bind("(a: i8, b: Side)", {{"1", "Buy"}}).arguments) {
    results.push_back({"", std::move(value)});
  }
  for (const char* second : {"b.npy", "b.txt", "missing/b.json"}) {
    EXPECT_THROW(write_results(types(), results, Words{path("a.npy"), path(second)}), UserError);
  }
  EXPECT_THROW(write_results(types(), results, Words{path("a.npy")}), UserError);
  EXPECT_TRUE(std::filesystem::is_empty(path("")));
}

TEST_F(Data, ADigestIsOfTheValueAndNotItsFile) {
  const auto digest = [&](std::string_view signature, const std::string& word) {
    const Invocation call = bind(signature, {{word}});
    return value_digest(types(), call.arguments[0]);
  };
  const std::string plain = digest("(x: f16[1])", "[nan]");
  EXPECT_EQ(digest("(x: f16[1])", file("a.npy", npy("'<f2'", "(1,)", "\xFF\xFF"))), plain);
  EXPECT_NE(digest("(x: f16[1, 1])", "[[nan]]"), plain);
  EXPECT_NE(digest("(x: u16[1])", "[32256]"), plain);
  EXPECT_NE(run_digest(types(), {}, "", true), run_digest(types(), {}, "", false));
  EXPECT_NE(run_digest(types(), {}, "\n", false), run_digest(types(), {}, "", false));
}

}  // namespace
}  // namespace kera
