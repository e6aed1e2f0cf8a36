// Tables as spreadsheets, scripts and people save them.
#include <bit>
#include <random>

#include "data_fixture.h"
#include "graph/numbers.h"
#include "runtime/data/scalar_text.h"

namespace kera::data_tests {
namespace {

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
                {"Report\n;ID;Unit Price;Side\n0;18446744073709551615;0,1;SELL\n", kTrade},
                {"id,unit_price,side\n", "0 []"},
                {"id,side\n1,Buy\n", "!the header lacks `unit_price`"},
                {"id,id,unit_price,side\n", "!columns 1 and 2 are both named `id`"},
                {"id,unit_price,side\n1,2,Hold\n", "!row 2, column 3: `Hold` is not a variant"}});
  expect_files("<N>(x: Body[N])", "a.csv",
               {{"pos[1],live,pos.0\n2,TRUE,1\n4,0,3\n",
                 "2 [{pos: [1, 2], live: true}, {pos: [3, 4], live: false}]"}});
}

TEST_F(Data, AMatrixLeavesOutDatesAndTickers) {
  constexpr std::string_view kMatrix = "2 2 [[1.5, 2.0], [-3.0, 4.0]]";
  expect_files("<M, N>(x: f32[M, N])", "a.csv",
               {{"Date,a,b\n2024-01-02,1.5,2\n2024-01-03,-3,4\n", kMatrix},
                {",a,b\n2024-01-02 09:30:00+01:00,1.5,2\n2024-01-03T09:30,-3,4\n", kMatrix},
                {"Tag;a;b\n2.1.2024;1,5;2\n03.01.24;-3;4\n", kMatrix},
                {"1/2/2024,BRK.B,1.5,2\n3 Jan 2024,7203.T,-3,4\n", kMatrix},
                {"a,note,b\n1.5,,2\n-3,2024Q1,4\n", kMatrix},
                {"As of,2024-01-03\n\n,a,b\n,1.5,2\n,-3,4\n", kMatrix},
                {"a,b\n1,x\n", "!row 2, column 2"},
                {"a,b\n1,x\n1,y\n1,2\n", "!row 2, column 2"},
                {"a,b\n1,n/a\n1,n/a\n", "!row 2, column 2"},
                {"a,b\n1,$5\n1,$6\n", "!row 2, column 2"},
                {"a,b\n1,\u20AC5\n1,\u20AC6\n", "!row 2, column 2"},
                {"a,b\n1,EUR 5\n1,EUR 6\n", "!row 2, column 2"},
                {"a,b\n1,\u20135\n1,\u20136\n", "!row 2, column 2"},
                {"\uFF11,\uFF12\n3,4\n", "!row 1, column 1"},
                {"0,1\n1.5,2.0\n2.5,3.0\n", "!row 1, column 1: the row may be a header of numbers"},
                {"day,7203\n2024-01-02,1\n2024-01-03,2\n", "!may be a header of numbers"},
                {"0,1\n2,3\n4,5\n", "3 2 [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]"},
                {"a,b\n1,5%\n1,6%\n", "!row 2, column 2"},
                {"a,b\n1,1/2\n1,3/4\n", "!row 2, column 2"},
                {"a,b\n1,\n1,\n", "!row 2, column 2: the cell is empty"},
                {"Date,a\n20240102,1\n", "!row 1, column 1: `Date` may be the rows' labels"},
                {"t,a\nX,1\nY,2\nTotal,3\n", "!row 4, column 1: `Total` suggests a summary"}});
  expect_files("<N>(x: i8[N])", "a.csv",
               {{"day,x\n2024-01,1\n2024-02,2\n", "2 [1, 2]"}, {"x\n1,5\n2,5\n", "!`sep=;`"}});
}

