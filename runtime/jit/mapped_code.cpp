#include "runtime/jit/mapped_code.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "base/error.h"

namespace kera::jit {

MappedCode::MappedCode(const machine::Image& image)
    : size_(image.bytes.size()), entry_(image.entry) {
  KERA_CHECK(entry_ < size_, "an image's entry lies outside it");
  void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw UserError(ExitStatus::MachineFailure,
                    "no memory for compiled code: " + std::generic_category().message(errno));
  }
  std::memcpy(memory, image.bytes.data(), size_);
  if (mprotect(memory, size_, PROT_READ | PROT_EXEC) != 0) {
    const std::string reason = std::generic_category().message(errno);
    munmap(memory, size_);
    throw UserError(ExitStatus::TargetUnavailable,
                    "this system does not let compiled code run: " + reason);
  }
  char* first = static_cast<char*>(memory);
  __builtin___clear_cache(first, first + size_);
  start_ = static_cast<uint8_t*>(memory);
}

MappedCode::~MappedCode() { munmap(start_, size_); }

}  // namespace kera::jit
