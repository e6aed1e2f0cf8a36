// `kera check`: diagnostics, and what their codes mean.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/project.h"
#include "cli/report.h"

namespace kera::cli {
namespace {

/// Breaks long lines at spaces, and leaves indented ones, which are examples, as they are.
std::string wrapped(std::string_view text) {
  constexpr size_t kWidth = 80;
  std::string lines;
  while (!text.empty()) {
    size_t end = std::min(text.find('\n'), text.size());
    if (end > kWidth && !text.starts_with(' ')) end = std::min(end, text.rfind(' ', kWidth));
    lines.append(text.substr(0, end)).push_back('\n');
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

ExitStatus explain(std::string code, bool json) {
  if (code.starts_with('e')) code[0] = 'E';
  const auto info = std::ranges::find(all_codes(), code, &CodeInfo::number);
  if (info == all_codes().end()) {
    throw UserError(ExitStatus::BadInput,
                    fmt::format("no error has the code '{}'; codes look like E0010", code));
  }
  if (json) {
    write_json(JsonObject().add("code", code).add("explanation", info->explanation));
  } else {
    write_output(fmt::format("{}: {}\n\n{}", code, info->name, wrapped(info->explanation)));
  }
  return ExitStatus::Success;
}

}  // namespace

ExitStatus check(const Options& options) {
  if (options.explain.has_value() == !options.files.empty()) {
    throw UserError(ExitStatus::BadInput, "`kera check` takes either files or --explain CODE");
  }
  if (options.explain) return explain(*options.explain, options.json);

  DiagnosticReport report(options.json);
  bool is_rejected = false;
  for (const std::string& file : source_files(options.files)) {
    const Program program(file);
    report.add(program);
    is_rejected |= program.is_rejected();
  }
  if (options.json) write_json(JsonObject().add("diagnostics", report.as_json()));
  return is_rejected ? ExitStatus::Rejected : ExitStatus::Success;
}

}  // namespace kera::cli
