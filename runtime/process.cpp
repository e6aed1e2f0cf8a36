#include "runtime/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <future>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/interruption.h"
#include "runtime/system.h"
#include "runtime/workspace.h"

namespace kera {
namespace {

constexpr size_t kLongestComplaint = 2000;

[[noreturn]] void cannot_start(const std::string& name, int cause) {
  throw UserError(ExitStatus::TargetUnavailable,
                  fmt::format("cannot start {}: {}", name, std::generic_category().message(cause)));
}

/// All that a child needs between fork and exec, where it may not allocate.
struct Birth {
  std::string path;
  std::vector<char*> words;
  std::vector<char*> environment;
  /// Each becomes the descriptor of its index.
  std::vector<int> descriptors;
  /// Gets errno if the program cannot be run.
  int report = -1;
  pid_t parent = 0;
  /// Zero to stay in its parent's.
  pid_t group = 0;
  int ending_signal = SIGKILL;
};

std::vector<std::string> environment_of(const Launch& launch) {
  constexpr std::string_view kFolder = "TMPDIR=";
  std::vector<std::string> variables;
  for (char** at = environ; launch.inherits_environment && at != nullptr && *at != nullptr; ++at)
    variables.emplace_back(*at);
  if (launch.workspace != nullptr && launch.workspace->has_folder()) {
    std::erase_if(variables, [&](const std::string& each) { return each.starts_with(kFolder); });
    variables.push_back(std::string(kFolder) + launch.workspace->folder());
  }
  return variables;
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool arrange_descriptors(Birth& birth) {
  const auto count = static_cast<int>(birth.descriptors.size());
  const auto move_aside = [count](int& descriptor) {
    descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, count);
    return descriptor >= 0;
  };
  if (!move_aside(birth.report) || !std::ranges::all_of(birth.descriptors, move_aside))
    return false;
  for (int number = 0; number < count; ++number) {
    if (dup2(birth.descriptors[number], number) < 0) return false;
  }
  return true;
}

[[noreturn]] void become_child(Birth& birth) {
  prctl(PR_SET_PDEATHSIG, birth.ending_signal);
  if (getppid() != birth.parent) _exit(1);
  if (birth.group != 0) setpgid(0, birth.group);
  // An emulator writes its guest's core into the current folder.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  if (arrange_descriptors(birth))
    execve(birth.path.c_str(), birth.words.data(), birth.environment.data());
  const int cause = errno;
  _exit(write(birth.report, &cause, sizeof cause) > 0 ? 1 : 2);
}

std::string failure_text(std::string_view name, const Ending& ending) {
  std::string_view said = ending.complaints;
  said = said.substr(0, std::min(said.find_last_not_of(" \n") + 1, kLongestComplaint));
  return fmt::format("{} {}{}{}", name, ending.how, said.empty() ? "" : ": ", said);
}

}  // namespace

std::optional<std::string> find_program(std::string_view name) {
  const auto can_run = [](const std::string& path) {
    return is_file(path) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string_view::npos) {
    return can_run(std::string(name)) ? std::optional<std::string>(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable != nullptr ? variable : "/usr/bin:/bin"; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && can_run(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> missing_program(std::string_view program,
                                           std::string_view install_command) {
  if (find_program(program)) return std::nullopt;
  return fmt::format("{} is not on the PATH; install it with `{}`", program, install_command);
}

std::string Launch::path_of_file(size_t index) {
  return fmt::format("/proc/self/fd/{}", kFirstFile + index);
}

/// Linux sends a child its death signal when the *thread* that forked it ends, so each child is
/// forked by a thread of its own that lasts as long as it does.
struct Process::Keeper {
  /// Gives the child's id, or minus the cause of failure.
  pid_t start(Birth& birth) {
    std::future<pid_t> id = born.get_future();
    thread = std::thread([this, &birth, until = dismissed.get_future()] {
      const pid_t child = fork();
      if (child == 0) become_child(birth);
      born.set_value(child < 0 ? -errno : child);
      until.wait();
    });
    return id.get();
  }

  ~Keeper() {
    dismissed.set_value();
    if (thread.joinable()) thread.join();
  }

  std::promise<pid_t> born;
  std::promise<void> dismissed;
  std::thread thread;
};

Process::Process(const Launch& launch)
    : name_(launch.words.front()),
      parent_id_(getpid()),

      keeper_(std::make_unique<Keeper>()) {
  const std::optional<std::string> path = find_program(name_);
  if (!path) cannot_start(name_, ENOENT);
  auto [own_end, childs_end] = connected_pair(SOCK_STREAM);
  auto [report, childs_report] = connected_pair(SOCK_STREAM);
  channel_ = std::move(own_end);

  std::vector<std::string> words = launch.words;
  std::vector<std::string> variables = environment_of(launch);
  Birth birth{.path = *path,
              .words = c_strings(words),
              .environment = c_strings(variables),
              .descriptors = {childs_end.get(), childs_end.get(),
                              launch.shares_errors ? STDERR_FILENO : complaints_.descriptor()},
              .report = childs_report.get(),
              .parent = parent_id_,
              .group = launch.workspace != nullptr ? launch.workspace->group() : 0,
              .ending_signal = launch.ending_signal};
  for (const MemoryFile* file : launch.files) birth.descriptors.push_back(file->descriptor());
  try {
    id_ = keeper_->start(birth);
  } catch (const std::system_error& error) {
    id_ = -error.code().value();
  }
  if (id_ < 0) machine_failed("start " + name_, -id_);

  childs_report = Descriptor();
  int cause = 0;
  if (TEMP_FAILURE_RETRY(read(report.get(), &cause, sizeof cause)) > 0) {
    wait();
    cannot_start(name_, cause);
  }
}

Process::~Process() {
  if (getpid() != parent_id_) {
    // A fork has neither the child nor its keeper's thread.
    [[maybe_unused]] const Keeper* abandoned = keeper_.release();
  } else if (!ending_) {
    kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
  }
}

void Process::send(const void* from, size_t bytes) {
  const bool is_whole = transfer_all(bytes, [&](size_t done) {
    return ::send(channel_.get(), static_cast<const char*>(from) + done, bytes - done,
                  MSG_NOSIGNAL);
  });
  if (!is_whole) fail();
}

void Process::receive(void* to, size_t bytes) {
  constexpr int kMillisecondsBetweenPolls = 20;
  Interruption* interruption = Interruption::current();
  for (pollfd watched{channel_.get(), POLLIN, 0}; interruption != nullptr && bytes > 0;) {
    if (interruption->attend()) {
      if (!ending_) kill(id_, SIGKILL);
      wait();
      throw Interrupted();
    }
    if (poll(&watched, 1, kMillisecondsBetweenPolls) > 0) break;
  }
  const bool is_whole = transfer_all(bytes, [&](size_t done) {
    return read(channel_.get(), static_cast<char*>(to) + done, bytes - done);
  });
  if (!is_whole) fail();
}

std::string Process::receive_some() {
  std::array<char, 1 << 14> buffer{};
  const ssize_t count = TEMP_FAILURE_RETRY(read(channel_.get(), buffer.data(), buffer.size()));
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

std::string Process::receive_all() {
  shutdown(channel_.get(), SHUT_WR);
  std::string output;
  for (std::string more; !(more = receive_some()).empty();) output += more;
  return output;
}

Ending Process::wait() {
  if (ending_) return *ending_;
  int status = 0;
  // A host that ignores SIGCHLD is told nothing of how its children end.
  const bool is_known = TEMP_FAILURE_RETRY(waitpid(id_, &status, 0)) == id_;
  ending_ = Ending{status == 0, "ended"};
  if (is_known && WIFSIGNALED(status)) {
    ending_->how =
        fmt::format("was ended by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  } else if (is_known) {
    ending_->how = fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  ending_->complaints = complaints_.contents();
  return *ending_;
}

bool Process::is_waiting() const {
  pollfd watched{channel_.get(), POLLIN, 0};
  return getpid() == parent_id_ && !ending_ && poll(&watched, 1, 0) == 0;
}

void Process::fail() {
  // One that is already ending keeps its own status.
  if (!ending_) kill(id_, SIGKILL);
  throw UserError(ExitStatus::MachineFailure, failure_text(name_, wait()));
}

std::string run_tool(const Launch& launch) {
  std::optional<Workspace> workspace;
  Launch swept = launch;
  if (!Workspace::is_forgone()) swept.workspace = &workspace.emplace();
  Process tool(swept);
  std::string output = tool.receive_all();
  const Ending ending = tool.wait();
  if (ending.succeeded) return output;
  throw UserError(ExitStatus::MachineFailure, failure_text(launch.words.front(), ending));
}

}  // namespace kera
