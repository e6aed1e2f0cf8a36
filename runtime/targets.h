// The one table of targets. A target that cannot run says why, and never stands in for another.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/target.h"
#include "runtime/executable.h"
#include "x86/x86.h"

namespace kera {

struct Target {
  std::string_view name;
  std::string_view description;
  /// Why it cannot run on this machine with this build; nothing if it can.
  std::optional<std::string> (*obstacle)();
  /// Null if there is always an obstacle.
  std::unique_ptr<Executable> (*compile)(Module&, BuiltinLibrary&, const Invocation&,
                                         const CompileOptions&);
  /// What its kernels are made for, also where it cannot run. Null if it has none.
  ir::TargetInfo (*kernel_target)() = nullptr;
  /// What its code is made for. Null unless it is machine code that runs in this process.
  x86::Processor (*processor)() = nullptr;
};

std::span<const Target> all_targets();

/// Throws UserError (BadInput) if no target has that name.
const Target& target_named(std::string_view name);
/// The same, and TargetUnavailable if it cannot run here.
const Target& runnable_target(std::string_view name);

}  // namespace kera
