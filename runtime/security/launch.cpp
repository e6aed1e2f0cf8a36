#include "runtime/security/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "runtime/cache/callable.h"
#include "runtime/checkpoint/host.h"
#include "runtime/data/digest.h"
#include "runtime/data/value_file.h"
#include "runtime/fpga/simulation.h"
#include "runtime/ranks/share.h"
#include "runtime/security/effect_host.h"
#include "runtime/security/remote.h"
#include "runtime/security/witness.h"
#include "runtime/system.h"
#include "runtime/targets.h"

namespace kera::security {
namespace {

constexpr Effects kReplayed = effect_bit(Effect::FsRead) | effect_bit(Effect::FsWrite) |
                              effect_bit(Effect::Clock) | effect_bit(Effect::Entropy);

bool observes(const RunRequest& request) { return request.observes || request.replay != nullptr; }
bool takes_digest(const RunRequest& request) { return request.takes_digest || observes(request); }

/// The entry, compiled for its call and not yet loaded.
class Compiled {
 public:
  Compiled(const RunRequest& request, const CompileOptions& options,
           const std::optional<cache::FolderSettings>& folder)
      : request_(request), cache_(folder) {
    Program& program = request.program;
    if (request.simulation != nullptr) {
      if (observes(request)) code_digest_ = sha3(request.simulation->verilog()).hex();
      return;
    }
    if (target_named(options.target).platform == nullptr) {
      executable_ = compile(program.module(), program.builtins(), request.invocation, options);
      return;
    }
    const auto& [member, job, reports] = request.ranks;
    const NativeCode& code =
        member != nullptr ? share_
                                .emplace(*member, *job, program.module(), program.builtins(),
                                         request.invocation, options)
                                .code()
                          : callable_.emplace(program, request.invocation.function, options, cache_)
                                .prepare(request.invocation);
    if (observes(request)) code_digest_ = digest_of(code);
  }

  RunReport run(World& world, const NextOutput& next_output, checkpoint::Store* store) {
    EffectHost plain(world);
    DigestingHost digesting(world, observes(request_));
    Host& serving = takes_digest(request_) ? digesting : plain;
    std::optional<checkpoint::CheckpointHost> pausing;
    const checkpoint::Plan* plan = request_.checkpoints.plan;
    Host& host = plan != nullptr ? pausing.emplace(serving, *plan, *store) : serving;
    if (request_.waveform) request_.simulation->write_waveform_to(next_output());
    Outcome outcome = call(host);
    if (request_.ranks.reports && !outcome.trap)
      fmt::print(stderr, "{}", share_.value().traffic_table(outcome));
    if (share_ && request_.ranks.member->rank() != 0) return {.trap = std::move(outcome.trap)};
    const Module& module = request_.program.module();
    const TypeTable& types = module.graph.types;
    const std::vector<Result> results =
        flatten_results(module, request_.entry, std::move(outcome.results));
    for (size_t k = 0; !outcome.trap && k < request_.outputs.size(); ++k)
      write_value_file(types, request_.outputs[k], next_output().get(), results.at(k).value);

    RunReport report{.trap = std::move(outcome.trap), .code_digest = code_digest_};
    if (request_.simulation != nullptr) {
      const auto [total, latency, interval] = request_.simulation->clocks();
      report.clocks = {total, latency, interval};
    }
    if (request_.text == ResultText::Lines) report.text = results_as_text(types, results);
    if (request_.text == ResultText::Json) report.text = results_as_json(types, results);
    if (takes_digest(request_)) report.take_digests(types, results, digesting.printed);
    return report;
  }

 private:
  Outcome call(Host& host) {
    const auto once = [&](const Invocation& invocation) {
      if (request_.simulation != nullptr) return request_.simulation->call(invocation, host);
      if (share_) return share_->call(invocation, host);
      return callable_ ? callable_->call(invocation, host) : executable_->call(invocation, host);
    };
    if (request_.stream == nullptr) return once(request_.invocation);
    Graph& graph = request_.program.module().graph;
    Outcome outcome = request_.simulation != nullptr
                          ? once(request_.invocation)
                          : call_for_each_sample(graph[request_.entry.function].signature.value(),
                                                 *request_.stream, once);
    if (!outcome.trap)
      outcome.results[0].type = streamed_result(graph.types, outcome.results[0].type);
    return outcome;
  }

