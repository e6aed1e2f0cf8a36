// Makes an image runnable, in memory that is never writable and executable at once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "machine/image.h"

namespace kera::jit {

class MappedCode {
 public:
  /// Throws UserError if the system refuses the memory.
  explicit MappedCode(const machine::Image& image);
  MappedCode(const MappedCode&) = delete;
  MappedCode& operator=(const MappedCode&) = delete;
  ~MappedCode();

  const void* start() const { return start_; }

  /// For example `entry<int64_t(void*, int64_t)>()`. Valid while this object lives.
  template <typename Signature>
  Signature* entry() const {
    return reinterpret_cast<Signature*>(start_ + entry_);
  }

 private:
  uint8_t* start_ = nullptr;
  size_t size_ = 0;
  size_t entry_ = 0;
};

}  // namespace kera::jit
