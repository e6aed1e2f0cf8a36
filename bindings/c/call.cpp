#include "c/call.h"

#include <algorithm>
#include <cstdio>

#include "c/arrays.h"
#include "c/failure.h"
#include "c/ticker.h"
#include "graph/trap_pattern.h"
#include "runtime/aot/c/traps.h"
#include "runtime/data/text.h"
#include "runtime/receipt/keys.h"
#include "runtime/receipt/record.h"
#include "runtime/security/effect_host.h"
#include "runtime/system.h"
#include "runtime/targets.h"

namespace kera::c {
namespace {

using data::bad_input;

void print_to_standard_output(std::string_view line) {
  const std::string text = std::string(line) + "\n";
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    machine_failed("write to standard output");
}

Failure failure_of(const Program& program, Trap trap) {
  Failure failure{.status = KERA_TRAPPED,
                  .trap = static_cast<kera_trap>(aot::number_of(trap.kind))};
  for (Position& position : trap.trace) {
    position = program.locate(position);
    failure.places.push_back({position});
  }
  failure.message = trap.message + "\n" + trace_as_text(trap.trace);
  failure.message.pop_back();
  return failure;
}

/// The same memory, for as long as `value` has it.
Value view_of(Value& value) {
  Value view{value.type};
  for (Array& leaf : value.leaves)
    view.leaves.push_back(borrow({leaf.data(), element_of(leaf.kind())}, leaf.shape()));
  return view;
}

}  // namespace

Call::Call(std::shared_ptr<Session> session, std::string_view name)
    : session_(std::move(session)),
      function_(session_->module().function(name)),
      callable_(session_->admit(function_)),
      binding_(session_->module().program(), function_,
               target_named(session_->options().target).gpu == nullptr) {}

void Call::run(std::span<const kera_array> inputs, std::span<const kera_array> rooms) {
  if (is_running_.exchange(true)) bad_input("this kera_call is running already; create another");
  const auto finish = [](Call* call) {
    call->binding_.release();
    call->is_running_ = false;
  };
  const std::unique_ptr<Call, decltype(finish)> running(this, finish);
  // An input may be an output of the last run.
  const std::vector<Array> earlier = std::exchange(outputs_, {});
  const std::vector<kera_array> earlier_views = std::exchange(views_, {});
  record_.reset();

  const std::string& name = function_.entry.name;
  if (inputs.size() != function_.inputs.size()) {
    bad_input("`{}` takes {}, but was given {}", name,
              data::counted(function_.inputs.size(), "array"), inputs.size());
  }
  if (rooms.size() > function_.outputs.size()) {
    bad_input("`{}` gives {}, but there is room for {}", name,
              data::counted(function_.outputs.size(), "array"), rooms.size());
  }
  const Invocation& invocation = binding_.bind(inputs);
  for (size_t k = 0; k < rooms.size(); ++k) {
    const Slot& slot = function_.outputs[k];
    data::in_context("output `" + slot.name + "`", [&] { binding_.check_output(slot, rooms[k]); });
  }
  Outcome outcome = execute(invocation);
  if (outcome.trap) throw failure_of(session_->module().program(), std::move(*outcome.trap));
  deliver(std::move(outcome), inputs, rooms);
  // A `&mut` argument that was such an output has been updated where it is, and must outlast it.
  for (size_t k = 0; k < outputs_.size(); ++k) {
    const auto holds_it = [&](const Array& old) { return overlap(old, outputs_[k]); };
    if (function_.outputs[k].is_mutable && std::ranges::any_of(earlier, holds_it))
      outputs_[k] = outputs_[k].clone();
    views_.push_back({outputs_[k].data(),
                      function_.outputs[k].is_text() ? KERA_STR : element_of(outputs_[k].kind()),
                      static_cast<uint32_t>(outputs_[k].shape().size()),
                      outputs_[k].shape().data()});
  }
}

Outcome Call::execute(const Invocation& invocation) {
  const Interruption::Scope scope(interruption_);
  std::optional<Ticking> ticking;
  if (interruption_.watcher) ticking.emplace(interruption_);
  try {
    if (interruption_.requested() != 0) throw Interrupted();
    security::GuardedWorld world(session_->manager(), printer ? printer : print_to_standard_output);
    if (is_recording) return execute_recorded(invocation, world);
    security::EffectHost host(world);
    return callable_.call(invocation, host);
  } catch (const UserError&) {
    if (interruption_.requested() != 0) throw Failure{KERA_INTERRUPTED, Interrupted().what()};
    throw;
  }
}

Outcome Call::execute_recorded(const Invocation& invocation, security::World& world) {
  Program& program = session_->module().program();
  const Module& module = program.module();
  const CompileOptions& options = session_->options();
  const std::unique_ptr<cache::Callable> callable = session_->callable_to_record(function_);
  const bool has_code = target_named(options.target).platform != nullptr;
  const NativeCode* code = has_code ? &callable->prepare(invocation) : nullptr;

  std::unique_lock lock(program.mutex());
  receipt::Recorder recorder(receipt::describe_call(module, function_.entry, invocation), world);
  lock.unlock();
  Outcome outcome = callable->call(invocation, recorder.host());
  lock.lock();

  std::vector<Value> values;
  for (Value& value : outcome.results) values.push_back(view_of(value));
  security::SecurityManager& manager = session_->manager();
  Record record{recorder.finish(module.graph.types,
                                flatten_results(module, function_.entry, std::move(values)),
                                outcome.trap.has_value(), options, code, manager)};
  // Other threads add to the log, and the receipt must name the one that is kept.
  const security::AuditTrail trail = manager.log().trail();
  record.receipt.log = trail.head().hex();
  record.log = security::export_trail(trail);
  record_ = std::move(record);
  return outcome;
}

void Call::deliver(Outcome outcome, std::span<const kera_array> inputs,
                   std::span<const kera_array> rooms) {
  std::vector<Array> made;
  made.reserve(function_.outputs.size());
  for (Value& value : outcome.results) std::ranges::move(value.leaves, std::back_inserter(made));
  KERA_CHECK(made.size() == function_.outputs.size(), "a call gave the wrong number of arrays");

  auto output =
      std::ranges::find_if(function_.outputs, &Slot::is_mutable) - function_.outputs.begin();
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Slot& slot = function_.inputs[k];
    if (!slot.is_mutable) continue;
    Array& final_value = made[output++];
    // One that was updated in place only borrows the argument, which may be a copy of ours.
    if (final_value.data() == binding_.leaf(slot).data())
      final_value = std::exchange(binding_.leaf(slot), {});
    if (!is_literal(inputs[k])) scatter(final_value, inputs[k]);
  }
  for (size_t k = 0; k < rooms.size(); ++k) {
    if (rooms[k].element == KERA_NONE) continue;
    KERA_CHECK(std::ranges::equal(made[k].shape(), shape_of(rooms[k])),
               "an output's shape changed");
    scatter(made[k], rooms[k]);
  }
  outputs_ = std::move(made);
}

const kera_array* Call::output(size_t index) const {
  return index < views_.size() ? &views_[index] : nullptr;
}

Array Call::keep(size_t index) {
  if (index >= views_.size()) bad_input("the last run left no output {}", index);
  // The view goes on pointing at the memory and at the shape, so the two now share them.
  const auto shared = std::make_shared<Array>(std::move(outputs_[index]));
  const auto share = [&] {
    return Array(shared->kind(), shared->shape(), {shared, shared->data()});
  };
  outputs_[index] = share();
  return share();
}

void Call::clear() {
  views_.clear();
  outputs_.clear();
}

const std::string& Call::write_receipt(const char* key) {
  if (!record_) {
    bad_input(
        "there is no receipt: the last run was not recorded, or neither finished nor trapped");
  }
  std::optional<receipt::SigningKey> signer;
  if (key != nullptr) signer = receipt::SigningKey::from_pem(key, "the key");
  return record_->documents.emplace_back(
      receipt::write_receipt(record_->receipt, signer ? &*signer : nullptr));
}

}  // namespace kera::c
