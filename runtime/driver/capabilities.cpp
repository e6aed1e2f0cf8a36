#include "runtime/driver/capabilities.h"

#include <string>

#include "base/error.h"
#include "graph/effects.h"

namespace kera {

void require_capabilities(const Module& module, const Export& entry, Effects granted,
                          Advice advice) {
  const Effects denied = module.graph[entry.function].signature->effects & ~granted;
  if (denied == 0) return;
  std::string names;
  std::string flags;
  for (const std::string& name : effect_names(denied)) {
    names.append(names.empty() ? "" : ", ").append(name);
    flags.append(flags.empty() ? "--allow " : " --allow ").append(name);
    if (name.starts_with("fs_")) flags += "=DIR";
  }
  std::string message = "`" + entry.name + "` uses " + names + ", which this run is not granted";
  if (advice == Advice::Flags) message += "; `" + flags + "` would allow it";
  throw UserError(ExitStatus::Denied, message);
}

}  // namespace kera
