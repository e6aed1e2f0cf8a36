// The options that grant, limit and confine.
#pragma once

#include "cli/commands.h"
#include "runtime/security/launch.h"

namespace kera::cli {

/// `console`, and whatever `--allow` and `--policy` add.
security::Policy policy_of(const Options& options);

/// For a command that runs in its own process. Refuses a policy that it could not honour.
security::SecurityManager unsupervised_manager_of(const Options& options);

/// With the options for compiling, and the warning about layers that the system forbids.
security::RunRequest request_of(const Options& options, Program& program, const Export& entry,
                                const Invocation& invocation);

/// For `--audit-log` and `--receipt`, which are written last. Refuses, before any effect, a path
/// that cannot be written, or that another word of the command names too.
void check_record_path(const Options& options, std::string_view option, const std::string& path);

}  // namespace kera::cli
