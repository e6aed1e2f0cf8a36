// What the commands have in common to say: diagnostics and traps, as text and as JSON.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "cli/json.h"
#include "runtime/driver/program.h"

namespace kera::cli {

/// Throws UserError if standard output does not take it all.
void write_output(std::string_view text);
void write_json(const Json& document);
void write_error(std::string_view text);
/// The status and the message with which an exception ends a command.
UserError as_user_error(const std::exception& thrown);
/// With `--json` a failure is the one document, and it then has these members too. For what a run
/// had produced before it failed.
void keep_beside_failure(JsonObject members);
/// Says why the command ends, and gives `status`.
ExitStatus report_failure(bool json, ExitStatus status, const std::string& message);

/// Gathers the diagnostics of one or more programs.
class DiagnosticReport {
 public:
  explicit DiagnosticReport(bool json) : json_(json) {}

  /// Text goes to standard error at once. What two programs report of one imported file shows once.
  void add(const Program& program) { add(program.sources(), program.diagnostics()); }
  void add(const SourceMap& sources, const Diagnostics& diagnostics);
  /// For the member "diagnostics".
  Json as_json() const { return items_; }

 private:
  bool json_;
  std::vector<Json> items_;
  std::set<std::string> seen_;
};

/// Shows the program's diagnostics, and returns whether it can be used.
bool is_accepted(const Program& program, const Options& options);

/// The message and its trace, on lines of their own.
std::string trap_as_text(const Program& program, const Trap& trap);
Json trap_as_json(const Program& program, const Trap& trap);

}  // namespace kera::cli
