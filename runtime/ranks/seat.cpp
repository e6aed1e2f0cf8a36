#include "runtime/ranks/seat.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "partition/job.h"
#include "runtime/native/thread_pool.h"
#include "runtime/ranks/courier.h"
#include "runtime/signals.h"
#include "runtime/system.h"

namespace kera::ranks {
namespace {

using namespace std::chrono_literals;

constexpr const char* kNeighboursVariable = "OMPI_COMM_WORLD_LOCAL_SIZE";

volatile std::sig_atomic_t last_signal = 0;

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? static_cast<int>(std::clamp(std::atol(text), 0L, 1L << 30)) : 0;
}

class Command {
 public:
  Command(pid_t id, const Mailbox& mailbox) : id_(id), mailbox_(mailbox) {
    catch_signals({SIGINT, SIGTERM, SIGHUP}, [](int number) { last_signal = number; }, 0);
    // Only to cut the courier's sleep short.
    catch_signals({SIGCHLD}, [](int) {}, SA_RESTART);
  }

  /// Nothing while it runs.
  std::optional<Failure> ending() {
    if (last_signal != 0 || getppid() != parent_) follow(last_signal != 0 ? last_signal : SIGTERM);
    if (!has_ended()) return std::nullopt;
    if (WIFSIGNALED(status_)) {
      return Failure::of(ExitStatus::MachineFailure,
                         fmt::format("its process was ended by signal {} ({})", WTERMSIG(status_),
                                     strsignal(WTERMSIG(status_))),
                         true);
    }
    if (mailbox_.shared().own.status != ExitStatus::Success) return mailbox_.shared().own;
    if (status() == ExitStatus::Rejected) return Failure::of(status(), "it rejected its program");
    if (status() != ExitStatus::Success)
      return Failure::of(status(), fmt::format("it ended with status {}", WEXITSTATUS(status_)));
    return Failure::of(ExitStatus::MachineFailure, "it ended before the others");
  }

  bool was_killed() const { return WIFSIGNALED(status_); }
  ExitStatus status() const {
    return was_killed() ? ExitStatus::MachineFailure
                        : static_cast<ExitStatus>(WEXITSTATUS(status_));
  }

  void kill() {
    if (has_ended()) return;
    ::kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

 private:
  bool has_ended() {
    has_ended_ = has_ended_ || waitpid(id_, &status_, WNOHANG) == id_;
    return has_ended_;
  }

  /// The command gets time to write its audit log. It has usually had the signal too.
  [[noreturn]] void follow(int signal) {
    for (int tick = 0; tick < 80 && !has_ended(); ++tick) {
      if (tick == 20) ::kill(id_, signal);
      std::this_thread::sleep_for(10ms);
    }
    kill();
    die_of(signal);
  }

  pid_t id_;
  pid_t parent_ = getppid();
  const Mailbox& mailbox_;
  bool has_ended_ = false;
  int status_ = 0;
};

/// Gives the status to exit with. That of the job is rank 0's.
int serve(const Seat& seat, const Mailbox& mailbox, pid_t id) {
  Command command(id, mailbox);
  // On one machine there is no network to find, and looking for one takes a fifth of a second.
  if (number_in(kNeighboursVariable) == seat.ranks) setenv("OMPI_MCA_pml", "ob1", 0);
  std::unique_ptr<Transport> transport = start_mpi();
  try {
    Courier(mailbox, *transport, seat.rank, seat.ranks).serve([&] { return command.ending(); });
  } catch (const UserError& error) {
    // To leave without MPI_Finalize makes mpirun end the job.
    fmt::print(stderr, "error: rank {}: {}\n", seat.rank, error.what());
    _exit(static_cast<int>(error.status()));
  }
  command.kill();
  if (seat.rank != 0) return 0;

  const Failure ending = command.ending().value();
  if (command.was_killed()) fmt::print(stderr, "error: rank 0 was lost: {}\n", ending.text());
  const char* mark = std::getenv(kMarkVariable);
  if (mark == nullptr) return static_cast<int>(command.status());
  if (ending.is_lost == 0) fmt::print("{}{}\n", mark, static_cast<int>(command.status()));
  std::fflush(stdout);
  return 0;
}

}  // namespace

std::optional<Seat> seat_from_environment() {
  Seat seat{number_in("OMPI_COMM_WORLD_RANK"), number_in("OMPI_COMM_WORLD_SIZE")};
  if (seat.ranks < 2) return std::nullopt;
  if (seat.ranks > partition::kMostRanks || seat.rank >= seat.ranks) {
    throw UserError(ExitStatus::BadInput,
                    fmt::format("this is rank {} of {}, and a job may have at most {}", seat.rank,
                                seat.ranks, partition::kMostRanks));
  }
  // If mpirun has bound each rank to cores of its own, this takes none away.
  const int neighbours = std::max(number_in(kNeighboursVariable), 1);
  const int own = available_cores();
  const int all =
      std::getenv(kMarkVariable) != nullptr ? own : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  seat.threads = std::clamp(all / neighbours, 1, own);
  return seat;
}

Member& take_seat(const Seat& seat) {
  require_mpi();
  static const Mailbox kMailbox;
  static Member member(kMailbox, seat.rank, seat.ranks);
  const pid_t courier = getpid();
  const pid_t command = fork();
  if (command < 0) machine_failed("start a rank");
  if (command > 0) _exit(serve(seat, kMailbox, command));
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != courier) _exit(static_cast<int>(ExitStatus::MachineFailure));
  if (seat.rank != 0) {
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    dup2(nowhere.get(), STDOUT_FILENO);
    dup2(nowhere.get(), STDERR_FILENO);
  }
  return member;
}

}  // namespace kera::ranks
