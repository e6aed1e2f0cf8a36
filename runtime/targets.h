// The one table of targets. A target that cannot run says why, and never stands in for another.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/target.h"
#include "runtime/executable.h"
#include "runtime/processor.h"

namespace kera {

class Platform;
namespace gpu {
struct Kind;
}

/// How a target's code is run. An emulated or simulated time says nothing of the real thing.
enum class Manner : uint8_t { Native, Interpreted, Emulated, Simulated, Engine, Device };

/// The enumerator, in lower case.
std::string_view name_of(Manner manner);

struct Target {
  std::string_view name;
  std::string_view description;
  /// Why it cannot run on this machine with this build; nothing if it can.
  std::optional<std::string> (*obstacle)();
  /// `compile_on_platform` for one that has a platform.
  std::unique_ptr<Executable> (*compile)(Module&, BuiltinLibrary&, const Invocation&,
                                         const CompileOptions&);
  /// What its kernels are made for, also where it cannot run. Null for a GPU, and if it has none.
  ir::TargetInfo (*kernel_target)() = nullptr;
  /// Null if its code is never cached.
  std::shared_ptr<const Platform> (*platform)(const CompileOptions&) = nullptr;
  /// A CPU target is emulated instead where `manner_of` says so.
  Manner manner = Manner::Native;
  /// The least processor that its code runs on. Null unless it is a CPU target.
  Processor (*baseline)() = nullptr;
  /// Null unless it is a GPU target.
  const gpu::Kind* gpu = nullptr;
};

std::span<const Target> all_targets();

/// Throws UserError (BadInput) if no target has that name.
const Target& target_named(std::string_view name);
/// The same, also if it has no such model to emulate, and TargetUnavailable if it cannot run here.
const Target& runnable_target(const CompileOptions& options);

Manner manner_of(const CompileOptions& options);
/// What a CPU target's code is made for when it runs here: this processor's extras, or a model's.
Processor chosen_processor(const CompileOptions& options);

std::unique_ptr<Executable> compile_on_platform(Module& module, BuiltinLibrary& builtins,
                                                const Invocation& invocation,
                                                const CompileOptions& options);

}  // namespace kera
