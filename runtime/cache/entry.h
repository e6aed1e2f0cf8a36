// What the cache keeps for one key: code, and its sites as hashes of canonical nodes. Positions
// come from whichever program is running, and only when it traps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cache/node_index.h"
#include "runtime/native/code.h"

namespace kera::cache {

struct HashedSite {
  int64_t number = 0;
  Digest function;
  Digest region;
  Digest node;
  int64_t caller = Site::kNone;
};

/// As `BuiltinLibrary::find` takes it.
struct BuiltinName {
  std::string file;
  std::string function;
  bool operator==(const BuiltinName&) const = default;
};

struct Entry {
  NativeCode code;
  /// Those of the callouts, and of the calls that lead to them. Sorted by number.
  std::vector<HashedSite> sites;
  /// Those that were expanded into the code, which a program that did not compile it has not read.
  std::vector<BuiltinName> builtins;
};

Entry compile_entry(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                    const NativeSettings& settings, const std::vector<std::string>& print_after);

/// The position of a site, then of each call that led to it. `index` holds the entry's function.
/// Builtins are read, and added to it, only if the trace passes through one.
std::vector<Position> trace_of(const Entry& entry, int64_t site, const Module& module,
                               BuiltinLibrary& builtins, NodeIndex& index);

/// Only the same compiler build can read these bytes back.
std::string encode_entry(const Entry& entry);
/// Throws keg::Malformed if they are cut short or run on.
Entry decode_entry(std::string_view bytes);

}  // namespace kera::cache
