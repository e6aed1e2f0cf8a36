// A data file as an argument. An input's first byte picks the format and its second the type.
// What is read must come back the same from a file that Kera writes.
#include <unistd.h>

#include <algorithm>

#include "base/open_files.h"
#include "readers.h"
#include "runtime/data/arguments.h"
#include "runtime/data/digest.h"
#include "runtime/data/formats.h"
#include "runtime/data/value_file.h"
#include "runtime/driver/program.h"
#include "support.h"

namespace kera::fuzz {
namespace {

constexpr std::array kNames{"input.csv", "input.tsv", "input.json",
                            "input.npy", "input.npz", "input.safetensors"};

constexpr std::string_view kTakers = R"(
struct Row { id: u32, price: f64, open: bool }
struct Body { at: f32[2], mass: bf16, kind: (i8, f16) }
struct Model<N> { bias: f32[N], bodies: Body[2] }
enum Shape { Dot, Circle(f32), Box(i16[2]) }
pub fn scalar(x: i64) {}
pub fn vector<N>(x: f64[N]) {}
pub fn matrix<T: Num, M, N>(x: T[M, N]) {}
pub fn cube<N>(x: u8[N, 2 * N, 1]) {}
pub fn table<N>(x: Row[N]) {}
pub fn bodies<N>(x: Body[N]) {}
pub fn model<N>(x: Model<N>) {}
pub fn shapes<N>(x: Shape[N]) {}
)";
/// For each of those, in order.
constexpr std::array kTakerNames{"scalar", "vector", "matrix", "cube",
                                 "table",  "bodies", "model",  "shapes"};
constexpr std::array kLiterals{
    "-12",
    "[1.5, -2e-300, inf, nan]",
    "[[1, 2, 3], [4, 5, 6.5]]",
    "[[[1], [255]]]",
    "[{id: 1, price: 10.25, open: true}, {id: 2, price: 1e6, open: false}]",
    "[{at: [1, 2], mass: 3, kind: [4, 5]}]",
    "{bias: [1], bodies: [{at: [1, 2], mass: 3, kind: [4, 5]}, {at: [0, 0], mass: 1, kind: [0, "
    "0]}]}",
    "['Dot', {Circle: [2]}, {Box: [[1, 2]]}]",
};

Program& takers() {
  static Program program("takers.kera", std::string(kTakers));
  return program;
}

Value argument(size_t taker, const std::string& word) {
  const Export& entry = takers().entry(kTakerNames.at(taker));
  return std::move(bind_arguments(takers().module(), entry, {{word}}).arguments.at(0));
}

/// Only a name tells the format, so the file in memory gets one.
Value argument(size_t taker, const char* name, std::string_view contents) {
  const Descriptor file = memory_file(contents);
  const std::string link = scratch_folder() + "/" + name;
  unlink(link.c_str());
  KERA_CHECK(symlink(path_of(file).c_str(), link.c_str()) == 0, "cannot make a link");
  return argument(taker, link);
}

void check_round_trip(const Value& value, const char* name) {
  TypeTable& types = takers().module().graph.types;
  // An empty tensor may have 2^62 empty rows.
  const auto is_empty = [](const Array& leaf) { return leaf.count() == 0; };
  if (std::ranges::any_of(value.leaves, is_empty)) return;
  if (!accepts([&] { data::check_file_type(types, value.type, name); })) return;
  Value back{value.type, {}};
  for (const Array& leaf : value.leaves) back.leaves.emplace_back(leaf.kind(), leaf.shape());
  read_value_file(types, name, memory_file(data::file_contents(types, value, name)).get(), back);
  KERA_CHECK(value_digest(types, back) == value_digest(types, value), "a file changes the value");
}

std::string seed(size_t format, size_t taker, std::string_view contents) {
  return std::string{static_cast<char>(format), static_cast<char>(taker)}.append(contents);
}

}  // namespace

bool read_data(std::string_view input) {
  if (input.size() < 2) return false;
  const char* name = kNames.at(static_cast<uint8_t>(input[0]) % kNames.size());
  const size_t taker = static_cast<uint8_t>(input[1]) % kTakerNames.size();
  Value value;
  if (!accepts([&] { value = argument(taker, name, input.substr(2)); })) return false;
  check_round_trip(value, kNames.at(input.size() % kNames.size()));
  return true;
}

std::vector<std::string> data_seeds() {
  using namespace std::string_view_literals;
  std::vector<std::string> seeds{
      seed(0, 4, "\xEF\xBB\xBFsep=;\r\nReport\r\n\r\nID;\"Price\";Open\r\n1;\"1.234,50\";yes\r\n"),
      seed(0, 4, "id,price,open\n# note\n1,\"$1,234.50\",TRUE\n2,(3.5),0\nTotal,1231,\n"),
      seed(0, 2, ",a,b\n0,1.5,2\n1,12%,-0x1p3\n"),
      seed(0, 1, "\xFF\xFEx\0\n\0001\0.\0005\0\n\0"sv),
      seed(0, 1, "0.123456789012345678\n1234567.125\n-9.87654321e-5\n0.123456789012345678\n"),
      seed(2, 4, "/* a */ {\"id\": [1,], '\\u0070rice': [2.5], open: [True]} // b"),
  };
  const TypeTable& types = takers().module().graph.types;
  for (size_t taker = 0; taker < kLiterals.size(); ++taker) {
    const Value value = argument(taker, kLiterals.at(taker));
    for (size_t format = 0; format < kNames.size(); ++format) {
      accepts([&] {
        seeds.push_back(seed(format, taker, data::file_contents(types, value, kNames.at(format))));
      });
    }
  }
  return seeds;
}

}  // namespace kera::fuzz
