// `kera targets`.
#include "runtime/targets.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/report.h"

namespace kera::cli {

ExitStatus targets(const Options& options) {
  std::string table;
  std::vector<Json> items;
  for (const Target& target : all_targets()) {
    const std::optional<std::string> obstacle = target.obstacle();
    table += fmt::format("{:<13}{:<34}{}\n", target.name, target.description,
                         obstacle ? "no: " + *obstacle : "runs here");
    JsonObject item;
    item.add("name", target.name).add("description", target.description);
    item.add("available", !obstacle);
    if (obstacle) item.add("reason", *obstacle);
    items.push_back(item);
  }
  if (options.json) {
    write_json(JsonObject().add("targets", items));
  } else {
    write_output(table);
  }
  return ExitStatus::Success;
}

}  // namespace kera::cli
