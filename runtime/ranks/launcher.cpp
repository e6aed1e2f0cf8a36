#include "runtime/ranks/launcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "runtime/process.h"
#include "runtime/ranks/seat.h"
#include "runtime/ranks/transport.h"
#include "runtime/signals.h"
#include "runtime/system.h"

namespace kera::ranks {
namespace {

/// In a row, without a new checkpoint.
constexpr int kMostFruitlessLaunches = 4;
constexpr auto kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

std::atomic<int> last_signal{0};
/// Zero once it has been told to end.
std::atomic<pid_t> running_mpirun{0};

void end_mpirun() {
  if (const pid_t id = running_mpirun.exchange(0); id != 0) kill(id, SIGTERM);
}

/// At a second signal mpirun leaves at once, with its ranks still running and their shared memory
/// still there. So it is deaf to those of the terminal, and gets one from this process.
class Mpirun {
 public:
  explicit Mpirun(const Launch& launch) {
    const auto note = [](int number) {
      last_signal = number;
      end_mpirun();
    };
    catch_signals(kEndingSignals, note, static_cast<int>(SA_RESTART | SA_RESETHAND));
    sigset_t terminals;
    sigset_t before;
    sigemptyset(&terminals);
    for (const int number : {SIGINT, SIGHUP}) sigaddset(&terminals, number);
    pthread_sigmask(SIG_BLOCK, &terminals, &before);
    running_mpirun = process_.emplace(launch).id();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (last_signal != 0) end_mpirun();
  }
  Mpirun(const Mpirun&) = delete;
  Mpirun& operator=(const Mpirun&) = delete;

  ~Mpirun() {
    if (!has_closed_) end_mpirun();
    while (!has_closed_) receive_some();
    running_mpirun = 0;
    process_->wait();
    catch_signals(kEndingSignals, SIG_DFL, 0);
    if (last_signal != 0) die_of(last_signal);
  }

  /// Empty once it has ended.
  std::string receive_some() {
    std::string more = process_->receive_some();
    has_closed_ = more.empty();
    return more;
  }

 private:
  std::optional<Process> process_;
  bool has_closed_ = false;
};

/// A resumed run prints everything again.
class Transcript {
 public:
  explicit Transcript(const JobLaunch& job) : job_(job) {}

  void rewind() {
    repeated_ = 0;
    document_.clear();
  }

  void finish() const {
    if (!document_.empty()) job_.output(document_);
  }

  void add(std::string_view lines) {
    if (job_.is_one_document) {
      document_ += lines;
      return;
    }
    while (repeated_ < shown_.size() && !lines.empty()) {
      const std::string_view line =
          lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
      if (shown_.compare(repeated_, line.size(), line) != 0) {
        job_.note(
            "the lines since the checkpoint were not the same this time; the new ones follow");
        shown_.resize(repeated_);
        break;
      }
      repeated_ += line.size();
      lines.remove_prefix(line.size());
    }
    if (lines.empty()) return;
    job_.output(lines);
    if (job_.checkpoint_folder) repeated_ = shown_.append(lines).size();
  }

 private:
  const JobLaunch& job_;
  std::string shown_;
  size_t repeated_ = 0;
  std::string document_;
};

/// Where several MPIs are installed, Debian's plain name may be another's.
std::string find_mpirun() {
  for (const char* name : {"mpirun", "mpirun.openmpi"}) {
    const std::optional<std::string> path = find_program(name);
    if (path && real_path(*path).find("hydra") == std::string::npos) return *path;
  }
  throw UserError(
      ExitStatus::TargetUnavailable,
      fmt::format("--ranks needs Open MPI, and its mpirun is not on the PATH; install it "
                  "with `{}`",
                  kHowToInstallMpi));
}

Launch mpirun_for(const JobLaunch& job, const std::string& mark) {
  Launch launch{
      .words = {find_mpirun(), "-n", std::to_string(job.ranks), "--oversubscribe", "--bind-to",
                "none", "--stdin", "none", "-x", fmt::format("{}={}", kMarkVariable, mark)},
      .shares_errors = true,
      .ending_signal = SIGTERM};
  if (geteuid() == 0) launch.words.emplace_back("--allow-run-as-root");
  for (const std::string& variable : job.variables)
    launch.words.insert(launch.words.end(), {"-x", variable});
  if (std::ranges::count(job.words, ":") != 0) {
    throw UserError(ExitStatus::BadInput,
                    "with --ranks no argument can be `:`, which mpirun takes for its own");
  }
  launch.words.push_back(real_path("/proc/self/exe"));
  launch.words.insert(launch.words.end(), job.words.begin(), job.words.end());
  return launch;
}

/// Nothing if rank 0 never said how the job ended.
std::optional<ExitStatus> relay(const Launch& launch, const std::string& mark,
                                Transcript& transcript) {
  Mpirun mpirun(launch);
  std::optional<ExitStatus> status;
  std::string pending;
  for (std::string more; !(more = mpirun.receive_some()).empty();) {
    pending += more;
    if (status || more.find('\n') == std::string::npos) continue;
    const std::string_view lines = std::string_view(pending).substr(0, pending.rfind('\n') + 1);
    const size_t found = lines.find(mark);
    transcript.add(lines.substr(0, found));
    if (found != std::string::npos)
      status = static_cast<ExitStatus>(std::stoi(pending.substr(found + mark.size())));
    pending.erase(0, lines.size());
  }
  return status;
}

std::string newest_checkpoint(const std::string& folder) {
  std::string newest;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".checkpoint") newest = std::max(newest, entry.path().string());
  }
  return newest;
}

}  // namespace

ExitStatus launch(const JobLaunch& job) {
  const std::string mark = fmt::format("kera-job-{:016x}=", system_entropy());
  Launch launch = mpirun_for(job, mark);
  require_mpi();
  Transcript transcript(job);
  for (int fruitless = 0;;) {
    const std::string before = newest_checkpoint(job.checkpoint_folder.value_or(""));
    transcript.rewind();
    if (const std::optional<ExitStatus> status = relay(launch, mark, transcript)) {
      transcript.finish();
      return *status;
    }
    if (!job.checkpoint_folder) {
      throw UserError(ExitStatus::MachineFailure,
                      "a rank was lost or could not start; with --checkpoint DIR, the job would go "
                      "on from its last checkpoint");
    }
    fruitless = newest_checkpoint(*job.checkpoint_folder) == before ? fruitless + 1 : 0;
    if (fruitless == kMostFruitlessLaunches) {
      throw UserError(ExitStatus::MachineFailure,
                      fmt::format("{} launches in a row lost a rank before any new checkpoint; "
                                  "--resume will go on from the last",
                                  fruitless));
    }
    job.note("a rank was lost, so the job is launched again");
    if (std::ranges::count(launch.words, "--resume") == 0)
      launch.words.insert(launch.words.end() - std::ssize(job.words) + 1, "--resume");
  }
}

}  // namespace kera::ranks
