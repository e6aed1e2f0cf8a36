// Cuts any bytes into tokens that cover them exactly, comments and white space included.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "syntax/kind.h"

namespace kera::syntax {

struct Token {
  Kind kind = Kind::Unknown;
  bool has_errors = false;
  uint32_t length = 0;
};

std::vector<Token> lex(std::string_view text, FileId file, Diagnostics& diagnostics);

}  // namespace kera::syntax
