// Passes bytes to another program, or stands in for a file, without touching a disk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/descriptor.h"

namespace kera {

/// A file with no name, held in memory. Failures throw UserError.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {});

  int descriptor() const { return file_.get(); }
  void write(uint64_t offset, const void* from, size_t bytes) const;
  void read(uint64_t offset, void* to, size_t bytes) const;
  std::string contents() const;

 private:
  Descriptor file_;
};

}  // namespace kera
