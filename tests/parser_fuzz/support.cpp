#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/open_files.h"
#include "runtime/workspace.h"

namespace kera::fuzz {

std::vector<std::string> project_files(const std::string& folder, std::string_view ending) {
  std::set<std::string> paths;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(KERA_SOURCE_DIR "/" + folder)) {
    if (entry.path().string().ends_with(ending)) paths.insert(entry.path());
  }
  std::vector<std::string> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back(read_file(path));
  return files;
}

Descriptor memory_file(std::string_view contents) {
  Descriptor file(memfd_create("input", MFD_CLOEXEC));
  write_whole(file.get(), "a file in memory", contents);
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string path_of(const Descriptor& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

const std::string& scratch_folder() {
  static const Workspace kWorkspace;
  return kWorkspace.folder();
}

}  // namespace kera::fuzz
