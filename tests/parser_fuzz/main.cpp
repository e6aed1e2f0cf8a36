// `parser_fuzz --reader=NAME [--seeds=FOLDER] libFuzzer's arguments`, which scripts/fuzz runs.
#include <fmt/core.h>
#include <sanitizer/asan_interface.h>
#include <sys/types.h>

#include <cstdint>
#include <cstdlib>
#include <span>

#include "base/files.h"
#include "readers.h"

namespace {

const kera::fuzz::Reader* chosen = nullptr;

size_t rest_of_page(size_t size) { return -size % 4096; }

}  // namespace

// libFuzzer, the sanitizers and the linker choose these names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }

int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const std::string_view word : std::span(*words, *count)) {
    for (const kera::fuzz::Reader& reader : kera::fuzz::kReaders) {
      if (word == fmt::format("--reader={}", reader.name)) chosen = &reader;
    }
    constexpr std::string_view kSeeds = "--seeds=";
    if (chosen == nullptr || !word.starts_with(kSeeds)) continue;
    int number = 0;
    for (const std::string& seed : chosen->seeds())
      kera::write_file(fmt::format("{}/seed{}", word.substr(kSeeds.size()), number++), seed);
    std::exit(0);
  }
  if (chosen != nullptr) return 0;
  fmt::print(stderr, "error: --reader= must name one of these:\n");
  for (const kera::fuzz::Reader& reader : kera::fuzz::kReaders)
    fmt::print(stderr, "{}\n", reader.name);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen->read({data, size});
  return 0;
}

// The sanitizer would not see a read beyond a mapped file that stays in its last page.
void* __real_mmap(void* wanted, size_t size, int access, int flags, int file, off_t offset);
int __real_munmap(char* start, size_t size);

void* __wrap_mmap(void* wanted, size_t size, int access, int flags, int file, off_t offset) {
  auto* start = static_cast<char*>(__real_mmap(wanted, size, access, flags, file, offset));
  if (file >= 0 && reinterpret_cast<intptr_t>(start) != -1)
    ASAN_POISON_MEMORY_REGION(start + size, rest_of_page(size));
  return start;
}

int __wrap_munmap(char* start, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(start + size, rest_of_page(size));
  return __real_munmap(start, size);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