TEST_F(Data, ATotalIsRefusedInAnyRow) {
  expect_files("<N>(x: i8[N])", "a.csv",
               {{"t,a\nX,1\nY,2\nTotal,3\nZ,4\n", "!row 4, column 1: `Total` suggests a summary"},
                {"t,a\nTOTALS:,3\nX,1\nY,2\n", "!row 2, column 1: `TOTALS:` suggests"},
                {"t,a\nX,1\n\nSub-total,1\nY,2\n", "!row 4, column 1: `Sub-total` suggests"},
                {"t,a\nTeetotal,1\nSUM,2\nTotalEnergies,3\n", "3 [1, 2, 3]"},
                {"t,a\nColgate Total,1\n\"Population, total\",2\nZ,3\n", "3 [1, 2, 3]"},
                {"t,a,note\nX,1,late\nY,2,three boxes in total\n", "2 [1, 2]"},
                {"sex,a\nTotal,1\nTotal,2\n", "2 [1, 2]"}});
  expect_files("<N>(x: (i8, i8)[N])", "a.csv",
               {{"0,t,1\n1,X,2\n1,Subtotal,2\n3,Y,4\n", "!row 3, column 2: `Subtotal` suggests"}});
}

TEST_F(Data, MoreLabelsSuggestASummaryInTheLastRow) {
  for (const std::string label :
       {"Total :", "Total\u00A0:", "-- Total --", "Sum :", "West Total", "Total (EUR)"}) {
    expect_files("<N>(x: i8[N])", "a.csv",
                 {{"t,a\nX,1\nY,2\n" + label + ",3\n", "!row 4, column 1"}});
  }
  expect_files("<N>(x: i8[N])", "a.csv",
               {{"t,a\nEast Total,1\nWest Total,2\nGrand Total,3\n", "!row 4, column 1"},
                {"t,a\nSubtotal,1\nSubtotal,2\nTotal,3\n", "!row 4, column 1"},
                {"t,a\nrequests_total,1\nrequests_total,2\n", "2 [1, 2]"}});
}

TEST_F(Data, AMatrixThatStartsWithYearsIsReadBack) {
  EXPECT_EQ(round_trip("(x: i16[3, 2])", "[[2000, 2001], [5, 6], [7, 8]]", "a.csv"),
            "+2000,2001\n5,6\n7,8\n");
}

TEST_F(Data, RisingWholeNumbersAboveFractionsMayBeAHeader) {
  std::string rows;
  for (int row = 0; row < 9; ++row) rows += "X,0.5,1.5,2.5\n";
  constexpr std::string_view kSignature = "<M>(x: f32[M, 3])";
  expect_files(kSignature, "a.csv",
               {{"name,1,5,30\n" + rows, "!row 1, column 1: the row may be a header of numbers"}});
  for (const char* top : {"name,a,b,c\nX,1,5,30\n", "X,1,1,1\n", "X,1.0,5,30\n"}) {
    EXPECT_EQ(bind(kSignature, {{file("a.csv", top + rows)}}).sizes, std::vector<int64_t>{10});
  }
}

TEST_F(Data, DecoratedNumbersAreNotLeftOutAsNames) {
  expect_files("<M, N>(x: f32[M, N])", "a.csv",
               {{"a,b\n1,kr 5\n1,kr 6\n", "!row 2, column 2"},
                {"a,b\n1,Rs. 5\n1,Rs. 6\n", "!row 2, column 2"},
                {"a,b\n1,R5.50\n1,R6.25\n", "!row 2, column 2"},
                {"a,b\n1,CHF 1'000\n1,CHF 2'000\n", "!row 2, column 2"},
                {"a,b\n1,EUR\u00A05\n1,EUR\u00A06\n", "!row 2, column 2"},
                {"a,b\n1,np.float64(1.5)\n1,np.float64(2.5)\n", "!row 2, column 2"},
                {"a,b\n1,tensor(1.5)\n1,tensor(2.5)\n", "!row 2, column 2"},
                {"t,a\nX,1\nY,3\nMean,2\n", "!row 4, column 1: `Mean` suggests a summary"},
                {"run,R2,MA(50)\nRun 1,1,2\nRun 2,3,4\n", "2 2 [[1.0, 2.0], [3.0, 4.0]]"}});
}

