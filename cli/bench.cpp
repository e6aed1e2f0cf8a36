// `kera bench`.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/permissions.h"
#include "cli/ranks.h"
#include "cli/report.h"
#include "runtime/ranks/share.h"
#include "runtime/security/effect_host.h"
#include "runtime/stopwatch.h"
#include "runtime/targets.h"

namespace kera::cli {
namespace {

/// Neither logs nor shows a line, so that a benchmark does not time that.
class SilentHost final : public security::EffectHost {
 public:
  using EffectHost::EffectHost;
  void print(std::string_view /*line*/) override {}
};

struct Timings {
  /// Sorted.
  std::vector<double> milliseconds;
  uint64_t peak_bytes = 0;
  std::optional<Trap> trap;

  double median() const {
    const size_t count = milliseconds.size();
    return (milliseconds[(count - 1) / 2] + milliseconds[count / 2]) / 2;
  }
};

/// Calls at least `fewest` times, and on until `duration` has passed.
Timings time_calls(ranks::Member* member, Executable& executable, const Invocation& invocation,
                   Host& host, size_t fewest, Milliseconds duration) {
  constexpr size_t kMost = 100'000;
  Timings timings;
  const Stopwatch total;
  std::vector<double>& times = timings.milliseconds;
  const auto goes_on = [&] {
    const bool is_due =
        times.size() < fewest || (total.elapsed() < duration && times.size() < kMost);
    return member != nullptr ? !member->broadcast(is_due ? "again" : "").empty() : is_due;
  };
  while (!timings.trap && goes_on()) {
    const Stopwatch call;
    Outcome outcome = executable.call(invocation, host);
    times.push_back(executable.last_call_milliseconds().value_or(call.elapsed().count()));
    timings.peak_bytes = std::max(timings.peak_bytes, outcome.peak_bytes);
    timings.trap = std::move(outcome.trap);
  }
  std::ranges::sort(times);
  return timings;
}

void show_timings(const Options& options, Milliseconds compiling, const Timings& timings) {
  const std::vector<double>& times = timings.milliseconds;
  const Manner manner = manner_of(options.compile);
  if (options.json) {
    write_json(JsonObject()
                   .add("compile_ms", compiling.count())
                   .add("median_ms", timings.median())
                   .add("min_ms", times.front())
                   .add("max_ms", times.back())
                   .add("calls", times.size())
                   .add("peak_bytes", timings.peak_bytes)
                   .add("target", options.compile.target)
                   .add("manner", name_of(manner)));
    return;
  }
  write_output(
      fmt::format("compile  {:.4g} ms\nmedian   {:.4g} ms ({} calls, from {:.4g} to {:.4g} "
                  "ms)\npeak     {} bytes\n",
                  compiling.count(), timings.median(), times.size(), times.front(), times.back(),
                  timings.peak_bytes));
  if (manner == Manner::Emulated || manner == Manner::Simulated) {
    write_output(fmt::format("the calls were {}: their times say nothing of real hardware\n",
                             name_of(manner)));
  }
}

}  // namespace

ExitStatus bench(const Options& options) {
  constexpr Milliseconds kWarmUp{60};
  constexpr Milliseconds kMeasure{300};
  constexpr Milliseconds kSlowCall{1000};

  const Stopwatch loading;
  Program program(options.file);
  Milliseconds compiling = loading.elapsed();
  if (!is_accepted(program, options)) return ExitStatus::Rejected;
  const Export& entry = program.entry(options.entry_name());
  security::SecurityManager manager = unsupervised_manager_of(options);
  manager.admit(program.module(), entry);
  security::GuardedWorld world(manager, {});
  SilentHost host(world);
  const Invocation invocation = bind_arguments(program.module(), entry, options.words);
  const Stopwatch lowering;
  agree_with_other_ranks(options, program.module(), invocation, manager.policy());
  const std::unique_ptr<Executable> executable =
      options.member != nullptr
          ? std::make_unique<ranks::Share>(*options.member, options.job, program.module(),
                                           program.builtins(), invocation, options.compile)
          : compile(program.module(), program.builtins(), invocation, options.compile);
  compiling += lowering.elapsed();

  executable->leave_data_on_device();
  Timings timings = time_calls(options.member, *executable, invocation, host, 1, kWarmUp);
  if (!timings.trap) {
    const size_t fewest = timings.median() > kSlowCall.count() ? 1 : 5;
    timings = time_calls(options.member, *executable, invocation, host, fewest, kMeasure);
  }
  if (timings.trap) {
    write_error(trap_as_text(program, *timings.trap));
    if (options.json) write_json(JsonObject().add("trap", trap_as_json(program, *timings.trap)));
    return ExitStatus::Trapped;
  }
  show_timings(options, compiling, timings);
  return ExitStatus::Success;
}

}  // namespace kera::cli
