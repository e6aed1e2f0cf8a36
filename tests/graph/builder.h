// Writes drafts by hand, so that sealing and validation are tested apart from the checker.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "graph/draft.h"

namespace kera {

class Builder {
 public:
  using Ids = std::vector<DraftId>;
  using Body = std::function<Ids(const Ids&)>;

  Module module;
  TypeTable& types = module.graph.types;
  const TypeId unit = types.unit();
  const TypeId boolean = types.scalar(ScalarKind::Bool);
  const TypeId i64 = types.scalar(ScalarKind::I64);
  const TypeId vector = types.erased_tensor(i64, 1);

  /// A vector of i64 whose extent is parameter `size`.
  TypeId vector_of(uint32_t size) { return types.tensor(i64, {Polynomial::variable(size)}); }

  DraftId add(DraftNode node) {
    draft_.nodes.push_back(std::move(node));
    const DraftId id(draft_.nodes.size() - 1);
    draft_.blocks[current_.index].body.push_back(id);
    return id;
  }
  DraftId add(Op op, TypeId type, Ids operands, std::vector<int64_t> ints = {}) {
    return add({op, type, std::move(operands), std::move(ints)});
  }
  DraftId number(int64_t value) { return add(Op::Const, i64, {}, {value}); }
  DraftId truth() { return add(Op::Const, boolean, {}, {1}); }
  DraftId binary(Op op, DraftId a, DraftId b) { return add(op, type_of(a), {a, b}); }
  DraftId at(DraftId x, int64_t index) { return add(Op::Index, i64, {x, number(index)}, {0}); }
  DraftId store(DraftId x, DraftId value) {
    return add(Op::Update, vector, {x, number(0), value}, {0});
  }
  DraftId get(DraftId tuple, size_t member) {
    return add(Op::Get, types[type_of(tuple)].members[member], {tuple},
               {static_cast<int64_t>(member)});
  }
  void print(std::string text) { add({.op = Op::Print, .type = unit, .bytes = std::move(text)}); }

  DraftBlockId block(const std::vector<TypeId>& parameters, const Body& body) {
    const DraftBlockId id(draft_.blocks.size());
    Ids values;
    for (const TypeId type : parameters) {
      values.emplace_back(draft_.nodes.size());
      draft_.nodes.push_back({.op = Op::Param, .type = type});
    }
    draft_.blocks.push_back({.parameters = values});
    const DraftBlockId outer = std::exchange(current_, id);
    Ids results = body(values);
    draft_.blocks[id.index].results = std::move(results);
    current_ = outer;
    return id;
  }

  DraftId branch(DraftId condition, const Body& then, const Body& otherwise) {
    const std::vector blocks{block({}, then), block({}, otherwise)};
    const TypeId type = types.tuple(types_of(draft_.blocks[blocks[0].index].results));
    return add({.op = Op::If, .type = type, .operands = {condition}, .blocks = blocks});
  }

  /// `body` takes the index and the carried values, and gives the carried values.
  DraftId loop(DraftId end, Ids carried, const Body& body) {
    std::vector<TypeId> parameters = types_of(carried);
    const TypeId type = types.tuple(parameters);
    parameters.insert(parameters.begin(), i64);
    const DraftBlockId inner = block(parameters, [&](const Ids& values) {
      Ids results = body(values);
      results.insert(results.begin(), truth());
      return results;
    });
    carried.insert(carried.begin(), {number(0), end});
    return add({.op = Op::For, .type = type, .operands = carried, .blocks = {inner}});
  }

  RegionId function(const Signature& signature, const Body& body) {
    draft_ = {.signature = signature};
    std::vector<TypeId> parameters(signature.size_count, i64);
    for (const Parameter& parameter : signature.parameters) {
      parameters.push_back(types.erase(parameter.type));
    }
    draft_.entry = block(parameters, body);
    return seal(draft_, SourceMap(), module);
  }

  /// `fn<N>(x: own i64[N], k: i64, c: bool) -> i64 uses console`
  using Standard = std::function<DraftId(DraftId n, DraftId x, DraftId k, DraftId c)>;
  RegionId function(const Standard& body) {
    return function({.size_count = 1,
                     .parameters = {{vector_of(0), Passing::Own}, {i64}, {boolean}},
                     .result = i64,
                     .effects = effect_bit(Effect::Console)},
                    [&](const Ids& p) { return Ids{body(p[0], p[1], p[2], p[3])}; });
  }

 private:
  TypeId type_of(DraftId id) const { return draft_.nodes[id.index].type; }
  std::vector<TypeId> types_of(const Ids& ids) const {
    std::vector<TypeId> result;
    for (const DraftId id : ids) result.push_back(type_of(id));
    return result;
  }

  Draft draft_;
  DraftBlockId current_;
};

}  // namespace kera
