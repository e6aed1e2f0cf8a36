#include "runtime/cache/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/memory_size.h"
#include "base/unnamed_files.h"
#include "runtime/descriptor.h"
#include "runtime/driver/stdlib.h"
#include "runtime/system.h"

namespace kera::cache {
namespace {

constexpr std::string_view kMagic = "KERACODE";
constexpr size_t kHeaderSize = kMagic.size() + 2 * Digest::kSize;
constexpr std::string_view kEntrySuffix = ".code";
constexpr std::string_view kTemporarySuffix = ".tmp";
constexpr int64_t kBlock = 4096;
/// A file with a byte for each block stored. Appending is atomic, so every process can keep count
/// without a lock, and only one that finds the count over the bound has to list the folder.
constexpr const char* kTally = "kera.tally";
/// Neither follows a link nor waits on a pipe that stands in a file's place.
constexpr int kPlainFile = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

std::string last_error() { return std::generic_category().message(errno); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

/// Whether `mkdir` of `levels` folders, the last being `path`, should succeed.
bool can_be_made(const std::string& path, int levels) {
  if (levels == 0) return false;
  const std::string parent = parent_of(path);
  if (access(parent.c_str(), W_OK | X_OK) == 0) return true;
  return errno == ENOENT && can_be_made(parent, levels - 1);
}

/// Whoever can write to the cache can run code as its user.
std::optional<std::string> why_not_private(const struct stat& status) {
  if (status.st_uid != geteuid()) return "it belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "other users can write to it";
  return std::nullopt;
}

int64_t blocks_of(int64_t bytes) { return bytes / kBlock + (bytes % kBlock != 0 ? 1 : 0); }

std::string name_of(const Digest& key) { return key.hex().append(kEntrySuffix); }

std::string header_of(const Digest& key, std::string_view bytes) {
  return std::string(kMagic).append(key.bytes()).append(sha3(bytes).bytes());
}

bool write_all(int file, std::string_view bytes) {
  return transfer_all(bytes.size(),
                      [&](size_t done) { return write(file, &bytes[done], bytes.size() - done); });
}

bool read_all(int file, std::string& bytes) {
  return transfer_all(bytes.size(),
                      [&](size_t done) { return read(file, &bytes[done], bytes.size() - done); });
}

/// A file's time of modification is that of its last use. The file system's own clock is too coarse
/// to order the uses within a process.
void mark_used(int file) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  futimens(file, std::array{now, now}.data());
}

}  // namespace

/// An entry, or a temporary file: one being written, or left by a process that was killed.
struct Folder::File {
  std::string name;
  int64_t blocks = 0;
  std::pair<int64_t, int64_t> last_use;

  void add_to(FolderUsage& usage) const {
    usage.entries += name.ends_with(kEntrySuffix) ? 1 : 0;
    usage.bytes += blocks * kBlock;
  }
};

FolderSettings FolderSettings::from_environment() {
  FolderSettings settings{variable("KERA_CACHE_DIR")};
  if (settings.path.empty()) {
    const std::string caches = variable("XDG_CACHE_HOME");
    const std::string home = variable("HOME");
    if (home.starts_with('/')) settings.path = home + "/.cache/kera";
    if (caches.starts_with('/')) settings.path = caches + "/kera";
    settings.makes_parent = true;
  }
  if (const std::string size = variable("KERA_CACHE_SIZE"); !size.empty()) {
    const std::optional<int64_t> bytes = parse_memory_size(size);
    if (!bytes) {
      throw UserError(ExitStatus::BadInput,
                      fmt::format("KERA_CACHE_SIZE takes a size such as 64M, not '{}'", size));
    }
    settings.most_bytes = *bytes;
  }
  return settings;
}

Folder::Folder(FolderSettings settings, IfMissing if_missing) : settings_(std::move(settings)) {
  obstacle_ = open_folder(if_missing);
}

Folder::~Folder() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::string> Folder::open_folder(IfMissing if_missing) {
  const std::string& path = settings_.path;
  if (path.empty()) return "none of KERA_CACHE_DIR, XDG_CACHE_HOME and HOME names a folder";
  if (!stdlib_override_folder().empty()) {
    return "this build reads its builtins from files, which no key covers";
  }
  if (if_missing == IfMissing::Create) {
    if (settings_.makes_parent) mkdir(parent_of(path).c_str(), S_IRWXU);
    mkdir(path.c_str(), S_IRWXU);
  }
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() < 0 && errno == ENOENT) {
    if (if_missing == IfMissing::Leave && can_be_made(path, settings_.makes_parent ? 2 : 1)) {
      return std::nullopt;
    }
    return "it does not exist and cannot be made";
  }
  struct stat status{};
  if (folder.get() < 0 || fstat(folder.get(), &status) != 0) return last_error();
  if (std::optional<std::string> reason = why_not_private(status)) return reason;
  // The mode is for root, who passes the other test on any file system that can be written.
  if ((status.st_mode & S_IWUSR) == 0 || faccessat(folder.get(), ".", W_OK | X_OK, 0) != 0) {
    return "it is read-only";
  }
  descriptor_ = folder.release();
  return std::nullopt;
}

