// A command's one launch, from before its program is loaded until its audit log is written.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "cli/commands.h"
#include "runtime/security/launch.h"

namespace kera::cli {

/// A keeper watches only the worker. This ends the process if the time limit passes while it loads
/// and compiles, and writes the log before that or a signal ends it. One may exist at a time.
class Supervisor {
 public:
  Supervisor(const Options& options, std::optional<std::string> log_path);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { stop_watching(); }

  security::SecurityManager& manager() { return manager_; }
  /// Refuses now what `launch` would, so that no argument need be read.
  void admit(const Module& module, const Export& entry);
  /// As `security::launch`, with what is left of the time limit.
  security::RunReport launch(security::RunRequest request);
  /// Why the log of a launch that gave a report was not written. The caller shows the results, and
  /// then throws this.
  const std::optional<UserError>& log_failure() const { return log_failure_; }

 private:
  enum class Stage : uint8_t { Preparing, Running, Finished };

  void catch_signals();
  void watch();
  void stop_watching();
  void write_log(const security::AuditTrail& trail);
  /// For when another failure ends the command.
  void tell_log_failure() const;
  void finish();
  /// Logs `event` as the last, lets no effect follow it, and calls `end`, which must not return.
  void end_with(const security::AuditEvent& event, const std::function<void()>& end);

  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  const bool json_;
  const std::optional<std::string> log_path_;
  security::SecurityManager manager_;
  std::vector<int> caught_;
  std::optional<UserError> log_failure_;
  /// For `stage_` and the log's file. Whoever ends the process holds it.
  std::mutex mutex_;
  Stage stage_ = Stage::Preparing;
  std::thread watcher_;
};

}  // namespace kera::cli
