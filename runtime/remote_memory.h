// The memory of code that runs in another process.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kera {

class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;

  virtual void read(uint64_t address, void* to, size_t bytes) = 0;
  virtual void write(uint64_t address, const void* from, size_t bytes) = 0;
};

}  // namespace kera
