// Calls generated code, and serves what it asks for: memory, threads, traps and printing.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <mutex>

#include "kernel/abi.h"
#include "runtime/native/code.h"
#include "runtime/native/heap.h"
#include "runtime/native/thread_pool.h"

namespace kera {

/// Serves one call at a time.
class Runner {
 public:
  using Word = uint64_t;
  using Function = int64_t(void* context, const Word* inputs, Word last);
  /// Where a site is in the source, then each call that led to it.
  using Tracer = std::function<std::vector<Position>(int64_t site)>;

  /// `code` must outlive it. `result_types` are the code's, in the caller's table.
  Runner(const NativeCode& code, std::vector<TypeId> result_types, Tracer tracer);
  Outcome call(Function* entry, const Invocation& invocation, Host& host);

 private:
  /// What generated code holds a pointer to. One for each thread.
  struct alignas(64) Context {
    std::array<const void*, ir::kServiceCount> services{};
    Runner* runner = nullptr;
    Heap* heap = nullptr;
    bool is_in_task = false;
  };

  static int64_t allocate(Context* context, int64_t count, int64_t size, std::byte** result);
  static int64_t release(Context* context, const std::byte* start);
  static int64_t run_tasks(Context* context, Function* task, const Word* inputs, int64_t count);
  static int64_t trap(Context* context, int64_t site, int64_t a, int64_t b, int64_t c);
  static int64_t print(Context* context, int64_t site, const Word* words);
  /// No exception may pass through generated code, so one is kept until that has returned.
  template <typename Body>
  int64_t guarded(const Body& body);

  std::vector<Word> input_words(const Invocation& invocation);
  /// Advances `words`. The value owns its memory if `takes`, and otherwise only borrows it.
  Value read_value(TypeId type, const Word*& words, bool takes);
  std::string_view text(int64_t handle) const;

  const NativeCode& code_;
  std::vector<TypeId> result_types_;
  Tracer tracer_;
  size_t output_words_ = 0;
  MemoryMeter meter_;
  std::vector<std::shared_ptr<Heap>> heaps_;
  std::vector<Context> contexts_;
  ThreadPool pool_;

  // Of the call in progress.
  Host* host_ = nullptr;
  std::vector<std::string_view> text_arguments_;
  std::mutex failure_mutex_;
  std::optional<Trap> trap_;
  int64_t trap_site_ = 0;
  std::exception_ptr error_;
};

}  // namespace kera
