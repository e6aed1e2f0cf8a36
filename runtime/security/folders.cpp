#include "runtime/security/folders.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <deque>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/unnamed_files.h"
#include "runtime/system.h"

namespace kera::security {
namespace {

constexpr int kMostLinks = 40;
constexpr int kAsFolder = O_PATH | O_DIRECTORY | O_CLOEXEC;

PathSteps steps_of(std::string_view path) {
  PathSteps steps;
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), step.size() + 1));
    if (!step.empty() && step != ".") steps.emplace_back(step);
  }
  return steps;
}

[[noreturn]] void fail(std::string_view action, const std::string& path, int cause) {
  const bool is_the_name = cause == ENOENT || cause == ENOTDIR || cause == EISDIR ||
                           cause == ELOOP || cause == ENAMETOOLONG || cause == EINVAL;
  const bool is_input = is_the_name || (action == "read" && cause == EACCES);
  throw UserError(is_input ? ExitStatus::BadInput : ExitStatus::MachineFailure,
                  fmt::format("cannot {} '{}': {}", action, path,
                              cause == EINVAL ? "it is not a regular file"
                                              : std::generic_category().message(cause)));
}

/// Zero for a regular file, and otherwise an errno for `fail`.
int irregularity(const struct stat& status) {
  if (S_ISREG(status.st_mode)) return 0;
  return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
}

int examine(const Place& place, struct stat& status) {
  if (place.error != 0) return place.error;
  const int result = fstatat(place.parent.get(), place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return result != 0 ? errno : irregularity(status);
}

class Walk {
 public:
  explicit Walk(std::span<const Folder* const> folders) : folders_(folders) {}

  std::optional<Place> follow(const std::string& absolute) {
    go_to(absolute);
    while (!pending_.empty()) {
      const std::string step = std::move(pending_.front());
      pending_.pop_front();
      if (step == "..") {
        go_up();
      } else if (open_.empty()) {
        here_.push_back(step);
        enter_if_granted();
      } else if (const std::optional<std::string> target = link_target(step)) {
        if (++links_ > kMostLinks) return stopped(ELOOP);
        go_to(*target);
      } else if (pending_.empty()) {
        return Place{granted_, std::move(open_.back()), step};
      } else {
        Descriptor next(openat(open_.back().get(), step.c_str(), kAsFolder | O_NOFOLLOW));
        if (next.get() < 0) return stopped(errno);
        open_.push_back(std::move(next));
        here_.push_back(step);
      }
    }
    return open_.empty() ? std::nullopt : stopped(EISDIR);
  }

 private:
  void go_to(const std::string& path) {
    const PathSteps steps = steps_of(path);
    pending_.insert(pending_.begin(), steps.begin(), steps.end());
    if (!path.starts_with('/')) return;
    here_.clear();
    open_.clear();
    enter_if_granted();
  }

  /// The system is never asked for a parent, which a rename could have changed.
  void go_up() {
    if (here_.empty()) return;
    here_.pop_back();
    if (!open_.empty()) open_.pop_back();
    if (open_.empty()) start_again();
  }

  /// The folder that was left may lie within another that is granted.
  void start_again() {
    pending_.insert(pending_.begin(), here_.begin(), here_.end());
    go_to("/");
  }

  void enter_if_granted() {
    for (size_t k = 0; k < folders_.size(); ++k) {
      if (!folders_[k]->is_named(here_)) continue;
      granted_ = k;
      here_ = folders_[k]->real();
      open_.push_back(duplicate(folders_[k]->descriptor()));
      return;
    }
  }

  std::optional<std::string> link_target(const std::string& name) const {
    std::array<char, PATH_MAX> target{};
    const ssize_t size = readlinkat(open_.back().get(), name.c_str(), target.data(), target.size());
    if (size < 0) return std::nullopt;
    return std::string(target.data(), size);
  }

  std::optional<Place> stopped(int error) const { return Place{granted_, Descriptor(), "", error}; }

  std::span<const Folder* const> folders_;
  std::deque<std::string> pending_;
  PathSteps here_;
  /// From the granted folder down to `here_`; empty outside.
  std::vector<Descriptor> open_;
  size_t granted_ = 0;
  int links_ = 0;
};

std::string temporary_name() { return fmt::format(".kera-{:016x}.tmp", system_entropy()); }

}  // namespace

Folder::Folder(const std::string& path) : opened_(open(path.c_str(), kAsFolder)) {
  if (opened_.get() < 0) {
    throw UserError(ExitStatus::BadInput, fmt::format("cannot grant the folder '{}': {}", path,
                                                      std::generic_category().message(errno)));
  }
  real_ = steps_of(real_path(path));
  std::error_code ignored;
  const std::string spelt = std::filesystem::absolute(path, ignored).lexically_normal().string();
  // After a link, `..` does not mean what it seems to.
  spelt_ = steps_of(real_path(spelt)) == real_ ? steps_of(spelt) : real_;
}

std::optional<Place> follow_path(std::span<const Folder* const> folders, const std::string& start,
                                 const std::string& path) {
  const std::string absolute = path.starts_with('/') ? path : start + "/" + path;
  const bool has_start = path.starts_with('/') || !start.empty();
  if (!has_start || path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
    return std::nullopt;
  std::optional<Place> place = Walk(folders).follow(absolute);
  if (place && place->error == 0 && (path.ends_with('/') || path.ends_with("/.")))
    place->error = ENOTDIR;
  return place;
}

bool holds_file(const Place& place) {
  struct stat status{};
  return examine(place, status) == 0;
}

Descriptor open_to_read(const Place& place, const std::string& path) {
  // Looked at first, as opening a device may already do something; and again, as it may be swapped.
  struct stat status{};
  if (const int cause = examine(place, status)) fail("read", path, cause);
  Descriptor file(openat(place.parent.get(), place.name.c_str(),
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail("read", path, errno);
  if (const int cause = irregularity(status)) fail("read", path, cause);
  return file;
}

Replacement::Replacement(Place place, std::string path)
    : place_(std::move(place)), path_(std::move(path)) {
  struct stat old{};
  const int cause = examine(place_, old);
  if (place_.error != 0 || (cause != 0 && cause != ENOENT)) fail("write", path_, cause);
  const int folder = place_.parent.get();
  // A rename would replace even a file that its owner has protected.
  if (cause == 0 && faccessat(folder, place_.name.c_str(), W_OK, 0) != 0)
    fail("write", path_, errno);
  const mode_t mode = cause == 0 ? old.st_mode & 0777 : 0666;
  file_ = Descriptor(open_unnamed(folder, ".", mode));
  if (file_.get() >= 0) return;
  temporary_ = temporary_name();
  file_ =
      Descriptor(openat(folder, temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file_.get() < 0) fail("write", path_, errno);
}

Replacement::~Replacement() {
  if (!temporary_.empty()) unlinkat(place_.parent.get(), temporary_.c_str(), 0);
}

void Replacement::commit() {
  const int folder = place_.parent.get();
  if (temporary_.empty()) {
    const std::string name = temporary_name();
    if (!give_name(file_.get(), folder, name)) fail("write", path_, errno);
    temporary_ = name;
  }
  if (close(file_.release()) != 0 ||
      renameat(folder, temporary_.c_str(), folder, place_.name.c_str()) != 0) {
    fail("write", path_, errno);
  }
  temporary_.clear();
}

}  // namespace kera::security