  const RunRequest& request_;
  cache::Cache cache_;
  std::optional<cache::Callable> callable_;
  std::optional<ranks::Share> share_;
  std::unique_ptr<Executable> executable_;
  std::string code_digest_;
};

/// The heap holds a program to its limit. Only C code can allocate behind the heap's back, and the
/// allowance is for reading files and printing results.
std::optional<int64_t> most_growth(int64_t memory_limit, bool calls_c) {
  constexpr int64_t kAllowance = int64_t{128} << 20;
  if (!calls_c || memory_limit > INT64_MAX / 4) return std::nullopt;
  return 2 * memory_limit + kAllowance;
}

/// `kera targets` is not confined, so it may well say that this target can run.
void require_driver(const CompileOptions& options) {
  const std::optional<std::string> obstacle = target_named(options.target).obstacle();
  if (!obstacle) return;
  throw UserError(ExitStatus::TargetUnavailable,
                  fmt::format("the target '{}' cannot run in the sandbox: {}; if `kera targets` "
                              "lists it, it needs `--sandbox off` here",
                              options.target, *obstacle));
}

RunReport supervise(SecurityManager& manager, const RunRequest& request,
                    const CompileOptions& options, World& world, const NextOutput& next_output) {
  const Policy& policy = manager.policy();
  const char* perf_map = std::getenv("KERA_PERF_MAP");
  if (policy.sandbox != SandboxMode::Off && perf_map != nullptr && perf_map == std::string("1"))
    throw UserError(ExitStatus::BadInput, "KERA_PERF_MAP needs `--sandbox off`");

  // A driver does not survive a fork, and compiling for a device asks its driver what it is.
  std::optional<Compiled> compiled;
  if (manner_of(options) != Manner::Device) compiled.emplace(request, options, request.cache);
  const Effects effects = request.program.module().graph[request.entry.function].signature->effects;
  const bool calls_c = (effects & effect_bit(Effect::Ffi)) != 0;
  const Confinement confinement =
      policy.sandbox != SandboxMode::Off ? confinement_for(options, calls_c) : Confinement{};
  const auto work = [&](Channel& channel) {
    if (confinement.has_gpu) require_driver(options);
    if (!compiled) compiled.emplace(request, options, std::nullopt);
    RemoteWorld remote(channel);
    remote.finish(compiled->run(remote, [&] { return remote.next_output(); }, &remote));
  };

  try {
    Worker worker({confinement,
                   policy.sandbox,
                   {policy.time_limit, most_growth(options.memory_limit, calls_c), request.started},
                   work,
                   request.stray_output});
    if (request.confined) request.confined(worker.isolation());
    RunReport report = serve(worker, world, next_output, request.checkpoints.store);
    report.isolation = worker.isolation();
    return report;
  } catch (const WorkerStopped& stop) {
    manager.log().record(stop.event());
    throw;
  }
}

}  // namespace

void RunReport::take_digests(const TypeTable& types, std::span<const Result> values,
                             std::string_view printed) {
  results = summaries_of(types, values);
  digest = run_digest(results, printed, trap.has_value());
}

std::string digest_of(const NativeCode& code) {
  const std::vector<uint8_t>& bytes = code.image.bytes;
  return sha3({reinterpret_cast<const char*>(bytes.data()), bytes.size()}).hex();
}

RunReport launch(SecurityManager& manager, const RunRequest& request) {
  const Policy& policy = manager.policy();
  GuardedWorld guarded(manager, request.print);
  Witness witness(guarded, request.replay);
  World& world = observes(request) ? static_cast<World&>(witness) : guarded;
  manager.admit(request.program.module(), request.entry, request.replay != nullptr ? kReplayed : 0);

  CompileOptions options = request.compile;
  options.memory_limit = std::min(options.memory_limit, policy.memory_limit);
  std::vector<std::string> paths = request.outputs;
  if (request.waveform) paths.insert(paths.begin(), *request.waveform);
  std::vector<PendingFile> files;
  const NextOutput next_output = [&] {
    if (files.size() == paths.size()) broke_protocol();
    return duplicate(files.emplace_back(paths[files.size()]).descriptor());
  };
  RunReport report;
  try {
    report = policy.sandbox == SandboxMode::Off && !policy.time_limit
                 ? Compiled(request, options, request.cache)
                       .run(world, next_output, request.checkpoints.store)
                 : supervise(manager, request, options, world, next_output);
  } catch (const UserError& error) {
    // The run could read that file, so it has changed.
    if (request.replay != nullptr && witness.is_reading() && error.status() == ExitStatus::BadInput)
      throw ReplayDiverged(error.what(), true);
    throw;
  }
  report.observed = witness.finish();
  if (request.ranks.member != nullptr) report.ranks = request.ranks.member->ranks();
  if (const checkpoint::Plan* plan = request.checkpoints.plan;
      plan != nullptr && request.observes && !plan->start.loops.empty()) {
    report.observed = checkpoint::whole_observations(plan->start, std::move(report.observed));
    report.resumed = plan->start.hash.hex();
  }
  if (files.size() != paths.size() - (report.trap ? request.outputs.size() : 0)) broke_protocol();
  for (PendingFile& file : files) file.commit();
  return report;
}

}  // namespace kera::security