TEST_F(Data, FirstRowsThatLackTheirNumbersAreNotTakenForTitles) {
  const std::string days = "2024-01-03,A,1\n2024-01-04,A,2\n";
  expect_files("<N>(x: f32[N])", "a.csv",
               {{"day,t,x\n2024-01-01,A,\n2024-01-02,A,\n" + days, "!row 2, column 3: the cell is"},
                {"day,t,x\n2024-01-02,A,\n\n" + days, "!row 2, column 3: the cell is empty"},
                {"2024-01-02,A,NA\n" + days, "!row 1, column 3: `NA` is not a number"},
                {"day,t,x\n2024-01-02,A,\n", "!row 2, column 3: the cell is empty"},
                {"Prices,,\n" + days, "2 [1.0, 2.0]"},
                {"Prices,\nday,x\n", "0 []"}});
  constexpr std::string_view kMatrix = "2 2 [[1.0, 2.0], [3.0, 4.0]]";
  expect_files("<M, N>(x: f32[M, N])", "a.csv",
               {{",a,b\nX,n/a,n/a\nY,1,2\nZ,3,4\n", "!row 2, column 2: `n/a` is not a number"},
                {"X,,\nY,1,2\nZ,3,4\n", "!row 1, column 2: the cell is empty; if this row is a"},
                {"Prices,,\n,,\nY,1,2\nZ,3,4\n", kMatrix},
                {"Prices\nY,1,2\nZ,3,4\n", kMatrix},
                {"Prices,,\nDaily,,\nt,a,b\nY,1,2\nZ,3,4\n", kMatrix}});
}

TEST_F(Data, TheWholeTableDecidesItsDecimalMark) {
  constexpr std::string_view kVector = "2 [1234.0, 5678.5]";
  expect_files("<N>(x: f64[N])", "a.csv",
               {{"\"1,234\",\"5,678.5\"\n", kVector},
                {"1.234;5.678,5\n", kVector},
                {"1'234;5\u202F678,5\n", kVector},
                {"1234,\"5678,5\"\n", kVector},
                {"1.234;5.5\n", "2 [1.234, 5.5]"},
                {"1,234;5,678\n", "2 [1.234, 5.678]"},
                {"0,234\t5,678\n", "2 [0.234, 5.678]"},
                {"1.234;1.234.567\n", "2 [1234.0, 1234567.0]"},
                {"1.000;2.000\n", "!row 1, column 1: the point in `1.000` may be a decimal mark"},
                {"\"1,234\",5.5\n", "!use one decimal mark"},
                {"1;12.34.5\n", "!row 1, column 2"},
                {"1;100 200\n", "!row 1, column 2"}});
}

TEST_F(Data, AnIntegerIsNotTakenForAFractionByCustom) {
  expect_files("<N>(x: i64[N])", "a.csv",
               {{"1,000;2\n", "!row 1, column 1: `1,000` may have decimals or a thousands"},
                {"5\t2.000\n", "!row 1, column 2"},
                {"1,000;2,0\n", "2 [1, 2]"},
                {"1.000;2.000.000\n", "2 [1000, 2000000]"},
                {"1.000,2.000\n", "2 [1, 2]"}});
}

