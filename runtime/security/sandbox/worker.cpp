#include "runtime/security/sandbox/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "runtime/security/sandbox/birth.h"
#include "runtime/system.h"

namespace kera::security {
namespace {

/// Both are above the standard descriptors, even if those were closed.
std::array<Descriptor, 2> ends_of(int result, const std::array<int, 2>& ends) {
  if (result != 0) machine_failed("open a channel to a worker");
  const std::array first{Descriptor(ends[0]), Descriptor(ends[1])};
  return {duplicate(first[0].get()), duplicate(first[1].get())};
}

std::array<Descriptor, 2> new_pipe() {
  std::array<int, 2> ends{};
  return ends_of(pipe2(ends.data(), O_CLOEXEC), ends);
}

std::array<Descriptor, 2> new_socket_pair() {
  std::array<int, 2> ends{};
  return ends_of(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), ends);
}

Isolation isolation_in(const Message& confined) {
  if (confined.saying != Saying::Confined) broke_protocol();
  Isolation isolation;
  for (size_t k = 0; k < confined.words.size(); k += 2) {
    const std::string& reason = confined.word(k + 1);
    note_layer(isolation, confined.word(k), reason.empty() ? Obstacle() : reason);
  }
  return isolation;
}

[[noreturn]] void throw_failure(const Message& failure) {
  const uint64_t status = failure.number(0);
  if (status == static_cast<uint64_t>(ExitStatus::Bug)) throw InternalError(failure.word(1));
  if (status == 0 || status > static_cast<uint64_t>(ExitStatus::MachineFailure)) broke_protocol();
  throw UserError(static_cast<ExitStatus>(status), failure.word(1));
}

}  // namespace

std::string describe_missing(const Isolation& isolation) {
  std::string text;
  for (size_t k = 0; k < isolation.missing.size(); ++k) {
    const auto& [layer, reason] = isolation.missing[k];
    const bool is_last_so =
        k + 1 == isolation.missing.size() || isolation.missing[k + 1].reason != reason;
    text += text.empty() ? "" : ", ";
    text += layer == "seccomp" ? "the seccomp filter" : "the " + layer + " namespace";
    if (is_last_so) text += " (" + reason + ")";
  }
  return text;
}

WorkerStopped out_of_time(std::chrono::milliseconds limit) {
  return {ExitStatus::MachineFailure,
          fmt::format("the run was stopped at its time limit of {} s",
                      std::chrono::duration<double>(limit).count()),
          "time"};
}

Worker::Worker(WorkerJob job) : job_(std::move(job)) {
  try {
    start(std::nullopt);
    const auto no_proc = std::ranges::find(isolation_.missing, kNoProc, &Isolation::Gap::layer);
    if (no_proc != isolation_.missing.end()) {
      end();
      start(no_proc->reason);
    }
    if (job_.sandbox != SandboxMode::Off) isolation_.profile = name_of(job_.confinement.profile);
    if (isolation_.missing.empty()) return;
    if (job_.sandbox == SandboxMode::Require) {
      throw UserError(
          ExitStatus::TargetUnavailable,
          "the sandbox is required, and this system forbids " + describe_missing(isolation_));
    }
    answer();
  } catch (...) {
    end();
    throw;
  }
}

void Worker::start(const Obstacle& pid_obstacle) {
  {
    auto [own_end, workers_end] = new_socket_pair();
    auto [output, workers_output] = new_pipe();
    auto [errors, workers_errors] = new_pipe();
    const Descriptor no_input = std::move(new_pipe()[0]);
    const Birth birth{job_,
                      getpid(),
                      pid_obstacle,
                      workers_end.get(),
                      {no_input.get(), workers_output.get(), workers_errors.get()}};
    std::fflush(nullptr);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    keeper_ = fork();
    if (keeper_ == 0) become_keeper(birth);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (keeper_ < 0) machine_failed("start a worker");
    channel_ = Channel(std::move(own_end), [this] { await_message(); });
    strays_ = {std::move(output), std::move(errors)};
  }
  isolation_ = isolation_in(receive());
}

void Worker::pass_stray_output(size_t which) {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = read(strays_[which].get(), bytes.data(), bytes.size());
  if (count <= 0) strays_[which] = Descriptor();
  if (count > 0 && job_.stray_output) {
    job_.stray_output(STDOUT_FILENO + static_cast<int>(which),
                      {bytes.data(), static_cast<size_t>(count)});
  }
}

/// What was written before a message was sent comes first.
void Worker::await_message() {
  for (;;) {
    std::array<pollfd, 3> watched{{{channel_.descriptor(), POLLIN, 0},
                                   {strays_[0].get(), POLLIN, 0},
                                   {strays_[1].get(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR)
      machine_failed("wait for the worker");
    for (size_t which = 0; which < strays_.size(); ++which) {
      if (watched[1 + which].revents != 0) pass_stray_output(which);
    }
    if (watched[0].revents != 0) return;
  }
}

Message Worker::receive() {
  std::optional<Message> message = channel_.receive();
  if (!message) report_death();
  if (message->saying == Saying::Failed) throw_failure(*message);
  return std::move(*message);
}

void Worker::answer(const std::vector<std::string_view>& words, int file) {
  if (!channel_.send(Saying::Answer, words, file)) report_death();
}

int Worker::end() {
  if (keeper_ <= 0) return 0;
  kill(keeper_, SIGTERM);
  int status = 0;
  while (waitpid(keeper_, &status, 0) < 0 && errno == EINTR) continue;
  keeper_ = -1;
  return WIFSIGNALED(status) ? Signalled + WTERMSIG(status) : WEXITSTATUS(status);
}

void Worker::report_death() {
  constexpr ExitStatus kFailure = ExitStatus::MachineFailure;
  const int status = end();
  if (status == OutOfTime && job_.limits.time) throw out_of_time(*job_.limits.time);
  if (status == OutOfMemory)
    throw WorkerStopped(kFailure, "out of memory: the run was stopped far beyond its limit",
                        "memory");
  if (status == Signalled + SIGSYS) {
    throw WorkerStopped(ExitStatus::Denied,
                        "the worker was stopped for a system call that its sandbox forbids",
                        "system call");
  }
  if (status == NoFork)
    throw UserError(kFailure, "cannot start a worker: the system refused a process");
  if (status < Signalled)
    throw UserError(kFailure,
                    fmt::format("the worker exited with status {} before the run ended", status));
  throw WorkerKilled(kFailure, fmt::format("the worker was ended by signal {} ({})",
                                           status - Signalled, strsignal(status - Signalled)));
}

}  // namespace kera::security
