// A value while the interpreter runs. Copying one is cheap, and a scalar needs no memory.
//
// Its leaves are scalars and tensors of scalars. A tensor of structs is a group of tensors that
// share their leading axes, and an enum is a group of its tag and of every variant's payload. So an
// operation on the axes of any tensor is that operation on the leading axes of each leaf.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "interp/tensor.h"

namespace kera::interp {

struct Closure;

class Datum {
 public:
  /// The empty tuple.
  Datum() = default;
  Datum(ScalarKind kind, Bits bits) : form_(Form::Scalar), kind_(kind), bits_(bits) {}
  Datum(ScalarKind kind, std::shared_ptr<Tensor> tensor)
      : form_(Form::Tensor), kind_(kind), object_(std::move(tensor)) {}
  explicit Datum(std::vector<Datum> members);
  explicit Datum(std::string text);
  explicit Datum(std::shared_ptr<Closure> closure);
  /// A scalar if `shape` is empty.
  static Datum zeros(Heap& heap, ScalarKind kind, Shape shape);

  bool is_scalar() const { return form_ == Form::Scalar; }
  bool is_tensor() const { return form_ == Form::Tensor; }
  bool is_group() const { return form_ == Form::Group; }

  // Scalars.
  Bits bits() const { return bits_; }
  int64_t integer() const { return integer_value(kind_, bits_); }
  /// A cheaper assignment, for a datum that holds no object.
  void become_scalar(ScalarKind kind, Bits bits) {
    form_ = Form::Scalar;
    kind_ = kind;
    bits_ = bits;
  }

  // Leaves.
  ScalarKind kind() const { return kind_; }
  const Shape& shape() const;
  int64_t count() const { return is_scalar() ? 1 : tensor().count(); }
  Bits get(int64_t index) const { return is_scalar() ? bits_ : tensor().get(index); }
  /// These two need a leaf that is new, or whose tensor is prepared for writing.
  void set(int64_t index, Bits bits);
  void copy_from(int64_t start, const Datum& source, int64_t source_start, int64_t count);

  const Tensor& tensor() const { return object<Tensor>(Form::Tensor); }
  const std::vector<Datum>& members() const;
  const std::string& text() const { return object<std::string>(Form::Text); }
  const Closure& closure() const { return object<Closure>(Form::Closure); }
  /// These two first stop sharing the object with other datums.
  Tensor& own_tensor();
  std::vector<Datum>& own_members();

 private:
  enum class Form : uint8_t { Group, Scalar, Tensor, Text, Closure };

  template <typename Object>
  Object& object(Form form) const {
    KERA_CHECK(form_ == form && object_, "a value is not of its type");
    return *static_cast<Object*>(object_.get());
  }

  Form form_ = Form::Group;
  ScalarKind kind_ = ScalarKind::Bool;
  Bits bits_ = 0;
  std::shared_ptr<void> object_;
};

/// The first `rank` extents of a tensor of any element type.
Shape leading_shape(const Datum& tensor, size_t rank);

/// The datum whose leaves are `function` of the leaves at the same place in each argument.
template <typename Function, typename... Others>
Datum map_leaves(const Function& function, const Datum& first, const Others&... others) {
  if (!first.is_group()) return function(first, others...);
  std::vector<Datum> members;
  members.reserve(first.members().size());
  for (size_t i = 0; i < first.members().size(); ++i) {
    members.push_back(map_leaves(function, first.members()[i], others.members().at(i)...));
  }
  return Datum(std::move(members));
}

/// Calls `function` on each leaf of `target`, and the leaf at the same place in `source`.
template <typename Function>
void change_leaves(Datum& target, const Datum& source, const Function& function) {
  if (!target.is_group()) {
    function(target, source);
    return;
  }
  std::vector<Datum>& members = target.own_members();
  for (size_t i = 0; i < members.size(); ++i) {
    change_leaves(members[i], source.members().at(i), function);
  }
}

}  // namespace kera::interp
