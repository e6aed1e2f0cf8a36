#include "runtime/workspace.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/system.h"

namespace kera {
namespace {

bool are_workspaces_forgone = false;

struct Report {
  /// Zero if the folder was made.
  int cause = 0;
  std::array<char, PATH_MAX> folder{};
};

std::string temporary_root() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

/// A tool that is still dying may add a file while the others are removed.
void remove_folder(const char* folder) {
  constexpr int kMostTries = 100;
  std::error_code error;
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::filesystem::remove_all(folder, error);
    if (!error) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// It makes the folder itself, so that at no moment is there one that nobody would remove.
[[noreturn]] void become_sweeper(int channel, Report report) noexcept {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  if (setpgid(0, 0) != 0 || dup2(channel, 0) != 0) _exit(1);
  closefrom(1);
  if (mkdtemp(report.folder.data()) == nullptr) report.cause = errno;
  send(0, &report, sizeof report, MSG_NOSIGNAL);
  char nothing = 0;
  while (read(0, &nothing, 1) > 0) continue;
  kill(0, SIGTERM);
  if (report.cause == 0) remove_folder(report.folder.data());
  kill(0, SIGKILL);
  _exit(0);
}

}  // namespace

void Workspace::forgo() { are_workspaces_forgone = true; }
bool Workspace::is_forgone() { return are_workspaces_forgone; }

Workspace::Workspace() {
  constexpr std::string_view kAction = "start a process";
  Report report;
  (temporary_root() + "/kera-XXXXXX").copy(report.folder.data(), report.folder.size() - 1);
  {
    auto [own, theirs] = connected_pair(SOCK_SEQPACKET);
    channel_ = std::move(own);
    sweeper_ = fork();
    if (sweeper_ == 0) become_sweeper(theirs.get(), report);
    if (sweeper_ < 0) machine_failed(kAction);
  }
  if (TEMP_FAILURE_RETRY(read(channel_.get(), &report, sizeof report)) != sizeof report) {
    waitpid(sweeper_, nullptr, 0);
    machine_failed(kAction, ESRCH);
  }
  cause_ = report.cause;
  if (cause_ == 0) folder_ = report.folder.data();
}

Workspace::~Workspace() {
  // Not `close`, since a fork of this process may hold a copy.
  shutdown(channel_.get(), SHUT_WR);
  TEMP_FAILURE_RETRY(waitpid(sweeper_, nullptr, 0));
}

const std::string& Workspace::folder() const {
  if (!has_folder()) machine_failed(fmt::format("make a folder in '{}'", temporary_root()), cause_);
  return folder_;
}

}  // namespace kera
