// Finds the values that a receipt speaks of, in the verifier's words and files.
#pragma once

#include <string>
#include <vector>

#include "runtime/receipt/verify.h"

namespace kera::receipt {

/// The words that call `entry` as the receipt did, with its sizes and types. Throws UserError
/// (BadInput) if the verifier must give more, or a file is missing.
ArgumentWords words_for(const Call& call, const Module& module, const Export& entry,
                        const Evidence& evidence);

/// Throws UserError (BadInput), with the cause, unless `path` can be opened.
void require_readable(const std::string& path);

}  // namespace kera::receipt
