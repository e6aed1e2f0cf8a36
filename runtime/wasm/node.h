// A Node.js process that runs whatever module it is given, for as long as it is kept. Its side of
// the conversation is js/server.js.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory_size.h"
#include "runtime/idle_pool.h"
#include "runtime/process.h"
#include "runtime/remote_memory.h"

namespace kera::wasm {

/// Serves one thread at a time. If the process dies, the method that finds out throws UserError
/// (MachineFailure) with how it ended.
class Node final : public RemoteMemory {
 public:
  using Word = uint64_t;

  struct Block {
    Word address = 0;
    /// Of the whole memory, once it holds this.
    Word memory_bytes = 0;
  };
  struct Call {
    std::array<Word, 3> arguments{};
    /// What counts as in use from the start, and the most that may be.
    int64_t bytes_in_use = 0;
    int64_t memory_limit = kNoMemoryLimit;
    /// May read and write memory.
    std::function<void(int64_t site, Word words)> print;
  };
  struct Ending {
    int64_t result = 0;
    /// The site, then the details.
    std::optional<std::array<int64_t, 4>> trap;
    uint64_t peak_bytes = 0;
    uint64_t allocations = 0;
    double milliseconds = 0;
  };

  /// Throws UserError (TargetUnavailable) if Node.js is missing or cannot run the server.
  Node();

  /// Whether its `relaxed_madd` rounds once.
  bool fuses() const { return fuses_; }
  /// Replaces the module, unless it has this one, and empties the heap. Gives the context.
  Word load(std::string_view module);

  /// These two throw UserError when memory runs out.
  Block allocate(size_t bytes);
  /// Calls the module's first entry.
  Ending call(const Call& call);

  void write(Word address, const void* from, size_t bytes) override;
  void read(Word address, void* to, size_t bytes) override;

  /// Whether it is alive, and has finished all that it was asked.
  bool is_idle() const { return !is_busy_ && process_.is_waiting(); }

 private:
  enum class Saying : uint8_t;
  using Operands = std::array<int64_t, 5>;

  void tell(Saying saying, const std::array<Word, 5>& operands = {});
  /// Gives the operands of Done, having served what came before it.
  Operands await(const Call& call, Ending& ending);
  Operands await();

  Process process_;
  bool fuses_ = false;
  bool is_busy_ = false;
  std::string module_;
  Word context_ = 0;
};

/// Why Node.js cannot be used here, and how to install it.
std::optional<std::string> node_obstacle();

/// Node.js takes longer to start than most calls do to run, so it is kept between uses.
Borrowed<Node> borrow_node();

}  // namespace kera::wasm
