#include "cli/permissions.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "cli/cache.h"
#include "cli/report.h"
#include "runtime/data/input_error.h"
#include "runtime/security/sandbox/worker.h"

namespace kera::cli {

security::Policy policy_of(const Options& options) {
  const PermissionWords& words = options.permissions;
  security::PolicyBuilder builder;
  builder.allow(Effect::Console);
  for (const std::string& path : words.policies) builder.read(path);
  for (const std::string& text : words.allowed)
    data::in_context("--allow " + text, [&] { builder.allow(text); });
  if (words.sandbox) builder.sandbox(security::sandbox_mode_named(*words.sandbox));
  if (words.time_limit) builder.limit_time(security::parse_duration(*words.time_limit));
  return builder.build();
}

security::SecurityManager unsupervised_manager_of(const Options& options) {
  security::Policy policy = policy_of(options);
  if (policy.time_limit || policy.memory_limit != kNoMemoryLimit ||
      policy.sandbox == security::SandboxMode::Require) {
    data::bad_input(
        "the policy sets a limit or requires the sandbox, which only `kera run` and "
        "`kera verify` can honour");
  }
  return security::SecurityManager(std::move(policy));
}

security::RunRequest request_of(const Options& options, Program& program, const Export& entry,
                                const Invocation& invocation) {
  security::RunRequest request{program, entry, invocation, options.compile, cache_folder(options)};
  request.stray_output = [json = options.json](int descriptor, std::string_view bytes) {
    descriptor == STDOUT_FILENO && !json ? write_output(bytes) : write_error(bytes);
  };
  request.confined = [](const security::Isolation& isolation) {
    const char* quiet = std::getenv("KERA_QUIET_SANDBOX");
    if (isolation.missing.empty() || (quiet != nullptr && quiet == std::string("1"))) return;
    write_error(fmt::format("warning: the sandbox is incomplete, as this system forbids {}\n",
                            security::describe_missing(isolation)));
  };
  return request;
}

void check_record_path(const Options& options, std::string_view option, const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // Opening a pipe would wait for its reader.
  if (fs::is_other(path, ignored)) return;
  std::vector<std::optional<std::string>> named{options.file, options.permissions.audit_log,
                                                options.receipt.path, options.receipt.signing_key};
  for (const auto* list :
       {&options.outputs, &options.permissions.policies, &options.words.arguments})
    named.insert(named.end(), list->begin(), list->end());
  const auto resolved = [&](const std::string& each) {
    return fs::weakly_canonical(fs::absolute(each, ignored), ignored);
  };
  const fs::path own = resolved(path);
  const auto is_own = [&](const auto& other) { return other && resolved(*other) == own; };
  if (!own.empty() && std::ranges::count_if(named, is_own) > 1)
    data::bad_input("{} {} would replace a file that this run uses", option, path);
  const PendingFile trial(path);
}

}  // namespace kera::cli
