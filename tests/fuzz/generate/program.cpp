// What is chosen once for a program, and the types that the rules draw from it.
#include <algorithm>
#include <span>

#include "generate.h"
#include "generator.h"

namespace kera::fuzz {
namespace {

using enum ScalarKind;

/// Around the limits of scalarised tensors and of one vector.
constexpr int64_t kSmallSizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 15, 16, 17};
/// Around several vectors, the lanes of a sum, and a product's tiles.
constexpr int64_t kMediumSizes[] = {13, 24, 31, 32, 33, 48, 63, 64, 65, 97, 128, 130, 192, 300};
/// Around the blocks of products, `cumsum` and sums.
constexpr int64_t kLargeSizes[] = {255, 256, 257, 300, 513, 1024, 1025, 2100, 4096, 4097, 12289};
/// Enough for several tasks.
constexpr int64_t kHugeSizes[] = {200, 256, 333, 8192, 20481, 70001};

}  // namespace

Sample generate(uint64_t seed) { return Generator(seed).run(); }

Generator::Generator(uint64_t seed) : seed_(Random(seed).bits()), random_(seed_) {
  for (int64_t count = random_.between(1, 3); count > 0; --count) {
    kinds_.push_back(random_.percent(60)
                         ? random_.pick({F32, F32, F64, I64, I32})
                         : static_cast<ScalarKind>(random_.below(kScalarKindCount)));
  }
  flavour_ = random_.percent(30) ? Flavour::Edgy : Flavour::Ordinary;
  daring_ = random_.percent(15) ? 8 : 0;
  uses_elementary_ = random_.percent(3);
  fuel_ = static_cast<int>(random_.between(6, 40));
}

Sample Generator::run() {
  choose_sizes();
  choose_records();
  choose_inputs();
  context_.can_print = true;
  context_.nesting = 3;
  context_.depth = 4;
  if (random_.percent(60)) sample_.body += in_span(bind(any_type(), true), "");
  for (int count = 0; count < 10 && fuel_ > 0; ++count) sample_.body += statement();
  if (random_.below(300) == 0) sample_.body += tiled_stencil();
  choose_outputs();
  return std::move(sample_);
}

void Generator::choose_sizes() {
  const int64_t roll = random_.between(0, 199);
  const size_t scale = roll < 110 ? 0 : roll < 186 ? 1 : roll < 198 ? 2 : 3;
  const std::span<const int64_t> pools[] = {kSmallSizes, kMediumSizes, kLargeSizes, kHugeSizes};
  constexpr int64_t kLimits[] = {400, 2000, 14000, 90000};
  limit_ = kLimits[scale];
  if (scale > 1) fuel_ = fuel_ / 2 + 3;
  for (const char* name : {"A", "B", "C"}) {
    const int64_t value = random_.pick(pools[sizes_.empty() ? scale : random_.below(scale + 1)]);
    using enum Size::Form;
    sample_.sizes.push_back({name, value, random_.pick({Constant, Generic, Generic, Argument})});
    sizes_.push_back({name, value, value});
  }
}

void Generator::choose_records() {
  for (int count = random_.pick({0, 0, 0, 0, 1, 1, 2}); count > 0; --count) {
    using enum Record::Form;
    Record record{random_.pick({Struct, Struct, Tuple, Enum}), fresh_name("R")};
    record.spelling = record.name;
    std::vector<Code> declarations;
    for (int64_t left = random_.between(2, 3); left > 0; --left) {
      Type type{any_kind()};
      if (!records_.empty() && random_.percent(30) && records_[0].spelling.back() != '>') {
        type = {Bool, {}, &records_[0]};
      }
      if (record.form == Struct && sizes_[1].most < 70 && random_.percent(25)) {
        type.shape = {sizes_[1]};
        if (sample_.sizes[1].form != Size::Form::Constant) record.spelling = record.name + "<B>";
      } else if (random_.percent(35)) {
        type.shape = {Extent::of(random_.pick({1, 2, 3, 4, 9}))};
      }
      const std::string label = record.label(record.members.size());
      declarations.push_back(fill(record.form == Struct ? "$0: $1"
                                  : record.form == Enum ? "$0($1)"
                                                        : "$1",
                                  {label.substr(label.size() - 1), to_string(type)}));
      record.members.push_back(type);
    }
    if (record.form == Tuple) {
      record.spelling = fill("($0)", {join(declarations)});
    } else {
      const std::string last = record.label(record.members.size());
      const Code code = fill(record.form == Struct ? "struct $0 { $1 }\n" : "enum $0 { $1, $2 }\n",
                             {record.spelling, join(declarations), last.substr(last.size() - 1)});
      sample_.items.push_back({record.name, code});
    }
    records_.push_back(std::move(record));
  }
}

