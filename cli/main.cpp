// Picks the command, and turns every way of failing into a message and an exit status.
#include <mimalloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/sha3.h"
#include "cli/commands.h"
#include "cli/ranks.h"
#include "cli/report.h"
#include "gpu/offload.h"
#include "runtime/aot/build.h"
#include "runtime/driver/large_stack.h"
#include "runtime/emulated/models.h"
#include "runtime/native/stage_watcher.h"
#include "runtime/targets.h"

namespace kera::cli {
namespace {

constexpr auto kCommands = std::to_array<Command>({
    {"run", "compile and run a function, and print its results",
     File | Entry | Arguments | Compiling | Circuits | Results | Expect | Receipt | Grants |
         Resume | Jobs,
     run},
    {"crosscheck", "run a function on every target, and compare the bits",
     File | Entry | Arguments | Compiling | Skip | Allow, crosscheck_targets},
    {"bench", "time calls of a function", File | Entry | Arguments | Compiling | Allow | Jobs,
     bench},
    {"explain", "show the kernels, copies, checks and memory of a function",
     File | Entry | Arguments | Compiling | Circuits | Pictures, explain_kernels},
    {"check", "report errors, and do nothing else", Files | Explain, check},
    {"test", "run the test blocks of files and folders", Files | Compiling | Filter | Allow, test},
    {"build", "write a .keg, or an object, a library or an executable for a target",
     File | Entry | Arguments | Compiling | Circuits | Output, build},
    {"fingerprint", "print the fingerprint of a module or a function", File | Entry | Compiling,
     fingerprint},
    {"diff", "say what changed between two programs, and which exports it reaches", Files | Entry,
     compare_programs},
    {"verify", "check every hash of a file, or a receipt by running again",
     File | Entry | Arguments | Compiling | Expect | Evidence | Grants | Jobs, verify},
    {"log", "check that an audit log is whole and unchanged", Log, verify_log},
    {"targets", "list the targets, and say which can run here", 0, targets},
    {"cache", "show the compile cache, or empty it", Action, manage_cache},
    {"fmt", "lay out files and folders in the one style; `-` is standard input", Files | CheckOnly,
     format_files},
    {"lsp", "serve an editor, on standard input and output", Stdio, serve_editor},
    {"new", "start a project in a new folder", Folder, create_project},
    {"completions", "print the script with which bash, zsh or fish completes commands", Typed,
     complete},
});

/// Each stage of the compiler frees large tables that the next allocates again, and the allocator
/// would return them to the system in between. For a long source it gets a pool that it keeps.
void reserve_memory_for(const std::string& path) {
  constexpr off_t kLongSource = 128 << 10;
  constexpr off_t kPoolPerByte = 256;
  constexpr off_t kLargestPool = off_t{2} << 30;
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || file.st_size < kLongSource) return;
  const off_t bytes = std::min(file.st_size, kLargestPool / kPoolPerByte) * kPoolPerByte;
  // Only address space until it is used. If there is none to spare, compiling is merely slower.
  mi_reserve_os_memory(static_cast<size_t>(bytes), true, false);
}

/// A wrong name is refused even by a command that has no use for it.
void check_names(const Command& command, const Options& options) {
  for (const std::string& name : options.targets) {
    if (name != aot::kEveryX86Level || command.run != build) target_named(name);
  }
  if (!options.compile.emulate.empty()) emulated::model_named(options.compile.emulate);
  const StageWatcher of_any_target(options.compile.print_after, gpu::kStageNames);
}

ExitStatus execute(const std::vector<std::string>& words) {
  // Looked for by hand, so that a usage error is JSON too.
  const auto options_end = std::ranges::find(words, "--");
  const bool json = std::find(words.begin(), options_end, "--json") != options_end;
  try {
    start_openssl_lightly();
    ExitStatus status = ExitStatus::Success;
    Options options;
    if (const Command* command = parse_command_line(words, options)) {
      check_names(*command, options);
      reserve_memory_for(options.file);
      status = run_as_job(*command, options, words, [&] {
        run_on_large_stack([&] { status = command->run(options); });
        return status;
      });
    }
    return status;
  } catch (const std::exception& thrown) {
    const UserError error = as_user_error(thrown);
    return report_failure(json, error.status(), error.what());
  }
}

}  // namespace

std::span<const Command> all_commands() { return kCommands; }

}  // namespace kera::cli

int main(int count, char** words) {
  // A write beyond the file size limit then fails like any other, and is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  // If whoever started this ignores it, nothing could be learnt of how a child ended.
  std::signal(SIGCHLD, SIG_DFL);
  return static_cast<int>(kera::cli::execute({words + std::min(count, 1), words + count}));
}
