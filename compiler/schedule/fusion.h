// The passes that keep tensors out of memory. Each returns whether it changed the function, which
// must have no dead code, and may leave some.
#pragma once

#include "ir/builder.h"
#include "opt/passes.h"

namespace kera::ir {

/// Replaces each Concat by an index map over its parts, or by an Update for each.
bool expand_concats(Function& function, std::vector<std::string>& data, PassSet passes);

/// Computes a tensor's elements where they are read, if it is only an index map over another
/// tensor, or if that does little more work than computing it once.
bool inline_producers(Function& function, std::vector<std::string>& data, PassSet passes);

/// Joins Parallel loops of one length when the later reads only its own iteration's items of the
/// earlier, or when both walk over the same tensor. Facts are stale until the function is rebuilt.
bool merge_loops(Function& function, PassSet passes);

/// Moves the element-wise consumer of a matrix product into the product's last step.
bool fuse_epilogues(Function& function, std::vector<std::string>& data, PassSet passes);

}  // namespace kera::ir
