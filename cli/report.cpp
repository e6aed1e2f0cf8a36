#include "cli/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "graph/trap_pattern.h"

namespace kera::cli {
namespace {

/// Of one program, as text; JSON has them all.
constexpr size_t kMostShown = 100;

JsonObject& beside_failure() {
  static JsonObject members;
  return members;
}

bool errors_are_coloured() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         terminal != nullptr && std::string_view(terminal) != "dumb";
}

JsonObject& add_place(JsonObject& object, const SourceMap& sources, Span span) {
  if (!span.file) return object;
  const SourceFile& file = sources[span.file];
  return object.add("file", file.path)
      .add("line", file.line_of(span.begin))
      .add("column", file.column_of(span.begin))
      .add("end_line", file.line_of(span.end))
      .add("end_column", file.column_of(span.end));
}

Json to_json(const SourceMap& sources, const Diagnostic& diagnostic) {
  JsonObject object;
  object.add("severity", "error")
      .add("code", code_number(diagnostic.code))
      .add("message", diagnostic.message);
  add_place(object, sources, diagnostic.span);
  if (!diagnostic.caption.empty()) object.add("label", diagnostic.caption);
  std::vector<Json> notes;
  notes.reserve(diagnostic.notes.size());
  for (const Label& note : diagnostic.notes) {
    notes.push_back(add_place(JsonObject().add("message", note.text), sources, note.span));
  }
  object.add("notes", notes);
  if (!diagnostic.advice.empty()) object.add("help", diagnostic.advice);
  if (const std::optional<Fix>& fix = diagnostic.fix) {
    JsonObject edit;
    edit.add("title", fix->title).add("replacement", fix->replacement);
    object.add("fix", add_place(edit, sources, fix->span));
  }
  return object;
}

}  // namespace

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  throw UserError(ExitStatus::MachineFailure,
                  "cannot write to standard output: " + std::generic_category().message(errno));
}

void write_json(const Json& document) { write_output(document.text() + "\n"); }

void write_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

UserError as_user_error(const std::exception& thrown) {
  if (const auto* known = dynamic_cast<const UserError*>(&thrown)) return *known;
  if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr)
    return {ExitStatus::MachineFailure, "out of memory"};
  return {ExitStatus::Bug, std::string("this is a bug in Kera: ") + thrown.what()};
}

void keep_beside_failure(JsonObject members) { beside_failure() = std::move(members); }

ExitStatus report_failure(bool json, ExitStatus status, const std::string& message) {
  write_error("error: " + message + "\n");
  if (json) {
    const Json error = JsonObject().add("status", static_cast<int>(status)).add("message", message);
    // Not `write_output`, whose failure may be the one being reported.
    std::puts(Json(beside_failure().add("error", error)).text().c_str());
  }
  return status;
}

void DiagnosticReport::add(const SourceMap& sources, const Diagnostics& diagnostics) {
  const std::deque<Diagnostic>& all = diagnostics.all();
  const size_t shown = json_ ? all.size() : std::min(all.size(), kMostShown);
  for (size_t i = 0; i < shown; ++i) {
    Json item = to_json(sources, all[i]);
    if (!seen_.insert(item.text()).second) continue;
    items_.push_back(std::move(item));
    if (!json_) write_error(render(sources, all[i], errors_are_coloured()) + "\n");
  }
  if (shown < all.size()) {
    write_error(fmt::format("and {} more; --json lists them all\n", all.size() - shown));
  }
}

bool is_accepted(const Program& program, const Options& options) {
  const bool is_document = options.json && program.is_rejected();
  DiagnosticReport report(is_document);
  report.add(program);
  if (is_document) write_json(JsonObject().add("diagnostics", report.as_json()));
  return !program.is_rejected();
}

std::string trap_as_text(const Program& program, const Trap& trap) {
  std::vector<Position> trace = trap.trace;
  for (Position& position : trace) position = program.locate(position);
  return fmt::format("trap: {}\n{}", trap.message, trace_as_text(trace));
}

Json trap_as_json(const Program& program, const Trap& trap) {
  std::vector<Json> trace;
  for (const Position& stored : trap.trace) {
    const Position at = program.locate(stored);
    trace.push_back(
        JsonObject().add("file", at.file).add("line", at.line).add("column", at.column));
  }
  return JsonObject().add("message", trap.message).add("trace", trace);
}

}  // namespace kera::cli
