#include "hipsim/grid.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "base/float_mode.h"
#include "hipsim/fiber.h"

namespace kera::hipsim {
namespace {

using Lanes = unsigned long long;

/// Aligned runs of 1, 2, ... 64 lanes, and then the block.
constexpr size_t kLevels = 8;
constexpr size_t kBlockLevel = kLevels - 1;

struct Thread {
  bool has_ended = false;
  /// As `name_team` gave them.
  Lanes team = 0;
  int line = 0;
  /// At a meeting it gets the word that `source` brought, or else all of them, joined by or.
  uint64_t brought = 0;
  std::optional<unsigned> source;
  uint64_t received = 0;
  /// How many wait in the group of each level that starts at this thread.
  std::array<unsigned, kLevels> waiting{};
};

class Run {
 public:
  Run(const Grid& grid, const Model& model);
  std::optional<std::string> run_all();

 private:
  [[noreturn]] static void run_threads();
  static std::deque<Fiber>& fibers();

  unsigned self() const { return machine_.thread.x; }
  unsigned lane() const { return self() % model_.wavefront; }
  void run_block();
  /// Does not return or unwind, so the caller must own no memory.
  template <typename... Args>
  void fail(fmt::format_string<Args...> complaint, Args&&... args) {
    fault_ = fmt::format(complaint, std::forward<Args>(args)...);
    fibers()[self()].suspend();
  }
  uint64_t meet(unsigned first, unsigned count, size_t level, uint64_t word);
  uint64_t meet_team(uint64_t word, std::optional<unsigned> source_lane);
  bool meet_block(bool own, int line);
  Lanes ballot(bool own);
  int shuffle(int own, int distance, int width);
  template <typename Float>
  Float estimate(Float exact, int64_t most_ulps) const;

  const Grid& grid_;
  const Model& model_;
  ::hipsim::Machine machine_;
  std::vector<Thread> threads_;
  /// The last runs next.
  std::vector<unsigned> ready_;
  std::optional<std::string> fault_;
};

Run* current = nullptr;

Run::Run(const Grid& grid, const Model& model)
    : grid_(grid),
      model_(model),
      machine_{.blocks = {grid.blocks},
               .wavefront = model.wavefront,
               .meet_block = [](bool own, int line) { return current->meet_block(own, line); },
               .name_team =
                   [](Lanes lanes, int line) {
                     current->threads_[current->self()].team = lanes;
                     current->threads_[current->self()].line = line;
                   },
               .ballot = [](bool own) { return current->ballot(own); },
               .shuffle = [](int own, int distance,
                             int width) { return current->shuffle(own, distance, width); },
               .estimate_f32 = [](float exact) { return current->estimate(exact, 1); },
               .estimate_f64 = [](double exact) { return current->estimate(exact, 1 << 29); },
               .trap = [] { current->fail("it trapped"); }} {}

/// Between launches each is at the top of `run_threads`. Never destroyed, like the driver.
std::deque<Fiber>& Run::fibers() {
  static auto& all = *new std::deque<Fiber>;
  return all;
}

void Run::run_threads() {
  while (true) {
    current->grid_.entry(&current->machine_, current->grid_.parameters);
    current->threads_[current->self()].has_ended = true;
    fibers()[current->self()].suspend();
  }
}

std::optional<std::string> Run::run_all() {
  current = this;
  while (fibers().size() < grid_.threads) fibers().emplace_back(run_threads);
  for (; machine_.block.x < grid_.blocks; ++machine_.block.x) {
    run_block();
    if (!fault_) continue;
    fibers().clear();
    return fmt::format("block {}, thread {}: {}", machine_.block.x, self(), *fault_);
  }
  return std::nullopt;
}

void Run::run_block() {
  threads_.assign(grid_.threads, {});
  for (unsigned k = grid_.threads; k-- > 0;) ready_.push_back(k);
  while (!ready_.empty() && !fault_) {
    machine_.thread.x = ready_.back();
    ready_.pop_back();
    fibers()[self()].resume();
  }
  for (unsigned k = 0; k < grid_.threads && !fault_; ++k) {
    if (threads_[k].has_ended) continue;
    machine_.thread.x = k;
    fault_ = fmt::format("it waits on line {} for threads that never come", threads_[k].line);
  }
}

uint64_t Run::meet(unsigned first, unsigned count, size_t level, uint64_t word) {
  Thread& own = threads_[self()];
  own.brought = word;
  if (++threads_[first].waiting[level] == count) {
    threads_[first].waiting[level] = 0;
    const std::span<Thread> group = std::span(threads_).subspan(first, count);
    uint64_t joined = 0;
    for (const Thread& other : group) {
      joined |= other.brought;
      if (other.line == own.line) continue;
      fail("it waits on line {}, and others of its team on line {}", own.line, other.line);
    }
    for (Thread& other : group) {
      other.received = other.source ? threads_[*other.source].brought : joined;
    }
    for (unsigned k = count; k-- > 0;) ready_.push_back(first + k);
  }
  fibers()[self()].suspend();
  return own.received;
}

uint64_t Run::meet_team(uint64_t word, std::optional<unsigned> source_lane) {
  Thread& own = threads_[self()];
  const Lanes team = std::exchange(own.team, 0);
  const auto count = static_cast<unsigned>(std::popcount(team));
  const unsigned start = lane() & -count;
  const unsigned first = self() - lane() + start;
  if (!std::has_single_bit(count) || std::cmp_greater(count, model_.wavefront) ||
      team != ~Lanes{0} >> (64 - count) << start || first + count > grid_.threads) {
    fail("lanes {:#x} are not a team of lane {}, on line {}", team, lane(), own.line);
  }
  if (source_lane && *source_lane - start >= count) {
    fail("it reads lane {}, outside its team, on line {}", *source_lane, own.line);
  }
  own.source = source_lane ? std::optional(first + *source_lane - start) : std::nullopt;
  return meet(first, count, std::countr_zero(count), word);
}

bool Run::meet_block(bool own, int line) {
  threads_[self()].line = line;
  threads_[self()].source.reset();
  return meet(0, grid_.threads, kBlockLevel, own ? 1 : 0) != 0;
}

/// Other teams of the wavefront may be voting too, so their lanes all say yes.
Lanes Run::ballot(bool own) {
  const Lanes others = ~threads_[self()].team & ~Lanes{0} >> (64 - model_.wavefront);
  return meet_team(Lanes{own} << lane(), std::nullopt) | others;
}

int Run::shuffle(int own, int distance, int width) {
  const unsigned partner = lane() ^ distance;
  const bool is_beyond = partner / width > lane() / width;
  return static_cast<int>(meet_team(static_cast<unsigned>(own), is_beyond ? lane() : partner));
}

/// The greatest error one way, none, or the greatest the other way.
template <typename Float>
Float Run::estimate(Float exact, int64_t most_ulps) const {
  if (!std::isnormal(exact)) return exact;
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  const uint64_t hash = std::bit_cast<uint64_t>(double{exact}) * kMixer >> 33;
  const int64_t ulps = (static_cast<int64_t>((hash + model_.error_seed) % 3) - 1) * most_ulps;
  const Float ulp = std::ldexp(std::numeric_limits<Float>::epsilon(), std::ilogb(exact));
  return exact + static_cast<Float>(ulps) * ulp;
}

}  // namespace

std::optional<std::string> run_grid(const Grid& grid, const Model& model) {
  const DefaultFloatMode float_mode;
  return Run(grid, model).run_all();
}

}  // namespace kera::hipsim
