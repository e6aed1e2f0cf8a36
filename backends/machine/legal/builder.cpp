// How a pure operation becomes nodes. Control flow is in builder_flow.cpp.
#include "machine/legal/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "machine/bytes.h"
#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

constexpr int kPureOperands = 3;

InternKey key_of(const Node& node) {
  uint64_t hash = static_cast<uint64_t>(node.op) | static_cast<uint64_t>(node.type.kind) << 8 |
                  static_cast<uint64_t>(node.type.lanes) << 16;
  const auto mix = [&](uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  mix(0);
  mix(static_cast<uint64_t>(node.imm));
  for (int i = 0; i < kPureOperands; ++i) mix(node.in[i].index);
  return {hash, std::array{node.in[0], node.in[1], node.in[2]}};
}

bool same_value(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && a.imm == b.imm && a.in[0] == b.in[0] &&
         a.in[1] == b.in[1] && a.in[2] == b.in[2];
}

Query query_for(const Request& request) {
  Query query{request.op, request.type, request.a.type()};
  if (request.b && request.b.op() == Op::Constant) query.second = Query::Second::Constant;
  if (request.b && request.b.op() == Op::Splat) query.second = Query::Second::SameInEveryLane;
  return query;
}

}  // namespace

Builder::Builder(Context& context, size_t expected_nodes) : context_(context) {
  interned_.reserve(2 * expected_nodes);
  function_.nodes.reserve(2 * expected_nodes);
  open_scope(false);
  start_block(false);
}

Term Builder::emit(const Request& request) {
  if (const Term simpler = simplify(request)) return simpler;
  if (!fits(request.type) || !fits(request.a.type())) return split(request);
  if (request.op == Op::Bitcast || target().supports(query_for(request))) return intern(request);
  return expand(request);
}

Term Builder::split(const Request& request) {
  const Type type = request.type.with_lanes(request.type.lanes / 2);
  const auto part = [&](int which) {
    if (request.op == Op::Splat) return emit({request.op, type, request.a});
    if (request.op == Op::MaskFromBits) {
      return emit({request.op, type, request.a >> static_cast<Bits>(which) * type.lanes});
    }
    return emit({request.op, type, request.a.half(which), request.b.half(which),
                 request.c.half(which), request.imm});
  };
  const Term low = part(0);
  return concat(low, part(1));
}

Term Builder::floating(Op op, Type type, int64_t imm) {
  return intern({op, type, {}, {}, {}, imm});
}

Term Builder::constant(Type type, Bits bits) {
  return floating(Op::Constant, type, static_cast<int64_t>(bits & type.ones()));
}

Term Builder::table(Type type, const std::function<Bits(int)>& lane_bits) {
  std::string bytes;
  for (int lane = 0; lane < type.lanes; ++lane)
    bytes += little_endian(lane_bits(lane), type.lane_bytes());
  return table_of(type, std::move(bytes));
}

Term Builder::table_of(Type type, std::string bytes) {
  const auto [entry, is_new] = table_indices_.try_emplace(bytes, function_.tables.size());
  if (is_new) function_.tables.push_back(std::move(bytes));
  return floating(Op::Table, type, entry->second);
}

Term Builder::extract(Term vector, int first, int lanes) {
  const Node node = function_[vector.ref];
  if (lanes == node.type.lanes) return vector;
  const Type type = node.type.with_lanes(lanes);
  const int offset = first * type.lane_bytes();
  const int half = node.type.lanes / 2;
  switch (node.op) {
    case Op::Concat: return extract(vector.operand(first / half), first % half, lanes);
    case Op::Extract: return extract(vector.operand(0), first + static_cast<int>(node.imm), lanes);
    case Op::Constant: return floating(Op::Constant, type, node.imm);
    case Op::Table: return table_of(type, function_.tables[node.imm].substr(offset, type.bytes()));
    case Op::Splat: return splat(vector.operand(0), type);
    case Op::Load:
      // A second load is cheaper than a shuffle.
      if (!node.in[kMask] && node.block == block_ && vector.ref.index > last_effect_ && lanes > 1) {
        Ref& part = loaded_parts_[{vector.ref.index, first, lanes}];
        if (!part)
          part = load(type,
                      {term(node.in[kBase]), term(node.in[kIndex]), node.scale, node.imm + offset})
                     .ref;
        return term(part);
      }
      break;
    default: break;
  }
  return intern({Op::Extract, type, vector, {}, {}, first});
}

