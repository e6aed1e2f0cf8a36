#include "verilog/source_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "opt/trace.h"

namespace kera::verilog {
namespace {

constexpr size_t kLongestQuoted = 100;

std::string_view stripped(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

/// "error" of `let error = ...`, and "pid.sum" of `pid.sum += ...`.
std::string name_set_by(std::string_view line) {
  const bool declares = line.starts_with("let ") || line.starts_with("var ");
  if (declares) line.remove_prefix(std::min(line.find_first_not_of(" (", 3), line.size()));
  const std::string_view name = line.substr(0, line.find_first_of(" \t[](){}:;,=+-*/%&|^<>!@"));
  std::string_view rest = line.substr(name.size());
  if (rest.starts_with('[')) rest.remove_prefix(rest.find(']') + 1);
  rest = stripped(rest);
  rest.remove_prefix(std::min(rest.find_first_not_of("+-*/%&|^"), rest.size()));
  const bool assigns = rest.starts_with('=') && !rest.starts_with("==") && !rest.starts_with("=>");
  return declares || assigns ? std::string(name) : "";
}

Source source_at(const Position& position, const SourceMap* sources) {
  Source source{.place = fmt::format("{}:{}", position.file, position.line)};
  const SourceFile* file = sources != nullptr ? sources->find(position.file) : nullptr;
  if (file == nullptr || position.line == 0 || position.line > file->line_starts.size())
    return source;
  std::string_view line = std::string_view(file->text).substr(file->line_starts[position.line - 1]);
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  size_t length = std::min({line.find('\n'), line.size(), 4 * kLongestQuoted});
  line = stripped(line.substr(0, length));
  source.name = name_set_by(line);
  length = std::min(line.size(), kLongestQuoted);
  while (length < line.size() && is_continuation_byte(line[length])) ++length;
  source.text = std::string(line.substr(0, length)) + (length < line.size() ? "..." : "");
  return source;
}

}  // namespace

Describe describer(const Positions& positions, std::vector<Site> sites, const SourceMap* sources) {
  return [&positions, sites = std::move(sites), sources](int64_t origin) {
    const std::vector<Position> trace = trace_of(positions, sites, origin);
    Source found;
    for (const Position& position : trace) {
      if (position.file.starts_with("<std>/") && &position != &trace.back()) continue;
      const Source source = source_at(position, sources);
      if (found.place.empty()) found = source;
      // The last line of a function sets nothing, but the line that calls it may.
      found.name = source.name;
      if (!found.name.empty()) break;
    }
    return found;
  };
}

}  // namespace kera::verilog
