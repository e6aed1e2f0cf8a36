// The state that the parts of `generate` share.
//
// Generation is directed by type: to write an expression of a type, a rule is drawn that can give
// one, and it asks for its operands in turn. Each program favours some rules and lacks others, so
// that rare combinations turn up.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <utility>

#include "random.h"
#include "sample.h"
#include "types.h"

namespace kera::fuzz {

/// Nothing if the rule does not apply here.
using Attempt = std::optional<Code>;

struct Variable {
  enum class Access : uint8_t { Shared, Owned, Borrowed };

  std::string name;
  Type type;
  /// Whether it is a `var` (Owned), a `&mut` parameter (Borrowed), or cannot be changed.
  Access access = Access::Shared;
  /// For an `i64` that an extent may mention.
  std::optional<Extent> range;
  /// For a loop index, the extent that it stays below.
  std::string below;
  bool is_used = false;
  /// While it is lent or moved to a call whose other arguments are being written.
  bool is_hidden = false;
};

/// A variable, or a part of one.
struct Place {
  Code code;
  Type type;
  size_t variable = 0;
};

class Generator {
 public:
  explicit Generator(uint64_t seed);
  Sample run();

 private:
  template <typename... Arguments>
  struct Rule {
    int weight;
    Attempt (Generator::*write)(Arguments...);
  };
  using ExpressionRule = Rule<const Type&>;

  /// What the code being written may use and do.
  struct Context {
    /// At most how often it runs.
    int64_t repeats = 1;
    /// How much deeper expressions may nest, and how much deeper statements.
    int depth = 0;
    int nesting = 0;
    /// Variables before these cannot be seen, and cannot be changed.
    size_t first_visible = 0;
    size_t first_mutable = 0;
    bool in_loop = false;
    bool can_print = false;
    std::optional<Type> result;
    /// A variable to read more often than the others.
    std::optional<size_t> focus;
  };

  /// Restores the context, and forgets the variables declared meanwhile.
  class Scope {
   public:
    explicit Scope(Generator& owner)
        : owner_(owner), outer_(owner.context_), count_(owner.variables_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      owner_.context_ = outer_;
      owner_.variables_.resize(count_);
    }

   private:
    Generator& owner_;
    Context outer_;
    size_t count_;
  };

  // program.cpp
  void choose_sizes();
  void choose_records();
  void choose_inputs();
  void choose_outputs();
  template <typename Rules, typename... Arguments>
  Attempt apply_one(const Rules& rules, const Arguments&... arguments);
  int favour(size_t table, size_t rule) const;
  std::string fresh_name(std::string_view prefix);
  std::string declare(std::string_view prefix, Variable variable);
  std::string declare_index(const Extent& first, const Extent& end);
  /// How many times heavier than `type` a value may be here.
  int64_t room(const Type& type = {}) const;
  /// Whether to leave out a precaution, so that the program may trap.
  bool dares() { return random_.percent(daring_); }
  ScalarKind any_kind();
  ScalarKind number_kind();
  ScalarKind integer_kind();
  Extent any_extent(int64_t most);
  Extents any_shape(size_t rank, int64_t most);
  Type any_type();

  // expressions.cpp
  Code expression(const Type& type);
  /// An expression that moves no variable.
  Code owned(const Type& type);
  Code scalar(ScalarKind kind) { return expression({kind}); }
  Code condition() { return scalar(ScalarKind::Bool); }
  /// Of a shape that broadcasts to the type's.
  Code broadcastable(const Type& type);
  Code leaf(const Type& type);
  Code constant(ScalarKind kind);
  Attempt conditional(const Type& type);
  Code match_on(const std::function<Code()>& arm);
  Attempt matched(const Type& type);
  Attempt block(const Type& type);
  Attempt constructed(const Type& type);
  Attempt member(const Type& type);
  Attempt selected(const Type& type);

  // arithmetic.cpp
  Attempt unary(const Type& type);
  Attempt binary(const Type& type);
  Attempt shifted(const Type& type);
  Code divisor(const Type& type);
  Attempt divided(const Type& type);
  Attempt compared(const Type& type);
  Attempt converted(const Type& type);
  Attempt reinterpreted(const Type& type);
  Attempt fused(const Type& type);
  Attempt elementary(const Type& type);
  Attempt short_circuit(const Type& type);
  Attempt index_arithmetic(const Type& type);

