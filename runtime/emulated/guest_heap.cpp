// A guest's heap: a list of mappings, which are kept for a while once they are released.
#include "runtime/emulated/guest_routine.h"

namespace kera::emulated {
namespace {

/// The words that start each block of the heap, which is a mapping of its own.
enum class Block : uint8_t { Next, Mapped, Used };
/// As Block::Used.
constexpr int64_t kSpare = -1;
constexpr int64_t kHeaderBytes = kMarginBytes;
constexpr int64_t kPage = 4096;
/// Spare blocks up to this size are kept for good.
constexpr int64_t kSmallBlock = 64 << 10;
/// More than any address space holds, and small enough that no size computed from it overflows.
constexpr int64_t kTooManyBytes = int64_t{1} << 56;

class HeapWriter : public GuestRoutine {
 public:
  using GuestRoutine::GuestRoutine;

  /// A count is negative only ahead of the check that will trap on it.
  Value allocate() {
    const Value context = word_parameter();
    const Value count = word_parameter();
    const Value size = word_parameter();
    const Value result = word_parameter();
    const Value shared = get(context, Own::Shared);
    const Value is_huge = less(apply(ir::Op::Div, {index(INT64_MAX), size}), count);
    const Value bytes = select(is_huge, index(INT64_MAX), mul(larger(count, index(0)), size));
    hold_heap(shared);
    const Value block = call(TakeBlock, {shared, bytes});
    when(is(block, 0), [&] { say(Saying::NoMemory, {bytes, get(shared, Shared::Live)}); });
    let_go_of_heap(shared);
    set(result, 0, add(block, kHeaderBytes));
    return select(is(block, 0), index(1), index(0));
  }

  Value release() {
    const Value context = word_parameter();
    const Value block = add(word_parameter(), -kHeaderBytes);
    const Value shared = get(context, Own::Shared);
    hold_heap(shared);
    set(shared, Shared::Live, sub(get(shared, Shared::Live), get(block, Block::Used)));
    set(block, Block::Used, index(kSpare));
    let_go_of_heap(shared);
    return index(0);
  }

  /// Gives 0 if there is no room.
  Value take_block() {
    const Value shared = word_parameter();
    const Value bytes = word_parameter();
    const Value room = sub(get(shared, Shared::Limit), get(shared, Shared::Live));
    return_if(less(min(room, index(kTooManyBytes)), bytes), 0);
    const Value needed = both(add(bytes, kHeaderBytes + kMarginBytes + kPage - 1), index(-kPage));
    const Value spare = find_spare_block(shared, needed);
    const Value block = branch(
        is(spare, 0), [&] { return Values{new_block(shared, needed)}; },
        [&] { return Values{spare}; })[0];
    set(block, Block::Used, bytes);
    const Value live = add(get(shared, Shared::Live), bytes);
    set(shared, Shared::Live, live);
    set(shared, Shared::Peak, larger(get(shared, Shared::Peak), live));
    set(shared, Shared::Allocations, add(get(shared, Shared::Allocations), 1));
    return block;
  }

  /// The large ones go back to the system. The second parameter makes every block spare first.
  Value drop_spare_blocks() {
    static_assert(Shared::FirstBlock == Shared{} && Block::Next == Block{},
                  "the shared words and each block start with a link to a block");
    const Value shared = word_parameter();
    const Value releases_all = word_parameter();
    const auto has_next = [&](const Values& link) { return is_not(get(link[0], 0), 0); };
    repeat({shared}, has_next, [&](const Values& link) {
      const Value block = get(link[0], 0);
      when(is_not(releases_all, 0), [&] { set(block, Block::Used, index(kSpare)); });
      const Value mapped = get(block, Block::Mapped);
      const auto drop = [&] {
        set(link[0], 0, get(block, Block::Next));
        system_call(elf::kMunmap, {block, mapped});
        return link;
      };
      return branch(both(is(get(block, Block::Used), kSpare), less(index(kSmallBlock), mapped)),
                    drop, [&] { return Values{block}; });
    });
    return index(0);
  }

 private:
  Value larger(Value a, Value b) { return apply(ir::Op::Max, {a, b}); }

  /// Of just that size, so that the memory in use is close to what is counted. Otherwise 0.
  Value find_spare_block(Value shared, Value needed) {
    const auto is_unsuitable = [&](const Values& at) {
      const auto look = [&] {
        return Values{negate(
            both(is(get(at[0], Block::Used), kSpare), equal(get(at[0], Block::Mapped), needed)))};
      };
      return branch(is_not(at[0], 0), look, [&] { return Values{boolean(false)}; })[0];
    };
    return repeat({get(shared, Shared::FirstBlock)}, is_unsuitable,
                  [&](const Values& at) { return Values{get(at[0], Block::Next)}; })[0];
  }

  /// Leaves the function with 0 if the system refuses.
  Value new_block(Value shared, Value bytes) {
    call(DropSpareBlocks, {shared, index(0)});
    const Value block = map(bytes);
    return_if(less(block, index(0)), 0);
    set(block, Block::Mapped, bytes);
    set(block, Block::Next, get(shared, Shared::FirstBlock));
    set(shared, Shared::FirstBlock, block);
    return block;
  }

  void hold_heap(Value shared) {
    when(is_not(atomic_add(address_of(shared, Shared::HeapUsers), 1), 0),
         [&] { await(shared, Shared::HeapIsFree); });
  }

  void let_go_of_heap(Value shared) {
    when(is_not(atomic_add(address_of(shared, Shared::HeapUsers), -1), 1),
         [&] { post(shared, Shared::HeapIsFree, index(1)); });
  }
};

}  // namespace

void define_heap(ir::Program& program, Family family) {
  define(program, family, Allocate, "allocate", &HeapWriter::allocate);
  define(program, family, Release, "release", &HeapWriter::release);
  define(program, family, TakeBlock, "take_block", &HeapWriter::take_block);
  define(program, family, DropSpareBlocks, "drop_spare_blocks", &HeapWriter::drop_spare_blocks);
}

}  // namespace kera::emulated
