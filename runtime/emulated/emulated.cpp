#include "runtime/emulated/emulated.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/emulated/guest.h"
#include "runtime/native/native.h"
#include "runtime/stopwatch.h"

namespace kera::emulated {
namespace {

size_t aligned(size_t bytes) {
  return (bytes + Array::kAlignment - 1) / Array::kAlignment * Array::kAlignment;
}

/// Enough for every argument.
size_t room_for(const Invocation& invocation) {
  size_t bytes = 0;
  for (const Value& argument : invocation.arguments) {
    for (const Array& leaf : argument.leaves) bytes += aligned(leaf.size_in_bytes());
  }
  return bytes;
}

[[noreturn]] void run_out_of_memory(const Message& refusal, int64_t limit) {
  const auto wanted = static_cast<int64_t>(refusal.operands[0]);
  require_room(wanted, static_cast<int64_t>(refusal.operands[1]), limit);
  throw UserError(ExitStatus::MachineFailure,
                  fmt::format("out of memory: no room for {} bytes", wanted));
}

/// Keeps its guest between calls, and so what the emulator has translated.
class GuestRunner final : public Executable {
 public:
  GuestRunner(const Model& model, CallWords words) : model_(model), words_(std::move(words)) {}
  GuestRunner(const GuestRunner&) = delete;
  GuestRunner& operator=(const GuestRunner&) = delete;

  ~GuestRunner() override {
    try {
      if (guest_ && guest_->is_idle()) guest_->unmap(code_);
    } catch (const UserError&) {
      dismiss_guest();
    }
  }

  Outcome call(const Invocation& invocation, Host& host) override {
    const DefaultFloatMode float_mode;
    std::optional<Message> failure;
    Outcome outcome;
    try {
      if (!guest_ || !guest_->is_idle()) load();
      outcome = run(invocation, host, failure);
    } catch (...) {
      dismiss_guest();
      throw;
    }
    if (!failure) return outcome;
    if (!failure->is(Saying::Trap)) run_out_of_memory(*failure, words_.code().memory_limit);
    const auto operand = [&](size_t k) { return static_cast<int64_t>(failure->operands[k]); };
    outcome.trap = words_.trap(operand(0), {operand(1), operand(2), operand(3)});
    return outcome;
  }

  std::optional<double> last_call_milliseconds() const override { return milliseconds_; }

 private:
  void load() {
    guest_ = borrow_guest(model_);
    code_ = guest_->load(words_.code().image);
  }

  /// For one that may hold half a call's memory.
  void dismiss_guest() { const std::unique_ptr<Guest> ended(guest_.release()); }

  /// `failure` becomes the first Trap, or else the first NoMemory.
  Outcome run(const Invocation& invocation, Host& host, std::optional<Message>& failure) {
    const NativeCode& code = words_.code();
    const size_t input_bytes = aligned(code.inputs.size() * sizeof(Word));
    const size_t output_bytes = aligned(words_.output_count() * sizeof(Word));
    const Span frame =
        guest_->map(input_bytes + output_bytes + room_for(invocation) + 2 * kMarginBytes);
    const Word outputs = frame.start + input_bytes;
    Word next = outputs + output_bytes + kMarginBytes;
    const std::vector<Word> inputs = words_.inputs(invocation, [&](const Array& tensor) {
      guest_->write(next, tensor.data(), tensor.size_in_bytes());
      return std::exchange(next, next + aligned(tensor.size_in_bytes()));
    });
    guest_->write(frame.start, inputs.data(), inputs.size() * sizeof(Word));

    const auto listen = [&](const Message& heard) {
      if (heard.is(Saying::Print)) return print(heard, host);
      if (!failure || (heard.is(Saying::Trap) && !failure->is(Saying::Trap))) failure = heard;
    };
    const Stopwatch running;
    const auto done = guest_->ask(
        Saying::Run,
        {code_.start + code.image.entry, frame.start, outputs, static_cast<Word>(code.threads),
         static_cast<Word>(code.stack_bytes), static_cast<Word>(code.memory_limit)},
        listen);
    milliseconds_ = running.elapsed().count();
    KERA_CHECK((done[0] != 0) == failure.has_value(), "a guest's status is not what it reported");

    Outcome outcome{.peak_bytes = done[1], .allocations = done[2]};
    if (!failure) outcome.results = words_.results(outputs, *guest_);
    guest_->ask(Saying::ReleaseAll, {});
    guest_->unmap(frame);
    return outcome;
  }

  void print(const Message& heard, Host& host) {
    words_.perform(static_cast<int64_t>(heard.operands[0]), heard.operands[1], host, *guest_);
    guest_->tell(Saying::Resume);
  }

  const Model& model_;
  CallWords words_;
  BorrowedGuest guest_;
  Span code_;
  std::optional<double> milliseconds_;
};

class EmulatedPlatform final : public CpuPlatform {
 public:
  explicit EmulatedPlatform(const Model& model) : CpuPlatform(model.processor), model_(model) {}

  std::unique_ptr<Executable> load(CallWords words) const override {
    return std::make_unique<GuestRunner>(model_, std::move(words));
  }

 private:
  const Model& model_;
};

}  // namespace

std::shared_ptr<const Platform> platform_of(const Model& model) {
  return std::make_shared<EmulatedPlatform>(model);
}

}  // namespace kera::emulated
