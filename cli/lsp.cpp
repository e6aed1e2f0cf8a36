// `kera lsp`: the language server, on standard input and output.
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "cli/commands.h"
#include "server/serve.h"

namespace kera::cli {
namespace {

/// Apart from the compile cache, which may be emptied while an editor shows one of these files.
std::string folder_for_sources() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && *cache == '/') return std::string(cache) + "/kera-sources";
  if (home != nullptr && *home == '/') return std::string(home) + "/.cache/kera-sources";
  return "/tmp/kera-sources-" + std::to_string(getuid());
}

}  // namespace

ExitStatus serve_editor(const Options&) {
  // A client that has gone is noticed at the end of the input.
  std::signal(SIGPIPE, SIG_IGN);
  const bool was_shut_down = lsp::serve({STDIN_FILENO, STDOUT_FILENO, KERA_VERSION,
                                         real_path("/proc/self/exe"), folder_for_sources()});
  return was_shut_down ? ExitStatus::Success : ExitStatus::Rejected;
}

}  // namespace kera::cli