void Generator::choose_inputs() {
  for (size_t k = 0, count = random_.between(2, 5); k < count; ++k) {
    Type type{kinds_[k % kinds_.size()]};
    Input input{.kind = type.kind};
    for (int rank = random_.pick({k == 0 ? 1 : 0, 1, 1, 2, 2, 2, 3}); rank > 0; --rank) {
      Extent extent = k == 0 && type.shape.empty() ? sizes_[0] : random_.pick(sizes_);
      if (type.weight() * extent.most > limit_) extent = Extent::of(random_.between(1, 3));
      type = type.with_axis(random_.below(type.rank() + 1), extent);
    }
    for (const Extent& extent : type.shape) input.shape.push_back(extent.text);
    input.is_mutable = random_.percent(15);
    input.seed = random_.bits();
    input.flavour = flavour_;
    using enum Variable::Access;
    input.name = declare("a", {.type = type, .access = input.is_mutable ? Borrowed : Shared});
    sample_.inputs.push_back(std::move(input));
  }
}

/// A variable that has been read is mostly left out, so that it can be fused away.
void Generator::choose_outputs() {
  for (size_t k = sample_.inputs.size(); k < variables_.size(); ++k) {
    const Variable& variable = variables_[k];
    const bool is_mutable = variable.access == Variable::Access::Owned;
    const bool is_returned = random_.percent(!variable.is_used ? 95 : is_mutable ? 85 : 15);
    if (!variable.type.is_local()) {
      sample_.outputs.push_back({to_string(variable.type), variable.name, is_returned});
    } else if (variable.type.is_number()) {
      sample_.outputs.push_back(
          {to_string(variable.type.element()), fill("sum($0)", {variable.name}), is_returned});
    }
  }
}

int Generator::favour(size_t table, size_t rule) const {
  return Random(seed_ + table * 1000 + rule).pick({0, 0, 1, 1, 1, 2, 2, 6});
}

std::string Generator::fresh_name(std::string_view prefix) {
  return std::string(prefix) + std::to_string(++names_);
}

std::string Generator::declare(std::string_view prefix, Variable variable) {
  variable.name = fresh_name(prefix);
  if (variable.range) variable.range->text = variable.name;
  return variables_.emplace_back(std::move(variable)).name;
}

std::string Generator::declare_index(const Extent& first, const Extent& end) {
  context_.repeats *= std::max<int64_t>(end.most - first.least, 1);
  const Extent range{"", first.least, std::max(end.most - 1, first.least), true};
  // Not `i`, which would make the names of types.
  return declare("k", {.type = {I64}, .range = range, .below = end.text});
}

int64_t Generator::room(const Type& type) const {
  return 4 * limit_ / context_.repeats / type.weight();
}

ScalarKind Generator::any_kind() {
  return random_.percent(92) ? random_.pick(kinds_)
                             : static_cast<ScalarKind>(random_.below(kScalarKindCount));
}

ScalarKind Generator::number_kind() {
  const ScalarKind kind = any_kind();
  return Type{kind}.is_number() ? kind : random_.pick({F32, F64, I32, I64});
}

ScalarKind Generator::integer_kind() {
  const ScalarKind kind = any_kind();
  return is_integer(kind) ? kind
                          : random_.pick({I64, I64, I64, I32, I32, U32, U8, I8, U64, U16, I16});
}

Extent Generator::any_extent(int64_t most) {
  const std::vector<Variable> locals = ranged_variables();
  for (int attempt = 0; attempt < 4; ++attempt) {
    Extent extent = random_.percent(25) ? sizes_[0] : random_.pick(sizes_);
    if (!locals.empty() && random_.percent(15)) extent = random_.pick(locals).range.value();
    const Extent few = Extent::of(random_.between(1, 3));
    switch (random_.below(20)) {
      case 0: extent = extent + few; break;
      case 1: extent = extent.least >= few.most || dares() ? extent - few : extent; break;
      case 2: extent = extent / 2; break;
      case 3: extent = extent * (random_.percent(50) ? few : random_.pick(sizes_)); break;
      case 4:
      case 5:
      case 6: extent = Extent::of(random_.pick(kSmallSizes)); break;
      default: break;
    }
    if (extent.most <= most && extent.most >= 0) return extent;
  }
  return Extent::of(random_.between(1, std::clamp<int64_t>(most, 1, 4)));
}

Extents Generator::any_shape(size_t rank, int64_t most) {
  Type type;
  while (type.rank() < rank) type.shape.push_back(any_extent(most / type.weight()));
  random_.shuffle(type.shape);
  return type.shape;
}

/// Often that of a variable, since equal shapes are what fuses and shares buffers.
Type Generator::any_type() {
  Type type{any_kind()};
  if (!records_.empty() && random_.percent(35)) {
    type = {Bool, {}, &records_[random_.below(records_.size())]};
    if (random_.percent(50)) return type;
  }
  const std::optional<Place> model = pick_place(places(false));
  if (model && random_.percent(55)) {
    Type like = random_.percent(70) ? model->type : type.with_shape(model->type.shape);
    if (room(like) >= 2) return like;
  }
  return type.with_shape(any_shape(random_.pick({0, 1, 1, 1, 2, 2, 2, 3}), room(type) / 4));
}

}  // namespace kera::fuzz
