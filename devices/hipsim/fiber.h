// A stack that can be left and resumed, without the system calls of swapcontext.
#pragma once

#include <setjmp.h>

#include <cstddef>

namespace kera::hipsim {

class Fiber {
 public:
  /// `body` never returns. Throws std::bad_alloc if there is no room for a stack.
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// Whatever is on its stack is dropped, not destroyed.
  ~Fiber();

  /// Runs it until it suspends.
  void resume();
  /// Only from inside it.
  void suspend();

 private:
  /// As AddressSanitizer must be told of it.
  struct Stack {
    const void* bottom = nullptr;
    size_t size = 0;
    void* frames = nullptr;
  };

  void start();
  static void enter();
  static void leave(Stack& here, const Stack& there);
  static void arrive(const Stack& here, Stack& there);

  void (*body_)();
  std::byte* stack_;
  bool has_started_ = false;
  Stack own_;
  Stack callers_;
  jmp_buf inside_{};
  jmp_buf outside_{};
};

}  // namespace kera::hipsim
