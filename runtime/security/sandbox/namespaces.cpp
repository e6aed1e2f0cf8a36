// The namespaces, and the root that a worker sees.
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <array>
#include <filesystem>

#include "runtime/descriptor.h"
#include "runtime/security/sandbox/confinement.h"
#include "runtime/system.h"

namespace kera::security {
namespace {

/// The new root is put together over this folder, which only this namespace then sees.
constexpr const char* kStage = "/tmp";
constexpr unsigned long kInert = MS_NOSUID | MS_NODEV;

Obstacle enter(int kind) { return unshare(kind) == 0 ? Obstacle() : failed("unshare"); }

bool write_setting(const char* path, const std::string& text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return file.get() >= 0 && write(file.get(), text.data(), text.size()) == std::ssize(text);
}

/// Before Linux 5.12 this leaves out the mounts below it. Landlock, where there is one, covers
/// those.
bool make_read_only(const std::string& path) {
  mount_attr attributes{.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID};
  if (syscall(SYS_mount_setattr, AT_FDCWD, path.c_str(), AT_RECURSIVE, &attributes,
              sizeof attributes) == 0) {
    return true;
  }
  // A user namespace may not clear these, and statvfs numbers them as mount does.
  constexpr unsigned long kLocked = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  struct statvfs now{};
  return statvfs(path.c_str(), &now) == 0 &&
         mount(nullptr, path.c_str(), nullptr,
               MS_REMOUNT | MS_BIND | MS_RDONLY | (now.f_flag & kLocked), nullptr) == 0;
}

/// Something of the old root's, opened before the stage can hide it.
struct Import {
  std::string path;
  Descriptor opened;
  bool is_writable = false;

  bool bind() const {
    struct stat status{};
    if (fstat(opened.get(), &status) != 0) return false;
    const std::filesystem::path target = kStage + path;
    std::error_code ignored;
    create_directories(S_ISDIR(status.st_mode) ? target : target.parent_path(), ignored);
    if (!S_ISDIR(status.st_mode)) close(open(target.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    const std::string source = fmt::format("/proc/self/fd/{}", opened.get());
    return mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0 &&
           (is_writable || make_read_only(target.string()));
  }
};

std::vector<Import> open_imports(const Confinement& confinement) {
  std::vector<Import> imports;
  const auto add = [&](const std::string& path, bool is_writable) {
    Descriptor opened(open(path.c_str(), O_PATH | O_CLOEXEC));
    if (opened.get() >= 0) imports.push_back({path, std::move(opened), is_writable});
  };
  for (const std::string& path : confinement.readable) add(path, false);
  for (const std::string& path : confinement.devices) add(path, true);
  return imports;
}

/// A container that hides parts of its /proc forbids a new one, which leaves the old.
NewRoot mount_proc(Profile profile) {
  const std::string proc = std::string(kStage) + "/proc";
  mkdir(proc.c_str(), 0555);
  const bool is_new = mount("proc", proc.c_str(), "proc", kInert | MS_NOEXEC, nullptr) == 0;
  if (!is_new && mount("/proc", proc.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
    return {failed("mount of /proc")};
  if (profile != Profile::Device)
    return {make_read_only(proc) ? Obstacle() : failed("mount of /proc"), is_new};
  // A driver names its threads by writing to /proc, so only the kernel's settings are closed.
  for (const char* part : {"/sys", "/sysrq-trigger", "/irq", "/bus", "/fs", "/acpi", "/scsi"}) {
    const std::string path = proc + part;
    if (access(path.c_str(), F_OK) != 0) continue;
    if (mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 ||
        !make_read_only(path)) {
      return {failed("mount of /proc")};
    }
  }
  return {.has_own_proc = is_new};
}

NewRoot furnish_root(const Confinement& confinement, const std::vector<Import>& imports) {
  std::error_code ignored;
  for (const char* own : {"/tmp", "/dev/shm"})
    std::filesystem::create_directories(std::string(kStage) + own, ignored);
  for (const Import& import : imports) {
    if (!import.bind()) return {failed("mount of " + import.path)};
  }
  return mount_proc(confinement.profile);
}

}  // namespace

Obstacle enter_user_namespace() {
  const std::string users = fmt::format("{0} {0} 1", geteuid());
  const std::string groups = fmt::format("{0} {0} 1", getegid());
  if (Obstacle obstacle = enter(CLONE_NEWUSER)) return obstacle;
  write_setting("/proc/self/setgroups", "deny");
  if (write_setting("/proc/self/uid_map", users) && write_setting("/proc/self/gid_map", groups))
    return std::nullopt;
  return failed("mapping the user");
}

Obstacle enter_pid_namespace() { return enter(CLONE_NEWPID); }
Obstacle enter_network_namespace() { return enter(CLONE_NEWNET); }

NewRoot enter_new_root(const Confinement& confinement) {
  if (Obstacle obstacle = enter(CLONE_NEWNS)) return {obstacle};
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return {failed("mount")};
  const std::vector<Import> imports = open_imports(confinement);
  const unsigned long flags = kInert | (confinement.runs_programs() ? 0 : MS_RDONLY);
  if (mount("tmpfs", kStage, "tmpfs", flags, "mode=0755,size=2g") != 0) return {failed("mount")};
  NewRoot root = confinement.runs_programs() ? furnish_root(confinement, imports) : NewRoot{};
  // No descriptor of the old root stays open, and without privileges there is no way back to it.
  if (!root.obstacle && (chroot(kStage) != 0 || chdir("/") != 0)) root = {failed("chroot")};
  if (root.obstacle) umount2(kStage, MNT_DETACH);
  return root;
}

void drop_privileges() {
  const rlimit no_core{0, 0};
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (setrlimit(RLIMIT_CORE, &no_core) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_capset, &header, none.data()) != 0) {
    machine_failed("give up the worker's privileges");
  }
}

}  // namespace kera::security
