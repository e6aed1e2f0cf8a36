// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "hipsim/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <new>

// Null without AddressSanitizer, which chooses the names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** frames, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* frames, const void** bottom, size_t* size);
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

namespace kera::hipsim {
namespace {

/// More than a GPU gives a thread. Only the pages that are touched cost anything.
constexpr size_t kStackBytes = 512 << 10;
/// A whole number of pages of any size.
constexpr size_t kGuardBytes = 64 << 10;

thread_local Fiber* starting = nullptr;

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body) {
  void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, kGuardBytes, PROT_NONE);
  stack_ = static_cast<std::byte*>(memory) + kGuardBytes;
  own_ = {stack_, kStackBytes};
}

Fiber::~Fiber() { munmap(stack_ - kGuardBytes, kGuardBytes + kStackBytes); }

void Fiber::leave(Stack& here, const Stack& there) {
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(&here.frames, there.bottom, there.size);
}

void Fiber::arrive(const Stack& here, Stack& there) {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(here.frames, &there.bottom, &there.size);
}

void Fiber::enter() {
  arrive(starting->own_, starting->callers_);
  starting->body_();
}

/// It never returns, so the sanitizer would never take its guards off the stack.
[[gnu::no_sanitize_address, gnu::noinline]] void Fiber::start() {
  has_started_ = true;
  starting = this;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_, .ss_size = kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, enter, 0);
  setcontext(&context);
}

void Fiber::resume() {
  if (_setjmp(outside_) != 0) return arrive(callers_, own_);
  leave(callers_, own_);
  if (!has_started_) start();
  _longjmp(inside_, 1);
}

void Fiber::suspend() {
  if (_setjmp(inside_) != 0) return arrive(own_, callers_);
  leave(own_, callers_);
  _longjmp(outside_, 1);
}

}  // namespace kera::hipsim
