#include "runtime/memory_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "runtime/system.h"

namespace kera {

MemoryFile::MemoryFile(std::string_view contents) : file_(memfd_create("kera", MFD_CLOEXEC)) {
  if (file_.get() < 0) machine_failed("make a file in memory");
  write(0, contents.data(), contents.size());
}

void MemoryFile::write(uint64_t offset, const void* from, size_t bytes) const {
  const bool is_whole = transfer_all(bytes, [&](size_t done) {
    return pwrite(descriptor(), static_cast<const char*>(from) + done, bytes - done,
                  static_cast<off_t>(offset + done));
  });
  if (!is_whole) machine_failed("write a file in memory");
}

void MemoryFile::read(uint64_t offset, void* to, size_t bytes) const {
  errno = ENODATA;
  const bool is_whole = transfer_all(bytes, [&](size_t done) {
    return pread(descriptor(), static_cast<char*>(to) + done, bytes - done,
                 static_cast<off_t>(offset + done));
  });
  if (!is_whole) machine_failed("read a file in memory");
}

std::string MemoryFile::contents() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) machine_failed("measure a file");
  std::string bytes(status.st_size, '\0');
  read(0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace kera
