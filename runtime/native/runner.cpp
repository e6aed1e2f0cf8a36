#include "runtime/native/runner.h"

#include <bit>
#include <cstddef>
#include <utility>

#include "base/float_mode.h"
#include "runtime/native/polls.h"

namespace kera {
namespace {

template <typename Pointer>
const void* address_of(Pointer* function) {
  return reinterpret_cast<const void*>(function);
}

/// As a result's address is when its tensor was updated in place.
bool is_argument(const Invocation& invocation, CallWords::Word address) {
  const auto is_there = [&](const Array& leaf) {
    return std::bit_cast<CallWords::Word>(leaf.data()) == address;
  };
  return std::ranges::any_of(invocation.arguments, [&](const Value& argument) {
    return std::ranges::any_of(argument.leaves, is_there);
  });
}

}  // namespace

Runner::Runner(CallWords words)
    : words_(std::move(words)),
      mapped_(words_.code().image),
      announcement_(words_.code().image, mapped_.start(), words_.name()) {
  static_assert(offsetof(Context, poll_flag) == kPollFlagWord * sizeof(Word));
  static_assert(offsetof(Context, poll) == kPollFunctionWord * sizeof(Word));
  const NativeCode& code = words_.code();
  // The stack counts as in use throughout each call.
  meter_.live = code.stack_bytes;
  meter_.limit = code.memory_limit;
  for (int thread = 0; thread < code.threads; ++thread) {
    heaps_.push_back(std::make_shared<Heap>(meter_));
    contexts_.push_back({{address_of(allocate), address_of(release), address_of(run_tasks),
                          address_of(trap), address_of(print)},
                         nullptr,
                         address_of(poll),
                         this,
                         heaps_.back().get()});
  }
}

template <typename Body>
int64_t Runner::guarded(const Body& body) {
  try {
    body();
    return 0;
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    error_ = std::current_exception();
    return 1;
  }
}

int64_t Runner::allocate(Context* context, int64_t count, int64_t size, std::byte** result) {
  const int64_t bytes = requested_bytes(count, size);
  return context->runner->guarded([&] { *result = context->heap->allocate(bytes); });
}

int64_t Runner::release(Context* context, const std::byte* start) {
  return context->runner->guarded([&] { context->heap->release(start); });
}

int64_t Runner::run_tasks(Context* context, Function* task, const Word* inputs, int64_t count) {
  if (count <= 1 || context->is_in_task) {
    for (int64_t number = 0; number < count; ++number) {
      if (task(context, inputs, number) != 0) return 1;
    }
    return 0;
  }
  struct Job {
    Context* contexts;
    Function* task;
    const Word* inputs;
  } job{context->runner->contexts_.data(), task, inputs};
  const auto run_one = [](void* argument, int thread, int64_t number) {
    const Job& shared = *static_cast<Job*>(argument);
    Context& own = shared.contexts[thread];
    own.is_in_task = true;
    const int64_t status = shared.task(&own, shared.inputs, number);
    own.is_in_task = false;
    return status == 0;
  };
  Runner& runner = *context->runner;
  bool succeeded = false;
  runner.guarded([&] {
    if (!runner.pool_) runner.pool_ = ThreadPool::borrow(runner.words_.code().threads);
    succeeded = runner.pool_->run(run_one, &job, count);
  });
  return succeeded ? 0 : 1;
}

/// A helper's flag is set only to stop it.
int64_t Runner::poll(Context* context) {
  Runner& runner = *context->runner;
  return runner.guarded([&] {
    if (context != runner.contexts_.data()) throw Interrupted();
    Interruption::poll();
  });
}

int64_t Runner::trap(Context* context, int64_t site, int64_t a, int64_t b, int64_t c) {
  Runner& runner = *context->runner;
  const std::scoped_lock lock(runner.failure_mutex_);
  if (!runner.failed_check_) runner.failed_check_ = {site, {a, b, c}};
  return 1;
}

int64_t Runner::print(Context* context, int64_t site, const Word* words) {
  Runner& runner = *context->runner;
  return runner.guarded([&] { runner.words_.perform(site, words, *runner.host_); });
}

Outcome Runner::call(const Invocation& invocation, Host& host) {
  const DefaultFloatMode float_mode;
  const std::vector<Word> inputs = words_.inputs(
      invocation, [](const Array& tensor) { return std::bit_cast<Word>(tensor.data()); });
  std::vector<Word> outputs(words_.output_count());
  host_ = &host;
  static const Interruption kNever;
  const Interruption* current = Interruption::current();
  const Interruption& interruption = current != nullptr ? *current : kNever;
  for (Context& context : contexts_) context.poll_flag = &interruption.requested();
  contexts_[0].poll_flag = &interruption.attention();
  meter_.peak = meter_.live.load();
  const int64_t status = mapped_.entry<Function>()(contexts_.data(), inputs.data(),
                                                   std::bit_cast<Word>(outputs.data()));
  pool_.reset();

  Outcome outcome{.peak_bytes = static_cast<uint64_t>(meter_.peak)};
  const auto take = [&](ScalarKind kind, Shape shape, Word address) {
    if (is_argument(invocation, address)) return borrowed_array(kind, std::move(shape), address);
    return Array(kind, std::move(shape), heaps_[0]->detach(std::bit_cast<std::byte*>(address)));
  };
  if (status == 0) outcome.results = words_.results(outputs.data(), take);
  for (const std::shared_ptr<Heap>& heap : heaps_) {
    heap->release_all();
    outcome.allocations += heap->take_count();
  }
  const std::exception_ptr error = std::exchange(error_, nullptr);
  if (const std::optional<FailedCheck> check = std::exchange(failed_check_, std::nullopt)) {
    outcome.trap = words_.trap(check->site, check->details);
  } else if (error) {
    std::rethrow_exception(error);
  }
  return outcome;
}

}  // namespace kera
