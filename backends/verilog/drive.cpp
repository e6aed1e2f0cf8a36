#include "verilog/drive.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "base/interruption.h"
#include "opt/trace.h"
#include "verilog/arithmetic/operations.h"

namespace kera::verilog {
namespace {

using Role = Channel::Role;

class Driver {
 public:
  Driver(Model& model, const Interface& interface, const Feed& feed)
      : model_(model), interface_(interface), feed_(feed), samples_(feed.samples.value_or(1)) {
    for (int64_t k = 0; k < std::ssize(interface.ports); ++k) ports_.push_back(model.port(k));
    for (const Channel& channel : interface.channels) {
      Link& link = links_.emplace_back(Link{&channel, width_of(channel.kind)});
      if (channel.role != Role::Result) {
        link.given = &feed.arguments[channel.parameter].leaves[channel.leaf];
      }
      if (channel.role == Role::Argument) continue;
      Shape shape = channel.shape;
      if (channel.role == Role::Result && feed.samples) shape.insert(shape.begin(), samples_);
      link.received = Array(channel.kind, std::move(shape));
    }
  }

  Driven run() {
    for (int64_t k = 0; k < std::ssize(ports_); ++k) {
      if (interface_.ports[k].is_input)
        std::fill_n(ports_[k], (interface_.ports[k].width + 7) / 8, std::byte{});
    }
    set(Reset, true);
    model_.settle();
    model_.tick();
    set(Reset, false);
    if (!command(interface_.load) || !stream() || !command(interface_.dump))
      return std::move(driven_);
    model_.settle();
    for (const Role role : {Role::Result, Role::State}) {
      for (Link& link : links_) {
        if (link.channel->role != role) continue;
        if (role == Role::State && !link.channel->is_stream) receive(link, link.channel->count);
        // State keeps the NaNs that it was loaded with.
        if (role == Role::State) link.received.canonicalize();
        driven_.leaves.push_back(std::move(link.received));
      }
    }
    return std::move(driven_);
  }

 private:
  struct Link {
    const Channel* channel = nullptr;
    int width = 0;
    const Array* given = nullptr;
    Array received;
    int64_t sent = 0;
    int64_t got = 0;
    /// How many elements a stream may have been sent by now.
    int64_t allowed = 0;
    bool offers = false;
  };

  void set(int64_t port, bool value) { *ports_[port] = std::byte{value}; }
  bool is_set(int64_t port) const { return (*ports_[port] & std::byte{1}) != std::byte{}; }

  bool is_willing() {
    noise_ = noise_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<int>((noise_ >> 33) % 100) >= feed_.waiting_percent;
  }

  void present(Link& link, int64_t count) {
    for (int64_t k = 0; k < count; ++k, ++link.sent) {
      write_bits(ports_[link.channel->in], k * link.width, link.width,
                 link.given->get(link.sent % link.given->count()));
    }
  }

  void receive(Link& link, int64_t count) {
    KERA_CHECK(link.got + count <= link.received.count(), "a circuit gave too many elements");
    for (int64_t k = 0; k < count; ++k) {
      link.received.set(link.got++,
                        read_bits(ports_[link.channel->out], k * link.width, link.width));
    }
  }

  /// One clock, in which `observe` sees the ports just before the edge. False if the run is over.
  template <typename Observe>
  bool cycle(const Observe& observe) {
    Interruption::poll();
    for (Link& link : links_) {
      const Channel& channel = *link.channel;
      if (!channel.is_stream) continue;
      if (channel.out != kNoPort) set(channel.out + kReadyPort, is_willing());
      if (channel.in == kNoPort || link.offers) continue;
      link.offers = link.sent < link.allowed && is_willing();
      if (link.offers) present(link, 1);
      set(channel.in + kValidPort, link.offers);
    }
    model_.settle();
    if (is_set(Trapped)) return read_trap();
    for (Link& link : links_) {
      const Channel& channel = *link.channel;
      if (!channel.is_stream) continue;
      if (link.offers && is_set(channel.in + kReadyPort)) link.offers = false;
      if (channel.out != kNoPort && is_set(channel.out + kValidPort) &&
          is_set(channel.out + kReadyPort)) {
        receive(link, 1);
      }
    }
    observe();
    model_.tick();
    driven_.ran_out = ++driven_.clocks.total >= feed_.most_cycles;
    return !driven_.ran_out;
  }

