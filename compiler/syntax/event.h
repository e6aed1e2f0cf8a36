// What the parser says about the tokens. It builds no tree itself.
#pragma once

#include <cstdint>

#include "syntax/kind.h"

namespace kera::syntax {

struct Event {
  enum class Type : uint8_t {
    /// Opens a node. If `count` is not zero, the Start that many events later opens first: the
    /// parser learned only afterwards that this node has a parent, as `a` does in `a + b`.
    Start,
    /// The next `count` tokens that are not trivia, as one token of `kind`.
    Token,
    Finish,
    /// The open node has a syntax error.
    Error,
  };

  Type type = Type::Start;
  Kind kind = Kind::Skipped;
  uint32_t count = 0;
};

}  // namespace kera::syntax
