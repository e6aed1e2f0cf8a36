#include "runtime/security/world.h"

#include <chrono>

#include "base/error.h"
#include "runtime/system.h"

namespace kera::security {

void GuardedWorld::print(std::string_view line) {
  manager_.record(manager_.require(Effect::Console, "print"), "print", {},
                  std::to_string(line.size()));
  if (printer_) printer_(line);
}

Descriptor GuardedWorld::begin_load(const std::string& path) {
  const auto [token, place] = manager_.reach(Effect::FsRead, "load", path);
  manager_.record(token, "load", path);
  return open_to_read(place, path);
}

void GuardedWorld::end_load(const ValueSummary& /*value*/) {}

Descriptor GuardedWorld::begin_save(const std::string& path) {
  auto [token, place] = manager_.reach(Effect::FsWrite, "save", path);
  manager_.record(token, "save", path);
  return duplicate(saving_.emplace(std::move(place), path).descriptor());
}

void GuardedWorld::end_save(const ValueSummary& /*value*/) {
  KERA_CHECK(saving_, "a save ended that had not begun");
  saving_->commit();
  saving_.reset();
}

bool GuardedWorld::exists(const std::string& path) {
  const auto [token, place] = manager_.reach(Effect::FsRead, "exists", path);
  const bool answer = holds_file(place);
  manager_.record(token, "exists", path, answer ? "true" : "false");
  return answer;
}

int64_t GuardedWorld::now() {
  manager_.record(manager_.require(Effect::Clock, "now"), "now");
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

uint64_t GuardedWorld::entropy() {
  manager_.record(manager_.require(Effect::Entropy, "entropy"), "entropy");
  return system_entropy();
}

void* GuardedWorld::foreign(const std::string& name) {
  auto known = functions_.find(name);
  if (known == functions_.end())
    known = functions_.emplace(name, manager_.find_foreign(name)).first;
  manager_.record(known->second.token, "ffi", name);
  return known->second.address;
}

}  // namespace kera::security
