// `kera log`.
#include <fmt/core.h>

#include "base/files.h"
#include "cli/report.h"
#include "runtime/data/input_error.h"
#include "runtime/security/audit_log.h"

namespace kera::cli {

ExitStatus verify_log(const Options& options) {
  const std::optional<Digest> wanted =
      options.expect ? Digest::from_hex(*options.expect) : std::nullopt;
  if (options.expect && !wanted) data::bad_input("--head takes 64 hexadecimal digits");
  const std::string text = read_file(options.file);
  const security::AuditTrail trail =
      data::in_context(options.file, [&] { return security::verify_trail(text); });
  const std::string head = trail.head().hex();
  if (wanted && trail.head() != *wanted) {
    throw UserError(
        ExitStatus::Rejected,
        fmt::format("{}: the audit log is another run's, or was rewritten: its head is {}",
                    options.file, head));
  }
  if (options.json) {
    write_json(JsonObject()
                   .add("head", head)
                   .add("events", trail.count)
                   .add("kept", trail.entries.size()));
  } else {
    write_output(fmt::format("head    {}\nevents  {}\nkept    {}\n", head, trail.count,
                             trail.entries.size()));
  }
  return ExitStatus::Success;
}

}  // namespace kera::cli