TEST_F(Data, OneColumnMayHaveDecimalCommas) {
  expect_files("<N>(x: f64[N])", "a.csv",
               {{"Rendite\r\n2\r\n-1,5\r\n1,5E-3\r\n", "3 [2.0, -1.5, 0.0015]"},
                {"0,015\n1,5\n", "2 [0.015, 1.5]"},
                {"x\n1,234\n5,678\n", "!may be a decimal mark or separate thousands"},
                {"x\n1,5\n", "!row 2, column 1: the comma may be a decimal mark or separate two"},
                {"sep=,\nx\n1,5\n", "2 [1.0, 5.0]"},
                {"1,5\n", "2 [1.0, 5.0]"},
                {"1,5\n2,5\n", "!`sep=;`"},
                {"a,b\n1,05\n2,05\n", "!a vector is one column or one row"}});
  expect_files("<M, N>(x: f64[M, N])", "a.csv",
               {{"Title\n1,5\n2,5\n", "2 2 [[1.0, 5.0], [2.0, 5.0]]"},
                {"x\n1,5\n0,015\n", "!row 2, column 1: the comma may be"}});
  expect_files("<N>(x: Layer<0>[N])", "a.csv", {{"gain\n1,5\n", "1 [{bias: [], gain: 1.5}]"}});
}

TEST_F(Data, TitlesDoNotChooseTheSeparator) {
  expect_files(
      "<M, N>(x: f64[M, N])", "a.csv",
      {{"Acme, Inc.\nMay 3, 2024\na;b\n1,5;2\n3;4,5\n", "2 2 [[1.5, 2.0], [3.0, 4.5]]"},
       {"Acme; London\nSales; net\n\na,b,c\n1,2,x; y\n3,4,z\n", "2 2 [[1.0, 2.0], [3.0, 4.0]]"}});
}

TEST_F(Data, AHeaderIsNotTakenForValues) {
  expect_files(
      "<M, N>(x: f64[M, N])", "a.csv",
      {{"firm,2023,2024\nA,1,2\nB,3,4\n", "!row 1, column 1: the row may be a header"},
       {"2023,2024\n2024,2025\n1,2\n", "3 2 [[2023.0, 2024.0], [2024.0, 2025.0], [1.0, 2.0]]"},
       {"firm,a\n3M,1\nAcme,2\nBolt,3\n", "3 1 [[1.0], [2.0], [3.0]]"},
       {"a,b\n3M,1\n2M,2\n", "!row 2, column 1"}});
  expect_files(
      "<N>(x: f64[N])", "a.csv",
      {{"0\n1.5\n1e-05\n", "!row 1, column 1: the row may be a header"},
       {"0\n0.5\n1\n", "3 [0.0, 0.5, 1.0]"},
       {"0.0\n0.5\n1.0\n", "3 [0.0, 0.5, 1.0]"},
       {"Returns\nret\n1\n", "!row 2, column 1: `ret` is not a number; if this row is the"},
       {"Returns\n\nret\n1\n", "1 [1.0]"}});
}

TEST_F(Data, ATableSuggestsItsType) {
  expect_files("<T: Any, N>(x: T[N])", "a.csv",
               {{"1\n2\n", "i64 2 [1, 2]"},
                {"1;2,5\n", "f64 2 [1.0, 2.5]"},
                {"TRUE\nfalse\n", "bool 2 [true, false]"}});
}

TEST_F(Data, ALateFaultIsFoundAndPlaced) {
  std::string rows;
  for (int row = 0; row < 500; ++row) rows += "1.25,1000000.5\r\n";
  expect_files("<M, N>(x: f32[M, N])", "a.csv",
               {{rows + "1,2,3\n", "!row 501 has 3 cells, but row 1 has 2"},
                {rows + "1,2x\n", "!row 501, column 2"},
                {rows + ",\n1,2\n", "!row 501, column 1: the row is empty"}});
}

/// Tables of a few megabytes, which are read in parts.
class LongTable : public Data {
 protected:
  static constexpr int kRows = 20'000;

  /// Row `i` holds `i` and `i + 0.5`, then `note`.
  static std::string rows(std::string_view note) {
    std::string text = "a,b,note\r\n";
    for (int i = 0; i < kRows; ++i) {
      text += fmt::format("{0},{0}.5,{1}\r\n{2}", i, note, i % 1000 == 0 ? "\r\n" : "");
    }
    return text;
  }

