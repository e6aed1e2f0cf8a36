// A guest's threads, which start when a job first needs them and then sleep on a semaphore.
#include "runtime/emulated/guest_routine.h"

namespace kera::emulated {
namespace {

using machine::Intrinsic;

constexpr int64_t kThreadStackBytes = 8 << 20;

class ThreadWriter : public GuestRoutine {
 public:
  using GuestRoutine::GuestRoutine;

  Value run_tasks() {
    const Value context = word_parameter();
    const Value task = word_parameter();
    const Value inputs = word_parameter();
    const Value count = word_parameter();
    const auto in_turn = [&] {
      each(index(0), count, 1, [&](Value number) {
        return_if(is_not(call_at(task, {context, inputs, number}), 0), 1);
      });
      return Values{index(0)};
    };
    const auto side_by_side = [&] {
      return Values{share_out(get(context, Own::Shared), task, inputs, count)};
    };
    return branch(both(less(index(1), count), is(get(context, Own::IsInTask), 0)), side_by_side,
                  in_turn)[0];
  }

  Value worker() {
    const Value shared = word_parameter();
    const auto is_woken = [&](const Values&) {
      return less(index(0), await(shared, Shared::JobIsOpen));
    };
    repeat({}, is_woken, [&](const Values&) {
      call(TakeTasks, {shared});
      post(shared, Shared::WorkerIsDone, index(1));
      return Values();
    });
    // Others would wait for this thread for ever.
    return system_call(elf::kExitGroup, {index(1)});
  }

  Value take_tasks() {
    const Value shared = word_parameter();
    const Value context = new_context(shared, true);
    const auto next = [&] { return Values{atomic_add(address_of(shared, Shared::NextTask), 1)}; };
    const auto is_to_do = [&](const Values& number) {
      return both(less(number[0], get(shared, Shared::TaskCount)),
                  is(get(shared, Shared::HasFailed), 0));
    };
    repeat(next(), is_to_do, [&](const Values& number) {
      const Value status =
          call_at(get(shared, Shared::Task), {context, get(shared, Shared::TaskInputs), number[0]});
      when(is_not(status, 0), [&] { set(shared, Shared::HasFailed, index(1)); });
      return next();
    });
    return index(0);
  }

 private:
  /// Gives how many there are, up to `wanted`. One that the system refuses is done without.
  Value start_workers(Value shared, Value wanted) {
    each(get(shared, Shared::Workers), wanted, 1, [&](Value /*number*/) {
      const Value stack = map(index(kThreadStackBytes));
      when(less(index(0), stack), [&] {
        const Value id = intrinsic(Intrinsic::StartThread, {add(stack, kThreadStackBytes),
                                                            function_address(Worker), shared});
        when(less(index(0), id), [&] { atomic_add(address_of(shared, Shared::Workers), 1); });
        when(less(id, index(0)),
             [&] { system_call(elf::kMunmap, {stack, index(kThreadStackBytes)}); });
      });
    });
    return min(get(shared, Shared::Workers), wanted);
  }

  Value share_out(Value shared, Value task, Value inputs, Value count) {
    set(shared, Shared::Task, task);
    set(shared, Shared::TaskInputs, inputs);
    set(shared, Shared::TaskCount, count);
    set(shared, Shared::NextTask, index(0));
    set(shared, Shared::HasFailed, index(0));
    const Value helpers =
        start_workers(shared, min(get(shared, Shared::WantedWorkers), add(count, -1)));
    post(shared, Shared::JobIsOpen, helpers);
    call(TakeTasks, {shared});
    each(index(0), helpers, 1, [&](Value /*number*/) { await(shared, Shared::WorkerIsDone); });
    return get(shared, Shared::HasFailed);
  }
};

}  // namespace

void define_threads(ir::Program& program, Family family) {
  define(program, family, RunTasks, "run_tasks", &ThreadWriter::run_tasks);
  define(program, family, Worker, "worker", &ThreadWriter::worker);
  define(program, family, TakeTasks, "take_tasks", &ThreadWriter::take_tasks);
}

}  // namespace kera::emulated