  bool read_trap() {
    const auto width = static_cast<int>(interface_.ports[interface_.trap_check].width);
    const size_t number = read_bits(ports_[interface_.trap_check], 0, width) - 1;
    driven_.check = number;
    int64_t offset = 0;
    for (size_t k = 0; k < driven_.details.size(); ++k) {
      const std::optional<int64_t> known = interface_.checks.at(number).details[k];
      driven_.details[k] =
          known ? *known
                : static_cast<int64_t>(read_bits(ports_[interface_.trap_values], offset, 64));
      offset += known ? 0 : 64;
    }
    return false;
  }

  /// Raises `load` or `dump` until it is taken, and waits for the circuit to be idle again.
  bool command(int64_t port) {
    if (port == kNoPort) return true;
    for (Link& link : links_) {
      if (link.channel->role != Role::State || port != interface_.load) continue;
      link.allowed = link.channel->count;
      if (!link.channel->is_stream) present(link, link.channel->count);
    }
    for (const bool is_raised : {true, false}) {
      set(port, is_raised);
      for (bool is_idle = false; !is_idle;) {
        if (!cycle([&] { is_idle = is_set(InReady); })) return false;
      }
    }
    return true;
  }

  void each_port(Role role, void (Driver::*move)(Link&, int64_t)) {
    for (Link& link : links_) {
      if (link.channel->role == role && !link.channel->is_stream)
        (this->*move)(link, link.channel->count);
    }
  }

  bool stream() {
    for (Link& link : links_) {
      if (link.channel->role == Role::Argument) link.allowed = samples_ * link.channel->count;
    }
    std::deque<int64_t> in_flight;
    int64_t taken = 0;
    int64_t last_taken = 0;
    bool offers = false;
    const auto observe = [&] {
      const int64_t now = driven_.clocks.total;
      if (offers && is_set(InReady)) {
        offers = false;
        if (taken++ > 0)
          driven_.clocks.interval = std::max(driven_.clocks.interval, now - last_taken);
        in_flight.push_back(last_taken = now);
      }
      if (!is_set(OutValid) || !is_set(OutReady)) return;
      KERA_CHECK(!in_flight.empty(), "a circuit gave a result for no sample");
      driven_.clocks.latency = std::max(driven_.clocks.latency, now - in_flight.front());
      in_flight.pop_front();
      each_port(Role::Result, &Driver::receive);
    };
    while (taken < samples_ || !in_flight.empty()) {
      if (!offers && taken < samples_ && is_willing()) {
        offers = true;
        each_port(Role::Argument, &Driver::present);
      }
      set(InValid, offers);
      set(OutReady, is_willing());
      if (!cycle(observe)) return false;
    }
    set(InValid, false);
    return true;
  }

  Model& model_;
  const Interface& interface_;
  const Feed& feed_;
  int64_t samples_;
  std::vector<std::byte*> ports_;
  std::vector<Link> links_;
  uint64_t noise_ = 1;
  Driven driven_;
};

}  // namespace

Driven drive(Model& model, const Interface& interface, const Feed& feed) {
  return Driver(model, interface, feed).run();
}

Outcome outcome_of(Driven driven, const Circuit& circuit, const Module& module) {
  const Lowered& tables = circuit.tables;
  Outcome outcome;
  if (driven.check) {
    const int64_t site = circuit.interface.checks[*driven.check].site;
    const TrapKind kind = tables.sites[site].trap;
    const auto handle = static_cast<size_t>(driven.details[0]);
    const bool has_reason = kind == TrapKind::Assert && handle < tables.strings.size();
    outcome.trap = {kind,
                    trap_message(kind, driven.details, has_reason ? tables.strings[handle] : ""),
                    trace_of(module.positions, tables.sites, site)};
    return outcome;
  }
  auto leaf = std::make_move_iterator(driven.leaves.begin());
  for (const TypeId type : tables.result_types) {
    const auto end = leaf + std::ssize(module.graph.types.leaves(type));
    outcome.results.push_back({type, {std::exchange(leaf, end), end}});
  }
  return outcome;
}

}  // namespace kera::verilog
