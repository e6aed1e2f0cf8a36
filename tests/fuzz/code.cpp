#include "code.h"

#include <algorithm>
#include <cctype>
#include <cstddef>

namespace kera::fuzz {
namespace {

// A span is kOpen, the plain text, kBody, the code, kClose.
constexpr char kOpen = '\1';
constexpr char kBody = '\2';
constexpr char kClose = '\3';

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

}  // namespace

Code fill(std::string_view pattern, std::initializer_list<std::string_view> parts) {
  Code code;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '$') {
      code += parts.begin()[pattern[++at] - '0'];
    } else {
      code += pattern[at];
    }
  }
  return code;
}

Code join(const std::vector<Code>& parts, std::string_view separator) {
  Code code;
  for (const Code& part : parts) code.append(&part == parts.data() ? "" : separator).append(part);
  return code;
}

Code in_span(std::string_view code, std::string_view plain) {
  return Code(1, kOpen).append(plain).append(1, kBody).append(code).append(1, kClose);
}

std::string without_spans(std::string_view code) {
  std::string text;
  for (size_t at = 0; at < code.size(); ++at) {
    if (code[at] == kOpen) {
      at = code.find(kBody, at);
    } else if (code[at] != kClose) {
      text += code[at];
    }
  }
  return text;
}

std::vector<CodeSpan> spans_of(std::string_view code) {
  std::vector<CodeSpan> spans;
  std::vector<size_t> open;
  for (size_t at = 0; at < code.size(); ++at) {
    if (code[at] == kOpen) {
      open.push_back(spans.size());
      spans.push_back({at, 0, code.substr(at + 1, code.find(kBody, at) - at - 1)});
    } else if (code[at] == kClose) {
      CodeSpan& span = spans[open.back()];
      open.pop_back();
      const size_t body = span.begin + span.plain.size() + 2;
      span.end = at + 1;
      span.body = code.substr(body, at - body);
    }
  }
  return spans;
}

bool is_name(std::string_view text) { return std::ranges::all_of(text, is_letter); }

bool mentions(std::string_view text, std::string_view name) {
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || !is_letter(text[at - 1])) && (end == text.size() || !is_letter(text[end]))) {
      return true;
    }
  }
  return false;
}

std::string indented(std::string_view text) {
  std::string result;
  ptrdiff_t depth = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const ptrdiff_t steps = depth - (line.starts_with('}') ? 1 : 0);
    result.append(line == "\n" ? 0 : 4 * steps, ' ').append(line);
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
  }
  return result;
}

}  // namespace kera::fuzz
