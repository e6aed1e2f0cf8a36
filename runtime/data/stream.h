// `--stream`: one call for each sample, with the &mut parameters carried from each to the next.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/data/arguments.h"

namespace kera {

struct Stream {
  /// The call with the first sample.
  Invocation first;
  /// One that differs between samples has a first axis more than its parameter.
  std::vector<Value> arguments;
  int64_t samples = 0;

  bool varies(size_t parameter) const {
    return arguments[parameter].type != first.arguments[parameter].type;
  }
};

/// As `bind_arguments`. `samples` is needed only if no argument has them.
Stream bind_stream(Module& module, const Export& entry, const ArgumentWords& words,
                   std::optional<int64_t> samples);

/// Zeros for `samples` values like `one`, whose type it keeps; and the copy of one into them.
Value room_for(const Value& one, int64_t samples);
void put_sample(const Value& one, int64_t sample, Value& all);

/// `generics` has no arguments; `types` are those of one sample's.
Stream make_stream(const Invocation& generics, const std::vector<TypeId>& types,
                   std::vector<Value> arguments, int64_t samples);

/// What a function's result becomes: it, or each member of a tuple, gains a first axis. Both types
/// are erased.
TypeId streamed_result(TypeTable& types, TypeId result);

/// Stops at the first trap. The result's leaves gain a first axis, and its type is left as it was.
Outcome call_for_each_sample(const Signature& signature, const Stream& stream,
                             const std::function<Outcome(const Invocation&)>& call);

}  // namespace kera
