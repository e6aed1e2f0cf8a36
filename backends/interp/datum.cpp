#include "interp/datum.h"

namespace kera::interp {
namespace {

const Datum* first_leaf(const Datum& datum) {
  if (!datum.is_group()) return &datum;
  for (const Datum& member : datum.members()) {
    if (const Datum* leaf = first_leaf(member)) return leaf;
  }
  return nullptr;
}

}  // namespace

Datum::Datum(std::vector<Datum> members) {
  if (!members.empty()) object_ = std::make_shared<std::vector<Datum>>(std::move(members));
}

Datum::Datum(std::string text)
    : form_(Form::Text), object_(std::make_shared<std::string>(std::move(text))) {}

Datum::Datum(std::shared_ptr<Closure> closure)
    : form_(Form::Closure), object_(std::move(closure)) {}

Datum Datum::zeros(Heap& heap, ScalarKind kind, Shape shape) {
  if (shape.empty()) return {kind, Bits{0}};
  return {kind, std::make_shared<Tensor>(heap, kind, std::move(shape))};
}

const Shape& Datum::shape() const {
  static const Shape kNoAxes;
  return is_scalar() ? kNoAxes : tensor().shape();
}

void Datum::set(int64_t index, Bits bits) {
  if (is_scalar()) {
    bits_ = bits;
  } else {
    object<Tensor>(Form::Tensor).set(index, bits);
  }
}

void Datum::copy_from(int64_t start, const Datum& source, int64_t source_start, int64_t count) {
  if (count == 1) {
    set(start, source.get(source_start));
  } else {
    object<Tensor>(Form::Tensor).copy_from(start, source.tensor(), source_start, count);
  }
}

const std::vector<Datum>& Datum::members() const {
  static const std::vector<Datum> kNoMembers;
  return is_group() && !object_ ? kNoMembers : object<std::vector<Datum>>(Form::Group);
}

Tensor& Datum::own_tensor() {
  if (object_.use_count() > 1) object_ = std::make_shared<Tensor>(tensor(), 0, shape());
  return object<Tensor>(Form::Tensor);
}

std::vector<Datum>& Datum::own_members() {
  if (object_.use_count() != 1) object_ = std::make_shared<std::vector<Datum>>(members());
  return object<std::vector<Datum>>(Form::Group);
}

Shape leading_shape(const Datum& tensor, size_t rank) {
  if (rank == 0) return {};
  const Datum* leaf = first_leaf(tensor);
  KERA_CHECK(leaf != nullptr && leaf->shape().size() >= rank, "a tensor lacks its axes");
  Shape shape = leaf->shape();
  shape.resize(rank);
  return shape;
}

}  // namespace kera::interp
