// What effects act on. Files cross this interface as descriptors, so whoever holds the
// capabilities never parses one, and a worker can be served across a channel without copying.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/data/value_summary.h"
#include "runtime/descriptor.h"
#include "runtime/security/manager.h"

namespace kera::security {

/// Serves one call. A `value` is that of the file, or empty if no receipt is wanted.
class World {
 public:
  virtual ~World() = default;

  virtual void print(std::string_view line) = 0;
  /// A load is these two, with the reading in between.
  virtual Descriptor begin_load(const std::string& path) = 0;
  virtual void end_load(const ValueSummary& value) = 0;
  /// Gives an empty file, which `end_save` puts at `path`.
  virtual Descriptor begin_save(const std::string& path) = 0;
  virtual void end_save(const ValueSummary& value) = 0;
  virtual bool exists(const std::string& path) = 0;
  virtual int64_t now() = 0;
  virtual uint64_t entropy() = 0;
  /// The address of a C function that is about to be called.
  virtual void* foreign(const std::string& name) = 0;
};

/// Gets each line, without a line end.
using Printer = std::function<void(std::string_view line)>;

/// This machine, as far as a SecurityManager allows.
class GuardedWorld final : public World {
 public:
  GuardedWorld(SecurityManager& manager, Printer printer)
      : manager_(manager), printer_(std::move(printer)) {}

  void print(std::string_view line) override;
  Descriptor begin_load(const std::string& path) override;
  void end_load(const ValueSummary& value) override;
  Descriptor begin_save(const std::string& path) override;
  void end_save(const ValueSummary& value) override;
  bool exists(const std::string& path) override;
  int64_t now() override;
  uint64_t entropy() override;
  void* foreign(const std::string& name) override;

 private:
  SecurityManager& manager_;
  Printer printer_;
  std::optional<Replacement> saving_;
  std::map<std::string, SecurityManager::Foreign> functions_;
};

}  // namespace kera::security
