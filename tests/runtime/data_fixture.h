// Binds words and files to a signature, and shows what they gave as text.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "../support/scratch_folder.h"
#include "base/error.h"
#include "base/files.h"
#include "graph/format.h"
#include "runtime/data/arguments.h"
#include "runtime/data/formats.h"
#include "runtime/data/results.h"
#include "runtime/driver/program.h"

namespace kera::data_tests {

using std::string_literals::operator""s;
using Words = std::vector<std::string>;

inline constexpr std::string_view kTypes = R"(
enum Side { Buy, Sell }
enum Payoff { Call(f64), Basket(i8[2]), Forward }
struct Trade { id: u64, unit_price: f32, side: Side }
struct Body { pos: i16[2], live: bool }
struct Layer<D> { bias: f16[D], gain: bf16 }
struct Model<L, D> { h: Layer<D>[L], step: i64 }
struct Named { é𐐀: bool, at: (i8, i8) }
)";

inline std::string npy(std::string_view descriptor, std::string_view shape, std::string_view data,
                       std::string_view fortran = "False", char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         descriptor, fortran, shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + std::string(data);
}

class Data : public testing::Test {
 protected:
  std::string path(std::string_view name) const { return folder_.file(name); }
  std::string file(std::string_view name, std::string_view bytes) const {
    write_file(path(name), bytes);
    return path(name);
  }

  /// Binds the words to `pub fn f` + `signature`.
  Invocation bind(std::string_view signature, const ArgumentWords& words) {
    program_.emplace("test.kera", fmt::format("{}pub fn f{} {{}}", kTypes, signature));
    return bind_arguments(program_->module(), program_->entry("f"), words);
  }
  TypeTable& types() { return program_.value().module().graph.types; }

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
    const Invocation call = bind(signature, {{word}});
    write_file(path(name), data::file_contents(types(), call.arguments[0], name));
    EXPECT_EQ(read(signature, {path(name)}), read(signature, {word}));
    return read_file(path(name));
  }

 private:
  ScratchFolder folder_;
  std::optional<Program> program_;
};

}  // namespace kera::data_tests
