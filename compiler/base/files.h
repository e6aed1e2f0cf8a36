// Reading files with errors that name the cause, and writing them whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace kera {

/// Throws UserError: BadInput if `path` is missing, unreadable, a folder or longer than `most`
/// bytes, MachineFailure if the device fails.
std::string read_file(const std::string& path, size_t most = SIZE_MAX);

/// Absolute and with symbolic links followed; `path` itself if it does not exist.
std::string real_path(const std::string& path);

/// Whether `path` names something other than a folder.
bool is_file(const std::string& path);

/// A file that appears at its path, complete, on `commit`, and otherwise leaves no trace. To write
/// several files together, fill them all and then commit each. Failures throw UserError: BadInput
/// if the path can never be a file, MachineFailure otherwise.
///
/// A device or a pipe, such as /dev/null, cannot be replaced and is written directly.
class PendingFile {
 public:
  explicit PendingFile(std::string path);
  PendingFile(PendingFile&& other) noexcept;
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  void append(std::string_view bytes);
  void commit();
  /// For another writer to fill it through.
  int descriptor() const { return descriptor_; }

 private:
  std::string path_;
  /// `path_` with symbolic links followed, so that a link keeps pointing at the new contents. Empty
  /// when writing directly.
  std::string destination_;
  /// Its name until it is committed. Empty where it needs none, and when writing directly.
  std::string temporary_;
  int descriptor_ = -1;
};

/// One PendingFile, filled and committed.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace kera
