#include "cli/supervisor.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/files.h"
#include "cli/permissions.h"
#include "cli/report.h"
#include "runtime/security/sandbox/worker.h"
#include "runtime/signals.h"

namespace kera::cli {
namespace {

/// Posted for a signal, and when the watcher is no longer wanted.
sem_t wake;
std::atomic<int> last_signal{0};

void note_signal(int number) {
  last_signal = number;
  sem_post(&wake);
}

/// False if `deadline` came first.
bool is_woken_by(std::chrono::steady_clock::time_point deadline) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
  const timespec until{seconds.time_since_epoch().count(),
                       std::chrono::nanoseconds(deadline - seconds).count()};
  while (sem_clockwait(&wake, CLOCK_MONOTONIC, &until) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

Supervisor::Supervisor(const Options& options, std::optional<std::string> log_path)
    : json_(options.json),
      log_path_(std::move(log_path)),
      manager_(policy_of(options),
               options.permissions.audit_capacity.value_or(security::AuditLog::kDefaultCapacity)) {
  if (log_path_) check_record_path(options, "--audit-log", *log_path_);
  if (!log_path_ && !manager_.policy().time_limit) return;
  sem_init(&wake, 0, 0);
  watcher_ = std::thread(&Supervisor::watch, this);
  if (log_path_) catch_signals();
}

/// A second signal of the same kind does not wait for the log.
void Supervisor::catch_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler == SIG_DFL && sigaction(number, &action, nullptr) == 0)
      caught_.push_back(number);
  }
}

void Supervisor::watch() {
  const std::optional<std::chrono::milliseconds> limit = manager_.policy().time_limit;
  if (!limit || !is_woken_by(started_ + *limit)) {
    if (const std::scoped_lock lock(mutex_); limit && stage_ == Stage::Preparing) {
      const security::WorkerStopped stop = security::out_of_time(*limit);
      end_with(stop.event(), [&] {
        report_failure(json_, stop.status(), stop.what());
        std::fflush(stdout);
        _exit(static_cast<int>(stop.status()));
      });
    }
    while (sem_wait(&wake) != 0) continue;
  }
  const int signal = last_signal;
  if (signal == 0) return;
  const std::scoped_lock lock(mutex_);
  if (stage_ == Stage::Finished) die_of(signal);
  end_with({"denial", "continue", "signal", strsignal(signal)}, [&] { die_of(signal); });
}

void Supervisor::stop_watching() {
  if (!watcher_.joinable()) return;
  for (const int number : caught_) std::signal(number, SIG_DFL);
  sem_post(&wake);
  watcher_.join();
}

void Supervisor::write_log(const security::AuditTrail& trail) {
  try {
    if (log_path_) write_file(*log_path_, security::export_trail(trail));
  } catch (const UserError& error) {
    log_failure_ = error;
  }
}

void Supervisor::tell_log_failure() const {
  if (log_failure_) report_failure(false, log_failure_->status(), log_failure_->what());
}

void Supervisor::end_with(const security::AuditEvent& event, const std::function<void()>& end) {
  manager_.log().record_last(event, [&](const security::AuditTrail& trail) {
    write_log(trail);
    tell_log_failure();
    end();
  });
}

void Supervisor::finish() {
  {
    const std::scoped_lock lock(mutex_);
    stage_ = Stage::Finished;
    if (log_path_) write_log(manager_.log().trail());
  }
  stop_watching();
}

void Supervisor::admit(const Module& module, const Export& entry) {
  try {
    manager_.admit(module, entry);
  } catch (...) {
    finish();
    tell_log_failure();
    throw;
  }
}

security::RunReport Supervisor::launch(security::RunRequest request) {
  request.started = started_;
  request.confined = [this, then = request.confined](const security::Isolation& isolation) {
    const std::scoped_lock lock(mutex_);
    stage_ = Stage::Running;
    if (then) then(isolation);
  };
  security::RunReport report;
  try {
    report = security::launch(manager_, request);
  } catch (...) {
    finish();
    tell_log_failure();
    throw;
  }
  finish();
  return report;
}

}  // namespace kera::cli