std::optional<std::string> Folder::load(const Digest& key) const {
  if (descriptor_ < 0) return std::nullopt;
  const Descriptor file(openat(descriptor_, name_of(key).c_str(), O_RDONLY | kPlainFile));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      why_not_private(status) || std::cmp_less(status.st_size, kHeaderSize) ||
      status.st_size > settings_.most_bytes) {
    return std::nullopt;
  }
  std::string header(kHeaderSize, '\0');
  std::string bytes(status.st_size - kHeaderSize, '\0');
  if (!read_all(file.get(), header) || !read_all(file.get(), bytes) ||
      header != header_of(key, bytes)) {
    return std::nullopt;
  }
  mark_used(file.get());
  return bytes;
}

/// There is no fsync: the checksum finds an entry that a power cut has torn.
void Folder::write_atomically(const std::string& name, std::string_view header,
                              std::string_view bytes) const {
  const Descriptor unnamed(open_unnamed(descriptor_, ".", S_IRUSR | S_IWUSR));
  if (unnamed.get() >= 0) {
    if (!write_all(unnamed.get(), header) || !write_all(unnamed.get(), bytes)) return;
    mark_used(unnamed.get());
    if (give_name(unnamed.get(), descriptor_, name)) return;
  }
  // An entry is being replaced, or the system has no unnamed files.
  static std::atomic<unsigned> serial{0};
  std::string temporary;
  int opened = -1;
  do {
    temporary = fmt::format("{}.{}-{}{}", name, getpid(), serial++, kTemporarySuffix);
    opened = openat(descriptor_, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | kPlainFile,
                    S_IRUSR | S_IWUSR);
  } while (opened < 0 && errno == EEXIST);
  if (opened < 0) return;
  const Descriptor file(opened);
  if (write_all(opened, header) && write_all(opened, bytes)) {
    mark_used(opened);
    if (renameat(descriptor_, temporary.c_str(), descriptor_, name.c_str()) == 0) return;
  }
  unlinkat(descriptor_, temporary.c_str(), 0);
}

void Folder::store(const Digest& key, std::string_view bytes) const {
  const int64_t blocks = blocks_of(static_cast<int64_t>(kHeaderSize + bytes.size()));
  const int64_t most_blocks = settings_.most_bytes / kBlock;
  if (descriptor_ < 0 || blocks > most_blocks) return;

  // Counted first, so that what a killed process leaves behind is counted too.
  const Descriptor tally(
      openat(descriptor_, kTally, O_WRONLY | O_APPEND | O_CREAT | kPlainFile, S_IRUSR | S_IWUSR));
  const bool is_counted = tally.get() >= 0 && write_all(tally.get(), std::string(blocks, '\0'));
  const std::string name = name_of(key);
  write_atomically(name, header_of(key, bytes), bytes);

  // A tally of this entry alone is new, and may know nothing of what is already here.
  const int64_t count = is_counted ? lseek(tally.get(), 0, SEEK_END) : 0;
  if (count > blocks && count <= most_blocks) return;
  const int64_t left = evict(name);
  if (is_counted && ftruncate(tally.get(), left) != 0) unlinkat(descriptor_, kTally, 0);
}

/// Goes down to three quarters of the bound, so that a full cache is not listed at every store.
/// Gives the number of blocks left.
int64_t Folder::evict(const std::string& kept) const {
  std::vector<File> all = files();
  std::ranges::sort(all, {}, [](const File& file) { return std::tie(file.last_use, file.name); });
  int64_t left = 0;
  for (const File& file : all) left += file.blocks;
  const int64_t most = settings_.most_bytes / kBlock;
  for (const File& file : all) {
    if (left <= most - most / 4) break;
    if (file.name == kept) continue;
    if (unlinkat(descriptor_, file.name.c_str(), 0) == 0 || errno == ENOENT) left -= file.blocks;
  }
  return left;
}

std::vector<Folder::File> Folder::files() const {
  std::vector<File> found;
  if (descriptor_ < 0) return found;
  // A descriptor of its own, since a listing has a position.
  Descriptor own(openat(descriptor_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(own.get()), closedir);
  if (!listing) return found;
  own.release();
  while (const dirent* item = readdir(listing.get())) {
    const std::string_view name = item->d_name;
    const std::optional<Digest> key = Digest::from_hex(name.substr(0, 2 * Digest::kSize));
    if (!key) continue;
    const std::string entry = name_of(*key);
    if (name != entry && !(name.starts_with(entry) && name.ends_with(kTemporarySuffix))) continue;
    struct stat status{};
    if (fstatat(descriptor_, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (S_ISDIR(status.st_mode)) continue;
    found.push_back({std::string(name),
                     blocks_of(status.st_size),
                     {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return found;
}

FolderUsage Folder::usage() const {
  FolderUsage usage;
  for (const File& file : files()) file.add_to(usage);
  return usage;
}

FolderUsage Folder::clear() const {
  const auto refusal = [&](const std::string& reason) {
    return UserError(ExitStatus::MachineFailure,
                     fmt::format("cannot clear the cache '{}': {}", settings_.path, reason));
  };
  if (obstacle_) throw refusal(*obstacle_);
  FolderUsage removed;
  for (const File& file : files()) {
    if (unlinkat(descriptor_, file.name.c_str(), 0) == 0) {
      file.add_to(removed);
    } else if (errno != ENOENT) {
      throw refusal(last_error());
    }
  }
  if (descriptor_ >= 0) unlinkat(descriptor_, kTally, 0);
  return removed;
}

}  // namespace kera::cache
