#include "runtime/driver/capabilities.h"

#include <array>
#include <string>

#include "base/error.h"

namespace kera {

void require_capabilities(const Module& module, const Export& entry, Effects granted) {
  constexpr std::array kNames{"console", "fs_read", "fs_write", "clock", "entropy", "ffi"};
  const Effects denied = module.graph[entry.function].signature->effects & ~granted;
  if (denied == 0) return;
  std::string names;
  for (size_t i = 0; i < kNames.size(); ++i) {
    if ((denied & effect_bit(static_cast<Effect>(i))) == 0) continue;
    names.append(names.empty() ? "" : ", ").append(kNames[i]);
  }
  throw UserError(ExitStatus::Denied,
                  "`" + entry.name + "` uses " + names + ", which this run is not granted");
}

}  // namespace kera
