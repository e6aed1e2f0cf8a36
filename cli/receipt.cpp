#include "cli/receipt.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/printable.h"
#include "cli/circuit.h"
#include "cli/identity.h"
#include "cli/permissions.h"
#include "cli/ranks.h"
#include "cli/report.h"
#include "runtime/data/input_error.h"
#include "runtime/receipt/record.h"
#include "runtime/receipt/verify.h"

namespace kera::cli {
namespace {

namespace fs = std::filesystem;
using data::bad_input;
using receipt::Link;

/// A run may observe any number of effects, so only a pipe or a device, which may never end, has a
/// limit.
std::string read_receipt_bytes(const std::string& path) {
  constexpr size_t kLongestStream = size_t{1} << 30;
  std::error_code ignored;
  return read_file(path, fs::is_regular_file(path, ignored) ? SIZE_MAX : kLongestStream);
}

receipt::Evidence evidence_of(const Options& options, Supervisor& supervisor, Program* program) {
  const ReceiptWords& given = options.receipt;
  receipt::Evidence evidence{
      .program = program,
      .expected = expected_fingerprint(options),
      .entry = options.entry,
      .checks_inputs = given.results.empty() || !options.words.arguments.empty(),
      .words = options.words,
      .input_folders = {".", fs::path(given.path.value()).parent_path()},
      .result_files = given.results};
  for (const std::string& path : given.keys)
    evidence.keys.push_back(receipt::PublicKey::read(path));
  for (const auto& [effect, scope] : supervisor.manager().policy().capabilities) {
    if (effect == Effect::FsRead) evidence.granted_folders.push_back(scope);
  }
  if (const auto& log = options.permissions.audit_log) evidence.log = read_file(*log);
  if (given.no_replay || !given.results.empty()) return evidence;
  evidence.replay = [&options, &supervisor](security::RunRequest& request) {
    const security::RunRequest usual =
        request_of(options, request.program, request.entry, request.invocation);
    request.compile = usual.compile;
    request.confined = usual.confined;
    if (request.stream != nullptr && options.job.ranks > 1)
      bad_input("the receipt is of a stream, which is replayed in one process");
    const CircuitRun circuit(request, options);
    share_request(options, supervisor.manager().policy(), request);
    return supervisor.launch(request);
  };
  return evidence;
}

/// How the run was made, which no replay can confirm.
std::string account_of(const receipt::Receipt& claims) {
  const security::Isolation& isolation = claims.isolation;
  const char* confined = isolation.missing.empty() ? "in the sandbox" : "in part of the sandbox";
  std::string granted;
  for (const std::string& each : claims.capabilities)
    granted += (granted.empty() ? "" : ", ") + each;
  return printable(fmt::format("it says that the run {} on {}, {}, and was granted {}{}",
                               claims.trapped ? "trapped" : "was", claims.target,
                               isolation.layers.empty() ? "without a sandbox" : confined,
                               granted.empty() ? "nothing" : granted,
                               claims.resumed.empty() ? "" : "; it was resumed from a checkpoint"));
}

void show(const Options& options, const receipt::Receipt& claims, const receipt::Verdict& verdict) {
  std::string text;
  std::vector<std::string_view> unchecked;
  JsonObject links;
  for (size_t k = 0; k < receipt::kLinkCount; ++k) {
    const std::string_view name = name_of(static_cast<Link>(k));
    const auto& [state, detail] = verdict.findings.at(k);
    text += fmt::format("{:<11}{:<11}{}\n", name, name_of(state), detail);
    if (state == receipt::State::Unchecked) unchecked.push_back(name);
    links.add(name, JsonObject().add("state", name_of(state)).add("detail", detail));
  }
  const std::optional<Link> broken = verdict.broken();
  if (options.json) {
    JsonObject document;
    document.add("verified", verdict.is_verified());
    if (broken) document.add("broken", name_of(*broken));
    document.add("links", links).add("replayed", verdict.was_replayed);
    return write_json(document.add("fingerprint", claims.call.module).add("digest", claims.digest));
  }
  write_output(text);
  if (!verdict.is_verified()) return;
  write_output(fmt::format(
      "verified {} of the {} links of {}{}{}\n{}\n", receipt::kLinkCount - unchecked.size(),
      receipt::kLinkCount, options.receipt.path.value(),
      unchecked.empty() ? "" : "; unchecked: ", fmt::join(unchecked, ", "), account_of(claims)));
}

}  // namespace

ReceiptWriter::ReceiptWriter(const Options& options, security::RunRequest& request)
    : options_(options), request_(request) {
  const ReceiptWords& given = options.receipt;
  if (given.signing_key && !given.path)
    bad_input("--sign signs a receipt; name one with --receipt");
  if (!given.path) return;
  call_ = receipt::describe_call(request.program.module(), request.entry, request.invocation,
                                 options.words.arguments, request.stream);
  check_record_path(options, "--receipt", *given.path);
  if (given.signing_key) receipt::SigningKey::check(*given.signing_key);
  receipt::prepare(request);
}

void ReceiptWriter::write(const security::RunReport& report,
                          security::SecurityManager& manager) const {
  if (!call_) return;
  std::optional<receipt::SigningKey> key;
  if (options_.receipt.signing_key) key = receipt::SigningKey::read(*options_.receipt.signing_key);
  receipt::Receipt made = receipt::record(*call_, request_.compile, report, manager);
  for (size_t k = 0; k < std::min(made.results.size(), request_.outputs.size()); ++k)
    made.results[k].file = request_.outputs[k];
  write_file(options_.receipt.path.value(), write_receipt(made, key ? &*key : nullptr));
}

ExitStatus verify_receipt(const Options& options, Supervisor& supervisor, Program* program) {
  const ReceiptWords& given = options.receipt;
  const std::string& path = given.path.value();
  if (program == nullptr && given.keys.empty() && given.results.empty() &&
      !options.permissions.audit_log && !options.expect) {
    bad_input("there is nothing to check {} against; name the program, or give --key", path);
  }
  const receipt::Document document = receipt::read_receipt(read_receipt_bytes(path), path);
  const receipt::Verdict verdict =
      receipt::verify(document, evidence_of(options, supervisor, program));
  show(options, document.receipt, verdict);
  if (verdict.is_verified()) return ExitStatus::Success;
  if (const std::optional<Link> broken = verdict.broken()) {
    write_error(fmt::format("error: {}: the {} link is broken\n", path, name_of(*broken)));
  } else {
    write_error(
        fmt::format("error: {} is not verified: no link is broken, but anyone could have "
                    "written it; give --key, or replay the run\n",
                    path));
  }
  return ExitStatus::Rejected;
}

}  // namespace kera::cli
