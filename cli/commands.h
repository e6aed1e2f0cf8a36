// The commands of `kera`, and the options that the command line gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "partition/job.h"
#include "runtime/data/arguments.h"
#include "runtime/executable.h"

namespace kera::ranks {
class Member;
}

namespace kera::cli {

struct PermissionWords {
  std::vector<std::string> allowed;
  std::vector<std::string> policies;
  std::optional<std::string> sandbox;
  std::optional<std::string> time_limit;
  std::optional<std::string> audit_log;
  std::optional<size_t> audit_capacity;
};

struct ReceiptWords {
  std::optional<std::string> path;
  std::optional<std::string> signing_key;
  std::vector<std::string> keys;
  std::vector<std::string> results;
  bool no_replay = false;
};

struct CircuitWords {
  std::string family;
  double megahertz = 0;
  int interval = 0;
  bool synthesises = false;
  bool streams = false;
  std::optional<int64_t> samples;
  bool reports = false;
  int waiting_percent = 0;
  std::optional<std::string> waveform;
};

struct CheckpointWords {
  std::optional<std::string> folder;
  std::optional<std::string> interval;
  /// Zero if not given.
  int iterations = 0;
  bool resume = false;
};

struct Options {
  std::string file;
  /// For the commands that take any number of files.
  std::vector<std::string> files;
  std::optional<std::string> entry;
  ArgumentWords words;
  CompileOptions compile;
  PermissionWords permissions;
  ReceiptWords receipt;
  CircuitWords circuit;
  CheckpointWords checkpoint;
  partition::Job job;
  /// Set if this process is a rank.
  ranks::Member* member = nullptr;
  bool has_ranks = false;
  bool has_target = false;
  bool check_only = false;
  /// Every `--target`, of which `compile` has the last.
  std::vector<std::string> targets;
  std::vector<std::string> skipped;
  /// `--out`, or the one `-o` of `build`.
  std::vector<std::string> outputs;
  std::optional<std::string> emit;
  std::optional<std::string> prefix;
  std::optional<std::string> depfile;
  std::optional<std::string> expect;
  std::optional<std::string> explain;
  std::string filter;
  std::optional<std::string> action;
  bool no_cache = false;
  bool digest = false;
  bool json = false;
  bool dot = false;
  bool html = false;

  std::string entry_name() const { return entry.value_or("main"); }
};

/// The groups of options that a command may take.
enum Takes : uint32_t {
  File = 1 << 0,
  Files = 1 << 1,
  Folder = 1 << 2,
  Entry = 1 << 3,
  Arguments = 1 << 4,
  Compiling = 1 << 5,
  Results = 1 << 6,
  Output = 1 << 7,
  Expect = 1 << 8,
  Explain = 1 << 9,
  Filter = 1 << 10,
  Pictures = 1 << 11,
  Action = 1 << 12,
  /// Those of Allow, and those of the sandbox and the audit log.
  Grants = 1 << 13,
  /// Those of a circuit, and `--stream`.
  Circuits = 1 << 14,
  Skip = 1 << 15,
  /// A shell, and the words typed into it.
  Typed = 1 << 16,
  Receipt = 1 << 17,
  /// What a receipt is checked against. It makes FILE optional.
  Evidence = 1 << 18,
  Allow = 1 << 19,
  Log = 1 << 20,
  CheckOnly = 1 << 21,
  Stdio = 1 << 22,
  /// It can be one job of several ranks.
  Jobs = 1 << 23,
  Resume = 1 << 24,
};

struct Command {
  std::string_view name;
  std::string_view summary;
  unsigned takes;
  ExitStatus (*run)(const Options&);
};

std::span<const Command> all_commands();

/// Null if the words only asked for help or the version, which has then been printed. Throws
/// UserError for bad usage.
const Command* parse_command_line(std::span<const std::string> words, Options& options);

ExitStatus run(const Options& options);
ExitStatus crosscheck_targets(const Options& options);
ExitStatus bench(const Options& options);
ExitStatus explain_kernels(const Options& options);
ExitStatus check(const Options& options);
ExitStatus build(const Options& options);
ExitStatus fingerprint(const Options& options);
ExitStatus verify(const Options& options);
ExitStatus compare_programs(const Options& options);
ExitStatus verify_log(const Options& options);
ExitStatus test(const Options& options);
ExitStatus create_project(const Options& options);
ExitStatus manage_cache(const Options& options);
ExitStatus targets(const Options& options);
ExitStatus format_files(const Options& options);
ExitStatus serve_editor(const Options& options);
ExitStatus complete(const Options& options);

}  // namespace kera::cli
