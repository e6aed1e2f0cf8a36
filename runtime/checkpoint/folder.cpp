#include "runtime/checkpoint/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <ranges>
#include <utility>

#include "base/unnamed_files.h"
#include "runtime/data/input_error.h"
#include "runtime/system.h"

namespace kera::checkpoint {
namespace {

namespace fs = std::filesystem;

std::string name_of(uint64_t number) { return fmt::format("{:08}.checkpoint", number); }

[[noreturn]] void unusable(const std::string& path, const std::error_code& error) {
  data::bad_input("cannot keep checkpoints in '{}': {}", path, error.message());
}

/// Some file systems cannot, and say so with EINVAL.
bool make_durable(const Descriptor& file) { return fsync(file.get()) == 0 || errno == EINVAL; }

/// `file` has no name, or is at `temporary`.
bool put_in_place(Descriptor file, const std::string& temporary, const std::string& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return false;
  if (status.st_nlink == 0) return give_name(file.get(), AT_FDCWD, path) && make_durable(file);
  return close(file.release()) == 0 && rename(temporary.c_str(), path.c_str()) == 0;
}

}  // namespace

Folder::Folder(std::string path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) unusable(path_, error);
  lock_ =
      Descriptor(open((path_ + "/checkpoint.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.get() < 0) unusable(path_, {errno, std::generic_category()});
  // This kind of lock ends with the process, and no fork has it. A file system without locks fails
  // in another way, and is used all the same.
  const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(lock_.get(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES))
    data::bad_input("another run is keeping its checkpoints in '{}'", path_);

  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    const std::string name = entry.path().filename();
    int64_t number = -1;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number >= 0 && name == name_of(number)) numbers_.push_back(number);
  }
  if (error) unusable(path_, error);
  std::ranges::sort(numbers_);
}

Folder::~Folder() { unlink(partial_path().c_str()); }

std::string Folder::path_of(uint64_t number) const { return fs::path(path_) / name_of(number); }

Folder::Latest Folder::latest() {
  Latest found;
  for (const uint64_t number : std::views::reverse(numbers_)) {
    found.path = path_of(number);
    found.checkpoint = read_checkpoint(found.path);
    if (found.checkpoint) {
      last_whole_ = number;
      break;
    }
    found.damaged.push_back(found.path);
  }
  return found;
}

Descriptor Folder::begin() {
  // The worker of a run that was killed may still be writing to the old one.
  unlink(partial_path().c_str());
  partial_ = Descriptor(open_unnamed(AT_FDCWD, path_, 0666));
  if (partial_.get() < 0) {
    partial_ =
        Descriptor(open(partial_path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  if (partial_.get() < 0) machine_failed(fmt::format("write a checkpoint in '{}'", path_));
  return duplicate(partial_.get());
}

void Folder::commit() {
  const uint64_t number = numbers_.empty() ? 1 : numbers_.back() + 1;
  const std::string action = fmt::format("write '{}'", path_of(number));
  const Descriptor folder(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() < 0 || !make_durable(partial_) ||
      !put_in_place(std::move(partial_), partial_path(), path_of(number)) ||
      !make_durable(folder)) {
    machine_failed(action);
  }
  std::erase_if(numbers_, [this](uint64_t old) {
    return old != last_whole_ && (unlink(path_of(old).c_str()) == 0 || errno == ENOENT);
  });
  numbers_.push_back(number);
  last_whole_ = number;
}

}  // namespace kera::checkpoint