  // places.cpp
  std::vector<Place> places(bool are_mutable) const;
  std::optional<Place> pick_place(const std::vector<Place>& candidates);
  std::vector<Variable> ranged_variables() const;
  /// An `i64` from 0 to `mask`, a power of two less one, that depends on data.
  Code small_number(int64_t mask);
  Attempt structured_index(const Extent& extent);
  Attempt index(const Extent& extent);
  Attempt slice(const Extent& whole, const Extent& length);
  Attempt view_as(const Place& place, const Extents& shape);
  Attempt from_variable(const Type& type);
  Place part_of(Place place);
  Attempt guarded_read(const Type& type);

  // layouts.cpp
  Code over_indices(const Extents& shape, const std::function<Code()>& item);
  Attempt comprehension(const Type& type);
  Attempt listed(const Type& type);
  Attempt transposed(const Type& type);
  Attempt reshaped(const Type& type);
  Attempt sliced(const Type& type);
  Attempt indexed(const Type& type);
  Attempt widened(const Type& type);
  Attempt concatenated(const Type& type);
  Attempt reversed(const Type& type);
  Attempt gathered(const Type& type);
  Attempt scattered(const Type& type);

  // reductions.cpp
  Attempt reduced(const Type& type);
  Attempt dotted(const Type& type);
  Attempt folded(const Type& type);
  Attempt scanned(const Type& type);
  Attempt multiplied(const Type& type);
  Attempt by_rows(const Type& type);

  // statements.cpp
  Code statement();
  Code statements(int64_t most);
  Code nested_statements();
  Code bind(const Type& type, bool is_mutable);
  Code update(const Place& target);
  Attempt binding();
  Attempt extent_binding();
  Attempt assignment();
  Attempt snapshot();
  Attempt exchange();
  Attempt branch();
  Attempt match_statement();
  Attempt for_loop();
  Attempt element_loop();
  Attempt while_loop();
  Attempt jump();
  Attempt printing();
  Attempt assertion();

  // kernels.cpp
  Code sweeps_over(const Place& grid);
  Attempt stencil();
  Code tiled_stencil();
  Code accumulation();
  Attempt filling_loops();

  // functions.cpp
  struct Parameter {
    Type type;
    Variable::Access access = Variable::Access::Shared;
  };
  std::string define_function(const std::vector<Parameter>& parameters,
                              const std::optional<Type>& result, bool prints);
  Code call_with(std::vector<Parameter> parameters, std::vector<Code> arguments,
                 const std::optional<Type>& result, bool prints = false);
  Attempt called(const Type& type);
  Attempt lifted(const Type& type);
  Attempt generic_call(const Type& type);
  Attempt lending_call();
  Attempt moving_call();

  uint64_t seed_;
  Random random_;
  Sample sample_;
  std::vector<ScalarKind> kinds_;
  std::deque<Record> records_;
  Extents sizes_;
  Flavour flavour_ = Flavour::Ordinary;
  /// The chance, in percent, of each risk of a trap.
  int daring_ = 0;
  bool uses_elementary_ = false;
  /// About the most scalars that one operation may compute in the whole run.
  int64_t limit_ = 0;
  /// How many more expressions may have operands.
  int fuel_ = 0;
  int names_ = 0;
  Context context_;
  std::vector<Variable> variables_;
};

template <typename Rules, typename... Arguments>
Attempt Generator::apply_one(const Rules& rules, const Arguments&... arguments) {
  std::vector<size_t> weights;
  size_t total = 0;
  for (const auto& rule : rules) {
    total += weights.emplace_back(rule.weight * favour(std::size(rules), weights.size()));
  }
  while (total > 0) {
    size_t chosen = 0;
    for (size_t ticket = random_.below(total); ticket >= weights[chosen]; ++chosen) {
      ticket -= weights[chosen];
    }
    if (Attempt code = (this->*rules[chosen].write)(arguments...)) return code;
    total -= std::exchange(weights[chosen], 0);
  }
  return std::nullopt;
}

}  // namespace kera::fuzz
