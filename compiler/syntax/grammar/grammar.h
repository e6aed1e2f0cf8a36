// The grammar's rules, as its files call one another. A rule that returns a Marker always makes a
// node, an empty Missing one if need be.
#pragma once

#include <cstddef>
#include <functional>

#include "syntax/grammar/parser.h"

namespace kera::syntax::grammar {

// items.cpp
void source_file(Parser& p);
void attributes(Parser& p);
/// Reports an item inside a block, and passes over it.
void nested_item(Parser& p);

// types.cpp
Marker type(Parser& p);
/// `-> Type`, if it is there.
void result_type(Parser& p);
void generic_arguments(Parser& p);
void path(Parser& p);
/// Takes a `.`, or reports the `::` written for it.
void dot(Parser& p);
Marker pattern(Parser& p);

// statements.cpp
Marker block(Parser& p);
/// The block after a head, such as a signature or a condition, even if the head failed.
void body(Parser& p);
bool at_block_like(const Parser& p);
/// A block, `if`, `match`, `for` or `while`.
Marker block_like(Parser& p);

// expressions.cpp
/// In the head of an `if`, `match`, `for` or `while`, a `{` starts the body.
enum class Context : uint8_t { Anywhere, Head };
bool starts_expression(Kind kind);
Marker expression(Parser& p, Context context = Context::Anywhere);
/// An expression that ends at its closing brace if it starts as a block-like one.
Marker statement_expression(Parser& p);
/// One that stops before any `>`.
void size_expression(Parser& p);
/// `i in a..b`.
void generator(Parser& p, Context context);

// primaries.cpp
Marker primary(Parser& p, Context context);
Marker literal(Parser& p);

// lists.cpp
struct ListShape {
  size_t count = 0;
  bool has_comma = false;

  /// As opposed to one element in parentheses.
  bool is_tuple() const { return count != 1 || has_comma; }
};
/// `open`, elements between commas, and the matching closer. An element returns whether it needs
/// a comma after it. A failure in one element ends at the next.
ListShape separated(Parser& p, Kind open, const std::function<bool()>& element);
ListShape list(Parser& p, Kind open, const std::function<void()>& element);
/// Fails because the bracket at `opener` is never closed.
void unclosed(Parser& p, size_t opener);
void name(Parser& p, std::string_view what);
/// A name that may be a keyword.
void word(Parser& p, std::string_view what);

}  // namespace kera::syntax::grammar
