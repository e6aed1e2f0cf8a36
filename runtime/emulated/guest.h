// A process under qemu-user that runs whatever code it is given, for as long as it is kept.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>

#include "elf/linux.h"
#include "machine/image.h"
#include "runtime/emulated/models.h"
#include "runtime/emulated/protocol.h"
#include "runtime/idle_pool.h"
#include "runtime/process.h"
#include "runtime/remote_memory.h"

namespace kera::emulated {

/// Some of a guest's addresses.
struct Span {
  Word start = 0;
  size_t bytes = 0;
};

/// Serves one thread at a time. If the emulator dies, of a fault in the code or otherwise, the
/// method that finds out throws UserError (MachineFailure) with how it ended.
class Guest final : public RemoteMemory {
 public:
  /// No host's pages are larger, so spans that are multiples of this can differ in permissions.
  static constexpr size_t kPageBytes = 64 << 10;

  /// Throws UserError (TargetUnavailable) if the emulator is missing or cannot play the model.
  explicit Guest(const Model& model);

  /// Zeroed, and rounded up to kPageBytes.
  Span map(size_t bytes);
  void unmap(Span span);
  /// Makes any access fault.
  void forbid(Span span);
  /// The entry is at `start + image.entry`.
  Span load(const machine::Image& image);

  void write(Word address, const void* from, size_t bytes) override;
  void read(Word address, void* to, size_t bytes) override;

  /// Calls a function of at most six words.
  int64_t call(Word function, std::initializer_list<Word> arguments);

  /// Gives the operands of its Done. `listen` gets every message before that one.
  std::array<Word, Message::kOperands> ask(Saying saying, std::initializer_list<Word> operands,
                                           const std::function<void(const Message&)>& listen = {});
  void tell(Saying saying);

  /// Whether it is alive, and has finished all that it was asked.
  bool is_idle() const { return unanswered_ == 0 && process_.is_waiting(); }
  const Model& model() const { return model_; }
  int process_id() const { return process_.id(); }

 private:
  std::array<Word, Message::kOperands> converse(const Message& request,
                                                const std::function<void(const Message&)>& listen);
  int64_t system_call(elf::SystemCall which, std::initializer_list<Word> arguments);
  void protect(Span span, int permissions);
  void copy(elf::SystemCall how, Word address, size_t bytes);

  const Model& model_;
  /// Bytes go in and out through this, so only short messages cross the channel.
  MemoryFile window_;
  Process process_;
  int unanswered_ = 0;
};

using BorrowedGuest = Borrowed<Guest>;

/// An emulator takes longer to start than most calls do to run, so a few are kept between uses.
/// Safe across threads and forks.
BorrowedGuest borrow_guest(const Model& model);

}  // namespace kera::emulated
