// Every program that Kera runs is started here: emulators, engines and tools. None outlives the
// object that started it or this process, however that ends, and none needs a file on disk.
#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/descriptor.h"
#include "runtime/memory_file.h"

namespace kera {

/// Its path, going by the PATH.
std::optional<std::string> find_program(std::string_view name);

/// An obstacle that names `program` and `install_command`, unless the program is on the PATH.
std::optional<std::string> missing_program(std::string_view program,
                                           std::string_view install_command);

class Workspace;

struct Launch {
  /// The descriptor that the first of `files` has in the child. The rest follow it.
  static constexpr int kFirstFile = 3;
  /// A path by which the child can open one of `files`.
  static std::string path_of_file(size_t index);

  /// The program, which is looked for on the PATH, and its arguments.
  std::vector<std::string> words;
  std::vector<const MemoryFile*> files;
  bool inherits_environment = true;
  /// If given, the child joins its process group and has its folder as TMPDIR.
  const Workspace* workspace = nullptr;
  /// Otherwise its standard error is kept, for `Ending::complaints`.
  bool shares_errors = false;
  /// What it gets if this process ends first.
  int ending_signal = SIGKILL;
};

struct Ending {
  bool succeeded = false;
  /// Such as "exited with status 1" or "was ended by signal 9 (Killed)".
  std::string how;
  /// What it wrote to its standard error.
  std::string complaints;
};

/// A child whose standard input and output are a channel to this object.
class Process {
 public:
  /// Throws UserError (TargetUnavailable) if it cannot be started.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it.
  ~Process();

  /// These two pass every byte, or throw UserError (MachineFailure) with how the child ended.
  void send(const void* from, size_t bytes);
  void receive(void* to, size_t bytes);
  /// Waits for some output. Empty once it has closed that.
  std::string receive_some();
  /// Gives it the end of its input, and collects its output until it closes that.
  std::string receive_all();
  Ending wait();

  /// Whether it has neither ended nor sent anything. False in a fork of its parent.
  bool is_waiting() const;
  int id() const { return id_; }

 private:
  struct Keeper;

  [[noreturn]] void fail();

  std::string name_;
  Descriptor channel_;
  MemoryFile complaints_;
  int parent_id_;
  int id_ = -1;
  std::optional<Ending> ending_;
  std::unique_ptr<Keeper> keeper_;
};

/// Runs a tool to its end in a Workspace, and gives its standard output. Its input goes in
/// `launch.files`. Throws UserError (MachineFailure) with its complaints if it fails.
std::string run_tool(const Launch& launch);

}  // namespace kera
