// Arguments and results: literals, JSON and .npy, well formed and not.
#include <random>

#include "data_fixture.h"
#include "runtime/data/digest.h"

namespace kera::data_tests {
namespace {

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
                {"[Call(0.5)]", "!is written as `{Call: [1.0]}`"},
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
  for (const char* name : {"a.npy", "a.npz", "a.safetensors", "a.csv", "a.json"}) {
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
}  // namespace kera::data_tests
