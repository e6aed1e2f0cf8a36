// The optimised graph that a .keg carries: each export's IR after fusion, for any size and target.
#pragma once

#include <string>
#include <string_view>

#include "keg/keg.h"
#include "runtime/driver/program.h"

namespace kera::explain {

/// Depends on the exports' canonical graph and on the compiler build, and on nothing else.
OptimisedGraph derive_record(Program& program);

enum class RecordState : uint8_t {
  Absent,
  /// Only the build that wrote it can derive it again.
  OtherBuild,
  Matches,
  Differs,
};

RecordState check_record(Program& program);

std::string_view name_of(RecordState state);
/// A sentence, without a capital or a full stop.
std::string describe(const Program& program, RecordState state);

}  // namespace kera::explain