Term Builder::concat(Term low, Term high) {
  const Type type = low.type().with_lanes(2 * low.type().lanes);
  if (low.is(high) && low.known()) return constant(type, low.imm());
  if (low.op() == Op::Extract && high.op() == Op::Extract && low.operand(0).is(high.operand(0)) &&
      low.imm() % type.lanes == 0 && high.imm() == low.imm() + low.type().lanes) {
    return extract(low.operand(0), static_cast<int>(low.imm()), type.lanes);
  }
  if (!fits(type)) return append({Op::Concat, type, 1, {low.ref, high.ref}}, block_);
  return intern({Op::Concat, type, low, high});
}

Term Builder::intern(const Request& request) {
  const Node node{request.op, request.type, 1, {request.a.ref, request.b.ref, request.c.ref},
                  0,          request.imm};
  const InternKey key = key_of(node);
  const auto is_same = [&](Ref other) { return same_value(function_[other], node); };
  const Ref existing = interned_.find(key, is_same);
  if (existing && is_available(existing)) return term(existing);
  const Term made = append(node, is_floating(node.op) ? 0 : highest_block_for(node));
  interned_.set(key, is_same, made.ref);
  return made;
}

bool Builder::is_available(Ref ref) const {
  const uint32_t scope = function_.flow.blocks[function_[ref].block].scope;
  const uint32_t depth = scope_depth_[scope];
  return depth < open_.size() && open_[depth].scope == scope;
}

uint32_t Builder::depth_of(Term term) const {
  return scope_depth_[function_.flow.blocks[function_[term.ref].block].scope];
}

bool Builder::is_loop_invariant(Term term) const {
  return function_.flow.scopes[open_.back().scope].is_loop && depth_of(term) + 1 < open_.size();
}

/// Climbs out of loops but not out of arms, which may never run.
uint32_t Builder::highest_block_for(const Node& node) const {
  uint32_t needed = 0;
  for (int i = 0; i < kPureOperands; ++i) {
    if (node.in[i]) needed = std::max(needed, depth_of({nullptr, node.in[i]}));
  }
  uint32_t block = block_;
  for (size_t depth = open_.size() - 1; depth > needed; --depth) {
    if (!function_.flow.scopes[open_[depth].scope].is_loop) break;
    block = open_[depth].block_before;
  }
  return block;
}

Term Builder::append(const Node& node, uint32_t block) {
  const Ref ref(function_.nodes.size());
  function_.nodes.push_back(node);
  function_.nodes.back().block = block;
  if (node.op == Op::Param) {
    function_.blocks[block].params.push_back(ref);
  } else if (!is_floating(node.op) && fits(node.type)) {
    function_.blocks[block].nodes.push_back(ref);
  }
  if (may_write(node.op)) last_effect_ = ref.index;
  return term(ref);
}

Term Builder::access(Op op, Type type, const Address& address, Term mask, Term stored) {
  return append({op,
                 type,
                 static_cast<uint8_t>(address.scale),
                 {address.base.ref, address.index.ref, mask.ref, stored.ref},
                 0,
                 address.displacement},
                block_);
}

Term Builder::call(int64_t callee, const Terms& arguments, Term target) {
  KERA_CHECK(arguments.size() <= kCallTarget, "a call has too many arguments");
  Node node{target ? Op::CallIndirect : Op::Call, kI64};
  for (size_t i = 0; i < arguments.size(); ++i) node.in[i] = arguments[i].ref;
  node.in[kCallTarget] = target.ref;
  node.imm = callee;
  return append(node, block_);
}

Term Builder::reserve_frame(int64_t bytes) {
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kLargestFrame = int64_t{1} << 30;
  KERA_CHECK(bytes >= 0 && bytes <= kLargestFrame - frame_top_, "a frame is too large");
  const int64_t offset = frame_top_;
  frame_top_ += std::max(kAlignment, (bytes + kAlignment - 1) / kAlignment * kAlignment);
  function_.frame_bytes = std::max(function_.frame_bytes, frame_top_);
  return floating(Op::FrameAddress, kI64, offset);
}

}  // namespace kera::machine::low
