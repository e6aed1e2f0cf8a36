// Source text that remembers how it can be simplified.
//
// Each expression and statement lies in a *span*, which also holds the plainest text that could
// stand in its place. Spans with the same plain text have the same type.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace kera::fuzz {

using Code = std::string;

/// Replaces `$0` to `$9`. Unlike a call's arguments, the parts are evaluated in order, so a seed
/// gives the same program whichever compiler built the generator.
Code fill(std::string_view pattern, std::initializer_list<std::string_view> parts);
Code join(const std::vector<Code>& parts, std::string_view separator = ", ");

Code in_span(std::string_view code, std::string_view plain);
std::string without_spans(std::string_view code);

struct CodeSpan {
  /// In the code, with the marks around the span.
  size_t begin = 0;
  size_t end = 0;
  std::string_view plain;
  std::string_view body;
};
/// Outer before inner, in order of position.
std::vector<CodeSpan> spans_of(std::string_view code);

bool is_name(std::string_view text);
bool mentions(std::string_view text, std::string_view name);
/// Indents each line by the braces that are open.
std::string indented(std::string_view text);

}  // namespace kera::fuzz
