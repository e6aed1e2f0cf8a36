// The frame of a pass: walks one function and builds another.
#pragma once

#include "ir/builder.h"

namespace kera::ir {

/// On its own it copies, which simplifies. A pass overrides `visit` for what it changes.
class Rewriter {
 public:
  Rewriter(const Function& source, std::vector<std::string>& data, Simplifications enabled);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Function run();

  const Function& source() const { return source_; }
  Builder& builder() { return b_; }
  /// The new value that a source value stands for at this point.
  Value map(Value value);
  Values map(const Values& values, size_t from = 0);
  /// Whether anything in the source uses the value.
  bool is_used(Value value);

 protected:
  virtual Values lower_top(const Values& parameters) {
    return instantiate(source_.body, parameters);
  }
  virtual void visit(const Instr& instr) { copy(instr); }
  /// Visits, with the instruction's origin on whatever is built for it.
  void rewrite(const Instr& instr);
  void copy(const Instr& instr);
  bool is_mapped(Value value) const { return mapping_[value.index] || source_[value].is_constant; }
  void bind(Value old_value, Value new_value) { mapping_[old_value.index] = new_value; }
  void bind(const Values& old_values, const Values& new_values);
  /// Visits the block's instructions at the current point; gives what it yields.
  Values instantiate(const Block& block, const Values& arguments = {});
  /// Copies a MatMul with another last step.
  Values copy_matmul(const Instr& instr, const Builder::Finish& finish, MatMulAxes axes);

  const Function& source_;
  Builder b_;

 private:
  Values copy_branch(const Instr& instr);
  Values copy_loop(const Instr& instr);
  Values copy_repeat(const Instr& instr);
  Values copy_simple(const Instr& instr);

  Values mapping_;
  std::vector<uint32_t> use_counts_;
};

std::vector<Combiner> combiners_of(const Instr& parallel);

}  // namespace kera::ir
