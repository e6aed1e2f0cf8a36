#include "runtime/native/runner.h"

#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/float_mode.h"
#include "graph/format.h"

namespace kera {
namespace {

template <typename Pointer>
const void* address_of(Pointer* function) {
  return reinterpret_cast<const void*>(function);
}

}  // namespace

Runner::Runner(const NativeCode& code, std::vector<TypeId> result_types, Tracer tracer)
    : code_(code),
      result_types_(std::move(result_types)),
      tracer_(std::move(tracer)),
      pool_(code.threads) {
  // The stack counts as in use throughout each call.
  meter_.live = code.stack_bytes;
  meter_.limit = code.memory_limit;
  for (int thread = 0; thread < code.threads; ++thread) {
    heaps_.push_back(std::make_shared<Heap>(meter_));
    contexts_.push_back({{address_of(allocate), address_of(release), address_of(run_tasks),
                          address_of(trap), address_of(print)},
                         this,
                         heaps_.back().get()});
  }
  for (const TypeId type : code.result_types) {
    for (const Leaf& leaf : code.types.leaves(type)) output_words_ += 1 + leaf.rank;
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

/// A count is negative only ahead of the check that will trap on it.
int64_t Runner::allocate(Context* context, int64_t count, int64_t size, std::byte** result) {
  const int64_t bytes = count > INT64_MAX / size ? INT64_MAX : std::max<int64_t>(count, 0) * size;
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
  return context->runner->pool_.run(run_one, &job, count) ? 0 : 1;
}

int64_t Runner::trap(Context* context, int64_t site, int64_t a, int64_t b, int64_t c) {
  Runner& runner = *context->runner;
  runner.guarded([&] {
    Trap made{runner.code_.callout(site).trap};
    made.message = trap_message(made.kind, std::array{a, b, c},
                                made.kind == TrapKind::Assert ? runner.text(a) : "");
    const std::scoped_lock lock(runner.failure_mutex_);
    if (runner.trap_) return;
    runner.trap_ = std::move(made);
    runner.trap_site_ = site;
  });
  return 1;
}

int64_t Runner::print(Context* context, int64_t site, const Word* words) {
  Runner& runner = *context->runner;
  return runner.guarded([&] {
    const Callout& where = runner.code_.callout(site);
    std::vector<Value> values;
    for (const TypeId type : where.printed) values.push_back(runner.read_value(type, words, false));
    runner.host_->print(format_line(runner.code_.types, where.format, values));
  });
}

std::string_view Runner::text(int64_t handle) const {
  if (handle < 0) return {};
  const auto constants = std::ssize(code_.strings);
  if (handle < constants) return code_.strings[handle];
  return text_arguments_[handle - constants];
}

Value Runner::read_value(TypeId type, const Word*& words, bool takes) {
  Value value{type};
  for (const Leaf& leaf : code_.types.leaves(type)) {
    const Word* word = words++;
    if (leaf.is_text) {
      value.leaves.push_back(Array::of_text(text(static_cast<int64_t>(*word))));
    } else if (leaf.rank == 0) {
      value.leaves.push_back(Array::of_scalar(leaf.kind, truncate_bits(leaf.kind, *word)));
    } else {
      std::byte* start = nullptr;
      std::memcpy(static_cast<void*>(&start), word, sizeof start);
      Shape shape(words, words + leaf.rank);
      words += leaf.rank;
      value.leaves.emplace_back(
          leaf.kind, std::move(shape),
          takes ? heaps_[0]->detach(start) : std::shared_ptr<std::byte>(start, [](std::byte*) {}));
    }
  }
  return value;
}

std::vector<Runner::Word> Runner::input_words(const Invocation& invocation) {
  std::vector<Word> words;
  words.reserve(code_.inputs.size());
  text_arguments_.clear();
  for (const EntryInput& input : code_.inputs) {
    if (input.kind == EntryInput::Kind::Size) {
      words.push_back(invocation.sizes[input.index]);
      continue;
    }
    const Array& leaf = invocation.arguments[input.index].leaves[input.leaf];
    if (input.kind == EntryInput::Kind::Text) {
      words.push_back(code_.strings.size() + text_arguments_.size());
      text_arguments_.push_back(leaf.text());
    } else {
      words.push_back(leaf.shape().empty() ? leaf.get(0) : reinterpret_cast<Word>(leaf.data()));
    }
  }
  return words;
}

Outcome Runner::call(Function* entry, const Invocation& invocation, Host& host) {
  const DefaultFloatMode float_mode;
  const std::vector<Word> inputs = input_words(invocation);
  std::vector<Word> outputs(output_words_);
  host_ = &host;
  meter_.peak = meter_.live.load();
  const int64_t status =
      entry(contexts_.data(), inputs.data(), reinterpret_cast<Word>(outputs.data()));

  Outcome outcome{{}, std::exchange(trap_, std::nullopt), static_cast<uint64_t>(meter_.peak)};
  const Word* next = outputs.data();
  for (size_t k = 0; status == 0 && k < result_types_.size(); ++k) {
    outcome.results.push_back(read_value(code_.result_types[k], next, true));
    outcome.results.back().type = result_types_[k];
  }
  for (const std::shared_ptr<Heap>& heap : heaps_) {
    heap->release_all();
    outcome.allocations += heap->take_count();
  }
  const std::exception_ptr error = std::exchange(error_, nullptr);
  if (error && !outcome.trap) std::rethrow_exception(error);
  if (outcome.trap) outcome.trap->trace = tracer_(trap_site_);
  return outcome;
}

}  // namespace kera
