// Buffers: who has them, and for how long.
#include "schedule/bufferise.h"

#include <algorithm>

#include "schedule/allocations.h"
#include "schedule/bufferiser.h"

namespace kera::ir {
namespace {

constexpr int64_t kLargestOnStack = 32 << 10;
constexpr int64_t kStackBudget = 256 << 10;

}  // namespace

Bufferiser::Bufferiser(const Function& source, std::vector<std::string>& data, PassSet passes)
    : Rewriter(source, data, passes.simplifications()), passes_(passes), lifetimes_(source) {}

Buffer* Bufferiser::lend(View view) {
  return &all_buffers_.emplace_back(Buffer{Buffer::Kind::Lent, std::move(view)});
}

Buffer* Bufferiser::allocate(Value model, bool on_heap) {
  const ScalarKind kind = source_.type(model).kind;
  const Values extents = shape(model);
  Wide bytes = byte_size(kind);
  for (const Value extent : extents) {
    bytes = std::clamp<Wide>(bytes * b_.facts(extent).range.high, 0, INT64_MAX);
  }
  on_heap = on_heap || bytes > kLargestOnStack || stack_bytes_ + bytes > kStackBudget;
  if (!on_heap) stack_bytes_ += static_cast<int64_t>(bytes);
  const Value pointer =
      allocate_tensor(b_, kind, extents, on_heap ? std::nullopt : std::optional(saturated(bytes)));
  Buffer* buffer = lend(whole_view(b_, kind, pointer, extents));
  buffer->kind = on_heap ? Buffer::Kind::Heap : Buffer::Kind::Stack;
  owned_.push_back(buffer);
  return buffer;
}

void Bufferiser::occupy(Buffer* buffer, Value tensor) {
  history_.emplace_back(buffer, buffer->occupant);
  buffer->occupant = tensor;
  buffers_[tensor] = buffer;
}

bool Bufferiser::is_free(const Buffer* buffer, Place place) const {
  if (buffer->is_reserved) return false;
  return !buffer->occupant || !lifetimes_.is_live(buffer->occupant, place);
}

/// Whether the instruction at `place` holds all the uses that `tensor` has left.
bool Bufferiser::can_take(Value tensor, Place place, size_t uses_there) const {
  return buffer_of(tensor)->kind != Buffer::Kind::ReadOnly &&
         lifetimes_.uses_from(tensor, place) == uses_there;
}

/// For a tensor that is about to change, and whose memory cannot be taken.
void Bufferiser::copy_to_change(Value tensor, const Buffer* room) {
  const Buffer* old = buffer_of(tensor);
  const bool is_read_only = old->kind == Buffer::Kind::ReadOnly;
  copy_elements(b_, old->view, room->view, shape(tensor),
                is_read_only ? CopyCause::ReadOnly : CopyCause::StillNeeded);
}

/// Tells `tensor`, and those in the block whose memory it would take over, where it is wanted.
void Bufferiser::suggest(Value tensor, Place block_start, const std::vector<Buffer*>& buffers) {
  for (; tensor && lifetimes_.outline().definition(tensor) >= block_start;
       tensor = lifetimes_.predecessor(tensor)) {
    if (!suggestions_.emplace(tensor, buffers).second) return;
  }
}

Buffer* Bufferiser::find_room(Value tensor, Place place) {
  for (Buffer* buffer : suggestions_[tensor]) {
    if (is_free(buffer, place)) return buffer;
  }
  return allocate(tensor, escaping_.contains(tensor));
}

void Bufferiser::walk(const Block& block, Place first) {
  for (const Instr& instr : block.body) {
    place_ = first;
    rewrite(instr);
    first = lifetimes_.outline()[first].end;
    if (is_scalar_op(instr.op)) continue;
    std::erase_if(owned_, [&](const Buffer* buffer) {
      if (!is_free(buffer, first)) return false;
      if (buffer->kind == Buffer::Kind::Heap) b_.emit(Op::Release, {buffer->view.pointer}, {});
      return true;
    });
  }
}

/// A tensor that sits where another is wanted moves out of the way first.
void Bufferiser::deliver(const Values& yields, const Destinations& destinations) {
  std::vector<const Buffer*> sources(yields.size());
  for (size_t k = 0; k < yields.size(); ++k) {
    if (destinations[k] == nullptr || buffer_of(yields[k]) == destinations[k]) continue;
    sources[k] = buffer_of(yields[k]);
    const auto wanted = std::ranges::find(destinations, sources[k]);
    if (wanted == destinations.end() || yields[wanted - destinations.begin()] == yields[k])
      continue;
    const Buffer* aside = allocate(yields[k]);
    copy_elements(b_, sources[k]->view, aside->view, shape(yields[k]), CopyCause::Exchange);
    sources[k] = aside;
  }
  for (size_t k = 0; k < yields.size(); ++k) {
    if (sources[k] == nullptr) continue;
    copy_elements(b_, sources[k]->view, destinations[k]->view, shape(yields[k]),
                  CopyCause::Misplaced);
  }
}

Values Bufferiser::lower_top(const Values& parameters) {
  const Block& top = source_.body;
  bind(top.params, parameters);
  for (Value tensor : top.yields) {
    while (tensor && escaping_.insert(tensor).second) tensor = lifetimes_.predecessor(tensor);
  }
  walk(top, 0);
  Values yields;
  for (const Value value : top.yields) {
    if (!is_tensor(value)) {
      yields.push_back(map(value));
      continue;
    }
    const Buffer* buffer = buffer_of(value);
    const Values extents = shape(value);
    if (buffer->kind != Buffer::Kind::Heap || std::ranges::count(yields, buffer->view.pointer)) {
      const Buffer* own = allocate(value, true);
      copy_elements(b_, buffer->view, own->view, extents, CopyCause::Result);
      buffer = own;
    }
    yields.push_back(buffer->view.pointer);
    yields.insert(yields.end(), extents.begin(), extents.end());
  }
  return yields;
}

void Bufferiser::visit(const Instr& instr) {
  const Place place = place_;
  const auto read_only = [&](Value pointer) {
    const Value tensor = instr.result();
    Buffer* buffer = lend(whole_view(b_, source_.type(tensor).kind, pointer, shape(tensor)));
    buffer->kind = Buffer::Kind::ReadOnly;
    occupy(buffer, tensor);
  };
  switch (instr.op) {
    case Op::Borrow: return read_only(map(instr.operands[0]));
    case Op::Table: return read_only(b_.pure(Op::ConstantData, Type::pointer(), {}, instr.imm));
    case Op::Undefined: return occupy(find_room(instr.result(), place), instr.result());
    case Op::Read:
      return bind(instr.result(),
                  load_element(b_, buffer_of(instr.operands[0])->view, map(instr.operands, 1)));
    case Op::Pack: return lower_pack(instr, place);
    case Op::Update: return lower_update(instr, place);
    case Op::Parallel: return lower_parallel(instr, place);
    case Op::MatMul: return lower_matmul(instr, place);
    case Op::If: return lower_branch(instr, place);
    case Op::Loop:
    case Op::Repeat: return lower_loop(instr, place);
    case Op::Print: {
      Values words;
      for (const Value value : instr.operands) {
        words.push_back(is_tensor(value) ? first_element(b_, buffer_of(value)->view) : map(value));
        std::ranges::copy(shape(value), std::back_inserter(words));
      }
      b_.emit(Op::Print, std::move(words), {}, instr.imm);
      return;
    }
    default: return copy(instr);
  }
}

Function bufferise(const Function& function, std::vector<std::string>& data, PassSet passes) {
  return Bufferiser(function, data, passes).run();
}

}  // namespace kera::ir
