// `kera run`.
#include "cli/checkpoints.h"
#include "cli/circuit.h"
#include "cli/commands.h"
#include "cli/identity.h"
#include "cli/permissions.h"
#include "cli/ranks.h"
#include "cli/receipt.h"
#include "cli/report.h"
#include "cli/supervisor.h"
#include "runtime/data/results.h"

namespace kera::cli {
namespace {

void show_text(const Options& options, const security::RunReport& report,
               const std::optional<CircuitReport>& circuit) {
  if (circuit) write_error(circuit->text());
  write_output(report.text);
  if (options.digest) write_output(report.digest + "\n");
}

JsonObject as_json(const Options& options, const Program& program,
                   const security::RunReport& report, const std::string& printed,
                   const std::optional<CircuitReport>& circuit) {
  JsonObject document;
  document.add("printed", printed);
  if (report.trap) {
    document.add("results", std::vector<Json>()).add("trap", trap_as_json(program, *report.trap));
  } else if (options.outputs.empty()) {
    document.add("results", Json::verbatim(report.text));
  }
  if (options.digest) document.add("digest", report.digest);
  if (circuit) document.add("circuit", circuit->json());
  return document;
}

/// Gives the failure of the log or of the receipt, which must not cost a long run its results.
std::optional<UserError> finish_records(const ReceiptWriter& receipt, Supervisor& supervisor,
                                        const security::RunReport& report) {
  const std::optional<UserError>& of_log = supervisor.log_failure();
  try {
    receipt.write(report, supervisor.manager());
  } catch (const UserError& error) {
    if (!of_log) return error;
    report_failure(false, error.status(), error.what());
  }
  return of_log;
}

}  // namespace

ExitStatus run(const Options& options) {
  check_circuit_options(options);
  check_checkpoint_options(options);
  Supervisor supervisor(options, options.permissions.audit_log);
  Program program(options.file);
  if (!is_accepted(program, options)) return ExitStatus::Rejected;
  require_expected(program, options);
  Module& module = program.module();
  const Export& entry = program.entry(options.entry_name());
  supervisor.admit(module, entry);
  BoundCall call(program, entry, options);
  Invocation& invocation = call.invocation();
  check_output_paths(module, entry, invocation, options.outputs, call.samples());

  security::RunRequest request = request_of(options, program, entry, invocation);
  request.stream = call.stream();
  const CircuitRun circuit(request, options);
  request.outputs = options.outputs;
  request.takes_digest = options.digest;
  if (options.outputs.empty())
    request.text = options.json ? security::ResultText::Json : security::ResultText::Lines;
  std::string printed;
  request.print = [&](std::string_view line) {
    if (!options.json) return write_output(std::string(line) + "\n");
    printed.append(line).push_back('\n');
  };
  const ReceiptWriter receipt(options, request);
  share_request(options, supervisor.manager().policy(), request);
  Checkpoints checkpoints(options, request, invocation);
  security::RunReport report;
  try {
    report = supervisor.launch(request);
  } catch (...) {
    keep_beside_failure(JsonObject().add("printed", printed));
    throw;
  }
  checkpoints.clear_progress();

  const std::optional<UserError> failure = finish_records(receipt, supervisor, report);
  const std::optional<CircuitReport> figures = circuit.report(report.clocks);
  if (report.trap) write_error(trap_as_text(program, *report.trap));
  if (options.json) {
    JsonObject document = as_json(options, program, report, printed, figures);
    failure ? keep_beside_failure(std::move(document)) : write_json(document);
  } else {
    show_text(options, report, figures);
  }
  if (failure) throw UserError(*failure);
  return report.trap ? ExitStatus::Trapped : ExitStatus::Success;
}

}  // namespace kera::cli
