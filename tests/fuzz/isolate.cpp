#include "isolate.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "runtime/driver/large_stack.h"

namespace kera::fuzz {
namespace {

/// A deadlock uses no processor time, so there is a limit on the clock too, loose enough for a
/// busy machine.
constexpr int kClockAllowance = 60;

int child_patience = 0;

void restart_timers() {
  const itimerval limit{{}, {child_patience, 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  alarm(child_patience * kClockAllowance);
}

[[noreturn]] void be_child(int descriptor, int patience,
                           const std::function<void(const Messenger&)>& work) noexcept {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
#ifdef __GLIBC__
  // Memory that is read before it is written, or after it is freed, then holds nothing plausible.
  mallopt(M_PERTURB, 0x5A);
#endif
  child_patience = patience;
  restart_timers();
  run_on_large_stack([&] { work(Messenger(descriptor)); });
  _exit(0);
}

std::vector<std::string> read_messages(int descriptor) {
  std::vector<std::string> messages(1);
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    for (const char c : std::string_view(buffer.data(), count)) {
      if (c == '\0') {
        messages.emplace_back();
      } else {
        messages.back() += c;
      }
    }
  }
  messages.pop_back();
  return messages;
}

std::optional<std::string> death_of(int status) {
  if (status == 0) return std::nullopt;
  if (!WIFSIGNALED(status)) return "exit with status " + std::to_string(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  if (signal == SIGPROF || signal == SIGALRM) return "hang";
  return std::string("crash: ") + strsignal(signal);
}

}  // namespace

void Messenger::send(std::string_view message) const {
  const std::string bytes = std::string(message) + '\0';
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written < 0) _exit(1);
    rest.remove_prefix(written);
  }
  restart_timers();
}

Isolated run_isolated(int patience, const std::function<void(const Messenger&)>& work) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) be_child(ends[1], patience, work);
  Isolated result{read_messages(ends[0])};
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  result.death = death_of(status);
  return result;
}

}  // namespace kera::fuzz
