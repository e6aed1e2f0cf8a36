// Where an argument's value comes from. Each format answers the same three questions, in order:
// which types it suggests, which extents it has, and, once both are settled, what it holds.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "graph/value.h"
#include "runtime/data/literal.h"
#include "runtime/data/sizes.h"

namespace kera::data {

struct TypeHint {
  uint32_t type_parameter = 0;
  ScalarKind kind = ScalarKind::Bool;
  /// The file states the type; text only resembles one.
  bool is_stated = false;
};
using HintSink = std::function<void(TypeHint)>;

/// Types are shaped. Failures throw UserError.
class Source {
 public:
  virtual ~Source() = default;
  virtual void suggest_types(TypeId generic_type, const HintSink& sink) const = 0;
  virtual void measure(TypeId type, Sizes& sizes) const = 0;
  /// `leaves` are zeroed, in their final shapes.
  virtual void fill(TypeId type, std::vector<Array>& leaves) const = 0;
};

/// `name` is the parameter's. `root` views the text of `pool`.
std::unique_ptr<Source> literal_source(const TypeTable& types, std::string name, Literal root,
                                       TextPool pool);
std::unique_ptr<Source> npy_source(const TypeTable& types, std::string name, std::string bytes);

}  // namespace kera::data
