// What the parts of a guest's program share: its functions, its words, and steps that all take.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "kernel/abi.h"
#include "runtime/emulated/protocol.h"
#include "runtime/routine.h"

namespace kera::emulated {

/// The first is the entry, and the five from Allocate are in the order of ir::Service.
enum Function : uint8_t {
  Main,
  Allocate,
  Release,
  RunTasks,
  Trap,
  Print,
  Serve,
  Run,
  TakeBlock,
  DropSpareBlocks,
  Worker,
  TakeTasks,
  FunctionCount,
};

/// The words that all threads share.
enum class Shared : uint8_t {
  // The heap, which a thread holds while HeapUsers counts it first.
  FirstBlock,
  Live,
  Peak,
  Limit,
  Allocations,
  HeapUsers,
  // The threads, and their job.
  WantedWorkers,
  Workers,
  Task,
  TaskInputs,
  TaskCount,
  NextTask,
  HasFailed,
  // Semaphores.
  HeapIsFree,
  JobIsOpen,
  WorkerIsDone,
  Count,
};

/// The words of a context, after its services.
enum class Own : uint8_t { Shared = ir::kServiceCount, IsInTask };

inline constexpr int64_t kMessageWords = sizeof(Message) / sizeof(Word);

class GuestRoutine : public Routine {
 public:
  using Routine::Routine;

 protected:
  void exit_if(Value condition) {
    when(condition, [&] { system_call(elf::kExitGroup, {index(1)}); });
  }

  /// A message is far smaller than a socket's buffer, so it goes whole, also beside other threads'.
  void pass_message(elf::SystemCall how, int descriptor, Value words) {
    const Value passed = system_call(how, {index(descriptor), words, index(sizeof(Message))});
    exit_if(is_not(passed, sizeof(Message)));
  }

  void say(Saying saying, Values operands) {
    operands.insert(operands.begin(), index(static_cast<int64_t>(saying)));
    operands.resize(kMessageWords, index(0));
    pass_message(elf::kWrite, STDOUT_FILENO, local_words(operands));
  }

  Value new_context(Value shared, bool is_in_task) {
    Values words;
    for (size_t k = 0; k < ir::kServiceCount; ++k) {
      words.push_back(function_address(Allocate + static_cast<int64_t>(k)));
    }
    words.insert(words.end(), {shared, index(is_in_task ? 1 : 0)});
    return local_words(words);
  }

  /// Negative if the system refuses.
  Value map(Value bytes) {
    return system_call(elf::kMmap, {index(0), bytes, index(PROT_READ | PROT_WRITE),
                                    index(MAP_PRIVATE | MAP_ANONYMOUS), index(-1), index(0)});
  }

  Value await(Value shared, Shared semaphore) {
    return system_call(elf::kRead, {get(shared, semaphore), local_words(1), index(sizeof(Word))});
  }

  void post(Value shared, Shared semaphore, Value times) {
    system_call(elf::kWrite,
                {get(shared, semaphore), local_words(Values{times}), index(sizeof(Word))});
  }
};

template <typename Writer>
void define(ir::Program& program, Family family, Function function, const char* name,
            ir::Value (Writer::*write)()) {
  Writer writer(name, program, family);
  program.functions[function] = writer.yield((writer.*write)());
}

void define_heap(ir::Program& program, Family family);
void define_threads(ir::Program& program, Family family);

}  // namespace kera::emulated
