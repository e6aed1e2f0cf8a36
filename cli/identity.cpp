// The commands about what a program is: `fingerprint` and `verify`.
#include "cli/identity.h"

#include <fmt/format.h>

#include "cli/receipt.h"
#include "cli/report.h"
#include "graph/fingerprint.h"
#include "runtime/data/input_error.h"
#include "runtime/driver/capabilities.h"
#include "runtime/explain/record.h"

namespace kera::cli {

std::optional<Digest> expected_fingerprint(const Options& options) {
  if (!options.expect) return std::nullopt;
  if (const std::optional<Digest> expected = Digest::from_hex(*options.expect)) return expected;
  data::bad_input("--expect takes 64 hexadecimal digits, not '{}'", *options.expect);
}

void require_expected(Program& program, const Options& options) {
  const Module& module = program.module();
  const Export* entry = options.entry ? &program.entry(*options.entry) : module.find_export("main");
  const std::optional<Digest> expected = expected_fingerprint(options);
  if (!expected) return;
  const Digest of_module = kera::fingerprint(module);
  if (of_module == *expected) return;
  std::string found =
      fmt::format("\n  {}  expected\n  {}  the module", expected->hex(), of_module.hex());
  if (entry != nullptr) {
    const Digest of_entry = kera::fingerprint(module.graph, entry->function);
    if (of_entry == *expected) return;
    found += fmt::format("\n  {}  `{}`", of_entry.hex(), entry->name);
  }
  throw UserError(ExitStatus::Rejected, fmt::format("'{}' does not have the expected fingerprint{}",
                                                    program.path(), found));
}

ExitStatus fingerprint(const Options& options) {
  Program program(options.file);
  if (!is_accepted(program, options)) return ExitStatus::Rejected;
  const Module& module = program.module();
  const Digest digest =
      options.entry ? kera::fingerprint(module.graph, program.entry(*options.entry).function)
                    : kera::fingerprint(module);
  if (options.json) {
    write_json(JsonObject().add("fingerprint", digest.hex()));
  } else {
    write_output(digest.hex() + "\n");
  }
  return ExitStatus::Success;
}

ExitStatus verify(const Options& options) {
  const ReceiptWords& given = options.receipt;
  Supervisor supervisor(options, std::nullopt);
  if (options.file.empty()) {
    if (given.path) return verify_receipt(options, supervisor, nullptr);
    data::bad_input("`kera verify` needs a FILE or a --receipt; see `kera verify --help`");
  }
  const auto& [arguments, sizes, types] = options.words;
  const bool has_evidence = !arguments.empty() || !sizes.empty() || !types.empty() ||
                            !given.keys.empty() || !given.results.empty() ||
                            options.permissions.audit_log;
  if (!given.path && (has_evidence || given.no_replay)) {
    data::bad_input(
        "arguments, --size, --type, --key, --result, --audit-log and --no-replay are for checking "
        "a "
        "receipt; name one with --receipt");
  }
  if (options.file.ends_with(".json"))
    data::bad_input("FILE is a .kera or a .keg; a receipt is named with `--receipt {}`",
                    options.file);
  // Loading a .keg is what checks its hashes.
  Program program(options.file);
  if (!is_accepted(program, options)) return ExitStatus::Rejected;
  if (!given.path) require_expected(program, options);
  const explain::RecordState record = explain::check_record(program);
  if (record == explain::RecordState::Differs) {
    throw UserError(ExitStatus::Rejected,
                    fmt::format("{}: {}", options.file, describe(program, record)));
  }
  if (given.path) return verify_receipt(options, supervisor, &program);

  const Module& module = program.module();
  const std::string of_module = kera::fingerprint(module).hex();
  std::string text = fmt::format("verified {}\n{}  the module\n", options.file, of_module);
  JsonObject exports;
  JsonObject effects;
  for (const Export& each : module.exports) {
    const std::string digest = kera::fingerprint(module.graph, each.function).hex();
    const std::vector<std::string> used =
        effect_names(module.graph[each.function].signature.value().effects);
    text += fmt::format("{}  {}{}{}\n", digest, each.name, used.empty() ? "" : " uses ",
                        fmt::join(used, ", "));
    exports.add(each.name, digest);
    effects.add(each.name, std::vector<Json>(used.begin(), used.end()));
  }
  if (program.optimised()) text += describe(program, record) + "\n";
  if (options.json) {
    write_json(JsonObject()
                   .add("fingerprint", of_module)
                   .add("exports", exports)
                   .add("effects", effects)
                   .add("optimised_graph", name_of(record)));
  } else {
    write_output(text);
  }
  return ExitStatus::Success;
}

}  // namespace kera::cli
