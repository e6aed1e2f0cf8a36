// The program that an emulator runs: it serves a supervisor's requests, and gives generated code
// the services of kernel/abi.h. It is written in the lowering IR, so it needs no cross compiler.
//
// Memory and threads are its own affair. Traps and prints go to the supervisor, which alone knows
// what a site means.
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/emulated/guest_routine.h"

namespace kera::emulated {
namespace {

using machine::Intrinsic;

class Server : public GuestRoutine {
 public:
  using GuestRoutine::GuestRoutine;

  Value main() {
    const Value shared = local_words(Values(static_cast<size_t>(Shared::Count), index(0)));
    for (const Shared name : {Shared::HeapIsFree, Shared::JobIsOpen, Shared::WorkerIsDone}) {
      const Value semaphore = system_call(elf::kEventfd2, {index(0), index(EFD_SEMAPHORE)});
      exit_if(less(semaphore, index(0)));
      set(shared, name, semaphore);
    }
    return call(Serve, {shared});
  }

  Value serve() {
    const Value shared = word_parameter();
    const Value request = local_words(kMessageWords);
    const auto receive = [&](const Values&) {
      pass_message(elf::kRead, STDIN_FILENO, request);
      return negate(says(request, Saying::Resume));
    };
    repeat({}, receive, [&](const Values&) {
      answer(shared, request);
      return Values();
    });
    return index(0);
  }

  Value run() {
    const Value shared = word_parameter();
    const Value operands = word_parameter();
    set(shared, Shared::WantedWorkers, add(get(operands, 3), -1));
    set(shared, Shared::Live, get(operands, 4));
    set(shared, Shared::Peak, get(operands, 4));
    set(shared, Shared::Limit, get(operands, 5));
    set(shared, Shared::Allocations, index(0));
    const Value status =
        call_at(get(operands, 0), {new_context(shared, false), get(operands, 1), get(operands, 2)});
    say(Saying::Done, {status, get(shared, Shared::Peak), get(shared, Shared::Allocations)});
    return index(0);
  }

  Value trap() {
    word_parameter();
    say(Saying::Trap, {word_parameter(), word_parameter(), word_parameter(), word_parameter()});
    return index(1);
  }

  Value print() {
    const Value context = word_parameter();
    say(Saying::Print, {word_parameter(), word_parameter()});
    return call(Serve, {get(context, Own::Shared)});
  }

 private:
  Value says(Value message, Saying saying) {
    return is(get(message, 0), static_cast<int64_t>(saying));
  }

  void answer(Value shared, Value request) {
    const auto operands_from = [&](int64_t first) {
      Values operands;
      for (int64_t k = first; k < kMessageWords; ++k) operands.push_back(get(request, k));
      return operands;
    };
    when(says(request, Saying::SystemCall),
         [&] { say(Saying::Done, {intrinsic(Intrinsic::SystemCall, operands_from(1))}); });
    when(says(request, Saying::Call),
         [&] { say(Saying::Done, {call_at(get(request, 1), operands_from(2))}); });
    when(says(request, Saying::Run), [&] { call(Run, {shared, address_of(request, 1)}); });
    when(says(request, Saying::ReleaseAll),
         [&] { say(Saying::Done, {call(DropSpareBlocks, {shared, index(1)})}); });
  }
};

std::string make_executable(Family family) {
  ir::Program program;
  program.functions.resize(FunctionCount);
  define(program, family, Main, "main", &Server::main);
  define(program, family, Serve, "serve", &Server::serve);
  define(program, family, Run, "run", &Server::run);
  define(program, family, Trap, "trap", &Server::trap);
  define(program, family, Print, "print", &Server::print);
  define_heap(program, family);
  define_threads(program, family);
  return elf::write_executable(compile_kernels(program, least_processor(family)), family);
}

template <Family family>
const std::string& made_once() {
  static const std::string kBytes = make_executable(family);
  return kBytes;
}

}  // namespace

const std::string& guest_executable(Family family) {
  switch (family) {
    case Family::X86: return made_once<Family::X86>();
    case Family::Arm64: return made_once<Family::Arm64>();
    case Family::RiscV: return made_once<Family::RiscV>();
  }
  internal_error("an unknown family of processors");
}

}  // namespace kera::emulated