  const std::string long_note_ = std::string(100, 'x');
};

TEST_F(LongTable, EveryRowLandsInItsPlace) {
  // In the second, a part starts inside quotes, on a line that looks like a row.
  for (const std::string& note : {long_note_, "\"" + long_note_ + "\n1,2,x\n1,2,x\""}) {
    const Invocation call = bind("<M>(x: f64[M, 2])", {{file("a.csv", rows(note) + ",,\n")}});
    const Array& matrix = call.arguments[0].leaves[0];
    ASSERT_EQ(matrix.count(), 2 * kRows);
    for (int64_t k = 0; k < matrix.count(); ++k) {
      ASSERT_EQ(std::bit_cast<double>(matrix.get(k)), 0.5 * static_cast<double>(k));
    }
  }
}

TEST_F(LongTable, AFaultInAnyPartHasItsRow) {
  const std::string table = rows(long_note_);
  expect_files(
      "<M, N>(x: f64[M, N])", "a.csv",
      {{table + "1,2\n", "!row 20022 has 2 cells"},
       {table + "1,oops,x\n", "!row 20022, column 2"},
       {table + "1,\"2,5\",x\n", "!row 20022, column 2: it has `2,5`, but row 2, column 2"},
       {table + "1,2,Total\n", "!row 20022, column 3"},
       {table + "1,2,Total\n1,2,x\n", "!row 20022, column 3: `Total` suggests"},
       {table + "1,2,3\n", "!row 2, column 3"},
       {table + ",,\n" + std::string(2 << 20, '\n') + "1,2,x\n", "!row 20022, column 1"}});
}

TEST_F(Data, TabsAreWrittenToTsv) {
  EXPECT_EQ(round_trip("(x: i8[1, 2])", "[[1, 2]]", "a.tsv"), "1\t2\n");
}

TEST(ScalarText, PlainDecimalsOfEveryLengthAgreeWithTheExactReading) {
  std::mt19937_64 random(5);
  for (int i = 0; i < 40'000; ++i) {
    std::string text(2 + (random() % 21), '0');
    const uint64_t style = random() % 4;
    for (char& digit : text) {
      digit = style == 0 ? "09"[random() % 2] : static_cast<char>('0' + (random() % 10));
    }
    text[1 + (random() % (text.size() - 1))] = '.';
    if (style == 1) text[random() % text.size()] = "./:-, \xB0"[random() % 7];
    if (random() % 2 == 0) text.insert(0, "-");
    for (const ScalarKind kind : {ScalarKind::F32, ScalarKind::F64}) {
      ASSERT_EQ(data::read_scalar(text, kind), parse_number(text, kind)) << text;
    }
  }
}

TEST(ScalarText, TheQuickReadingAgreesWithTheExactOne) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 3000; ++i) {
    const auto bits = static_cast<uint32_t>(random() % 0x7F000000);
    // Halfway between two floats, where rounding twice would show.
    const double tie = (double{std::bit_cast<float>(bits)} + std::bit_cast<float>(bits + 1)) / 2;
    const auto integer = static_cast<int64_t>(random()) >> (random() % 64);
    for (const std::string& text :
         {fmt::format("{:.{}e}", tie, random() % 60), std::to_string(integer),
          fmt::format("{}e{}", integer, static_cast<int>(random() % 700) - 360)}) {
      for (const ScalarKind kind : {ScalarKind::F32, ScalarKind::F64}) {
        ASSERT_EQ(data::read_scalar(text, kind), parse_number(text, kind)) << text;
      }
    }
    for (const ScalarKind kind : {ScalarKind::I8, ScalarKind::U32, ScalarKind::U64}) {
      const std::string text = std::to_string(integer);
      ASSERT_EQ(data::read_scalar(text, kind), parse_number(text, kind)) << text;
    }
  }
}

}  // namespace
}  // namespace kera::data_tests
