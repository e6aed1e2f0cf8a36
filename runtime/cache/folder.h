// The compile cache's files: bytes by key, in a folder that only its user can write to.
//
// Threads and processes share it without locks. It can only ever save time, so a failure to read or
// write is a miss, never an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sha3.h"

namespace kera::cache {

struct FolderSettings {
  /// Empty if there is nowhere to keep a cache.
  std::string path;
  int64_t most_bytes = int64_t{256} << 20;
  /// Whether to make a missing parent, as for `~/.cache`. Its own parent is never made.
  bool makes_parent = false;

  /// From KERA_CACHE_DIR, XDG_CACHE_HOME or HOME, and KERA_CACHE_SIZE. Throws UserError for a
  /// malformed size.
  static FolderSettings from_environment();
};

struct FolderUsage {
  size_t entries = 0;
  /// With each file rounded up to whole blocks of 4 KiB.
  int64_t bytes = 0;
};

class Folder {
 public:
  enum class IfMissing : uint8_t { Create, Leave };

  explicit Folder(FolderSettings settings, IfMissing if_missing = IfMissing::Create);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  /// Why it is not used, in which case it reads as empty and takes nothing.
  const std::optional<std::string>& obstacle() const { return obstacle_; }

  /// Nothing unless they are exactly the bytes that were stored for this key.
  std::optional<std::string> load(const Digest& key) const;
  /// Then removes the least recently used entries, if the folder has outgrown its bound.
  void store(const Digest& key, std::string_view bytes) const;

  FolderUsage usage() const;
  /// Removes the cache's own files and no others. Throws UserError if one stays.
  FolderUsage clear() const;

 private:
  struct File;

  std::optional<std::string> open_folder(IfMissing if_missing);
  std::vector<File> files() const;
  void write_atomically(const std::string& name, std::string_view header,
                        std::string_view bytes) const;
  int64_t evict(const std::string& kept) const;

  FolderSettings settings_;
  /// All access goes through it, so that the folder that was checked is the one that is used.
  int descriptor_ = -1;
  std::optional<std::string> obstacle_;
};

}  // namespace kera::cache
