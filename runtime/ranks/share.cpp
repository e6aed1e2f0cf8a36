#include "runtime/ranks/share.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <cstdlib>
#include <cstring>

#include "runtime/platform.h"
#include "runtime/ranks/agreement.h"
#include "runtime/targets.h"

namespace kera::ranks {
namespace {

using partition::Phase;

/// The kind and the message, then a file, a line and a column for each position.
std::string bytes_of(const Trap& trap) {
  std::string bytes = fmt::format("{}{}", static_cast<char>(trap.kind), '\0');
  const auto add = [&](std::string field) {
    std::ranges::replace(field, '\0', ' ');
    bytes += field + '\0';
  };
  add(trap.message.substr(0, sizeof(Failure::bytes) / 2));
  for (const auto& [file, line, column] : trap.trace) {
    for (const std::string& field : {file, std::to_string(line), std::to_string(column)})
      add(field);
  }
  return bytes;
}

/// The bytes may have been cut short.
Trap trap_in(std::string_view bytes) {
  Trap trap;
  if (bytes.size() < 2) return trap;
  trap.kind = std::min(static_cast<TrapKind>(bytes[0]), TrapKind::UnsignedIndex);
  std::vector<std::string> fields;
  for (size_t at = 2, end = 0; (end = bytes.find('\0', at)) != std::string_view::npos; at = end + 1)
    fields.emplace_back(bytes.substr(at, end - at));
  const auto number = [&](size_t k) {
    return static_cast<uint32_t>(std::strtoul(fields[k].c_str(), nullptr, 10));
  };
  if (!fields.empty()) trap.message = fields[0];
  for (size_t k = 1; k + 2 < fields.size(); k += 3)
    trap.trace.push_back({fields[k], number(k + 1), number(k + 2)});
  return trap;
}

}  // namespace

CompileOptions options_for_ranks(CompileOptions options) {
  options.passes.insert(options.passes.begin(), {"specialise=on", "specialise-integers=on",
                                                 "ranges=on", "algebra=on", "cse=on"});
  return options;
}

void add_partitioning(ir::KernelOptions& options, Module& module, const partition::Job& job,
                      int rank, partition::Partition& into) {
  options.partition = [&module, job, rank, &into](Lowered& lowered, PassSet passes) {
    into = partition::partition(lowered, module.graph.types, job, rank, passes);
  };
}

void require_shareable(const CompileOptions& options) {
  if (target_named(options.target).platform != nullptr) return;
  throw UserError(ExitStatus::BadInput,
                  fmt::format("the target '{}' runs in one process, so it cannot take --ranks",
                              options.target));
}

/// Takes the exchanges, and passes on the program's own effects.
class Share::ExchangeHost final : public Host {
 public:
  ExchangeHost(Share& share, Host& host) : share_(share), host_(host) {}

  void print(std::string_view line) override { host_.print(line); }
  void load(std::string_view path, const TypeTable& types, Value& value) override {
    host_.load(path, types, value);
  }
  void save(std::string_view path, const TypeTable& types, const Value& value) override {
    host_.save(path, types, value);
  }
  bool exists(std::string_view path) override { return host_.exists(path); }
  int64_t now() override { return host_.now(); }
  uint64_t entropy() override { return host_.entropy(); }
  void call_foreign(std::string_view name, std::span<const Value> arguments,
                    Value& result) override {
    name.empty() ? share_.exchange(arguments, result) : host_.call_foreign(name, arguments, result);
  }

 private:
  Share& share_;
  Host& host_;
};

Share::Share(Member& member, const partition::Job& job, Module& module, BuiltinLibrary& builtins,
             const Invocation& invocation, const CompileOptions& options)
    : member_(member), module_(module) {
  require_shareable(options);
  platform_ = runnable_target(options).platform(options);
  NativeSettings settings = native_settings(options_for_ranks(options), platform_);
  add_partitioning(settings.kernel, module, job, member.rank(), plan_);
  generated_ = generate_code(module, builtins, invocation, settings, options.print_after);
  channels_.resize(plan_.exchanges.size());
}

void Share::exchange(std::span<const Value> arguments, Value& result) {
  const Bits number = arguments[0].leaves[0].get(0);
  const auto phase = static_cast<Phase>(arguments[1].leaves[0].get(0));
  auto& [route, tickets] = channels_.at(number);
  if (phase != Phase::Wait) {
    const partition::Exchange& described = plan_.exchanges[number];
    if (!described.parcels.empty() && described.parcels[0].shape.empty()) {
      partition::Exchange sized = described;
      sized.parcels[0].shape = arguments[2].leaves[0].shape();
      route = route_of(sized, member_.rank(), member_.ranks());
    } else if (!route) {
      route = route_of(described, member_.rank(), member_.ranks());
    }
    std::vector<const std::byte*> tensors;
    for (const Value& tensor : arguments.subspan(2)) tensors.push_back(tensor.leaves[0].data());
    tickets.push_back(member_.start(route.value(), tensors));
  }
  if (phase == Phase::Start) return;
  std::vector<std::byte*> tensors;
  for (Array& tensor : result.leaves) tensors.push_back(tensor.data());
  member_.wait(route.value(), tickets.at(0), tensors);
  tickets.pop_front();
}

Share::Traffic Share::traffic_so_far() const {
  return {member_.shared().bytes_sent, member_.shared().messages_sent, member_.waited().count()};
}

Outcome Share::call(const Invocation& invocation, Host& host) {
  ExchangeHost exchanging(*this, host);
  try {
    if (!loaded_) {
      agree_on_data(member_, invocation, plan_);
      loaded_ = platform_->load({generated_, module_, invocation.function});
    }
    const Traffic before = traffic_so_far();
    const Stopwatch running;
    Outcome outcome = loaded_->call(invocation, exchanging);
    const Traffic after = traffic_so_far();
    traffic_ = {after.bytes - before.bytes, after.messages - before.messages,
                after.waiting_ms - before.waiting_ms, running.elapsed().count()};
    if (outcome.trap) member_.fail(Failure::of(ExitStatus::Trapped, bytes_of(*outcome.trap)));
    return outcome;
  } catch (const OtherRankFailed& failed) {
    if (failed.status() != ExitStatus::Trapped) throw;
    return {.trap = trap_in(failed.failure().text())};
  }
}

std::string Share::traffic_table(const Outcome& outcome) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  traffic_.peak_bytes = static_cast<int64_t>(outcome.peak_bytes);
  traffic_.resident_bytes = int64_t{usage.ru_maxrss} << 10;
  constexpr std::string_view kRow = "{:>4} {:>14} {:>10} {:>11} {:>11} {:>14} {:>14}\n";
  std::string table = fmt::format(kRow, "rank", "bytes sent", "messages", "call ms", "waiting ms",
                                  "peak bytes", "resident bytes");
  int rank = 0;
  for (const std::string& bytes :
       member_.gather({reinterpret_cast<const char*>(&traffic_), sizeof traffic_})) {
    Traffic each;
    std::memcpy(&each, bytes.data(), sizeof each);
    table +=
        fmt::format(kRow, rank++, each.bytes, each.messages, fmt::format("{:.1f}", each.call_ms),
                    fmt::format("{:.1f}", each.waiting_ms), each.peak_bytes, each.resident_bytes);
  }
  return table;
}

}  // namespace kera::ranks
