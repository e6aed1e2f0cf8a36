// Effects: each is one Print, which hands values to the host and may take some back.
#include <algorithm>

#include "opt/specialiser.h"

namespace kera::ir {

Values Specialiser::lower_effect(const Operation& op) {
  const kera::Op code = op.node.op;
  const size_t given = code == kera::Op::Load ? 1 : op.operands.size();
  std::vector<TypeId> types;
  for (size_t k = 0; k < given; ++k) types.push_back(op.operands[k].type);
  Values operands = op.leaves(0, given);

  std::vector<Values> shapes;
  std::vector<Type> answers;
  const std::vector<Leaf> leaves = graph_.types.leaves(op.type);
  if (code != kera::Op::Print) {
    // A file or a C function could tell one NaN from another.
    for (Value& operand : operands) {
      if (is_float(b_.type(operand).kind)) operand = tensors_.canonical(operand);
    }
    types.push_back(op.type);
    if (op.node.ints.empty()) {
      shapes = leaf_shapes(op.frame, op.node.type, op.leaves(given));
    } else {
      // Only a rewritten loop has this Load, which has a value in place of its extents.
      for (const Value model : op.leaves(given)) shapes.push_back(b_.shape(model));
    }
  }
  for (size_t k = 0; k < leaves.size(); ++k) {
    if (leaves[k].is_text) continue;
    check_count(op, shapes[k]);
    // The host answers through memory, so a scalar comes as a tensor of one element.
    const Values shape = shapes[k].empty() ? Values{b_.index(1)} : shapes[k];
    std::ranges::copy(shape, std::back_inserter(operands));
    answers.push_back(Type::tensor(leaves[k].kind, shape.size()));
  }

  const int64_t site = add_site(op);
  shared_.result.sites[site].printed = std::move(types);
  const Values filled = b_.emit(Op::Print, std::move(operands), answers, site);
  Values results;
  size_t next = 0;
  for (const Leaf& leaf : leaves) {
    if (leaf.is_text) {
      results.push_back(b_.index(-1));
    } else {
      const Value tensor = filled[next++];
      results.push_back(leaf.rank == 0 ? b_.read(tensor, {b_.index(0)}) : tensor);
    }
  }
  return results;
}

}  // namespace kera::ir
