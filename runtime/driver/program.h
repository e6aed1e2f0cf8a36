// A program, from source or from a .keg, with all that is needed to report on it and to run it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostics.h"
#include "check/check.h"
#include "graph/execution.h"
#include "graph/module.h"
#include "keg/keg.h"
#include "runtime/driver/module_loader.h"

namespace kera {

class Program : private BuiltinLibrary, private CheckerHost {
 public:
  /// Mistakes in source become diagnostics. Throws UserError for a file that cannot be read, and
  /// for a .keg that is not sound.
  explicit Program(const std::string& path);
  /// As if the file at `path` held `bytes`.
  Program(const std::string& path, std::string bytes);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const std::string& path() const { return path_; }
  const SourceMap& sources() const { return sources_; }
  const Diagnostics& diagnostics() const { return diagnostics_; }
  bool is_rejected() const { return diagnostics_.has_errors(); }

  /// Valid and complete unless the program is rejected.
  Module& module() { return module_; }
  BuiltinLibrary& builtins() { return *this; }
  /// Even reading the graph may add to it, so threads that share a program hold this to use it.
  std::recursive_mutex& mutex() { return mutex_; }
  /// Throws UserError, listing the exports, if none has that name.
  const Export& entry(std::string_view name) const;

  /// Only a .keg has one.
  const std::optional<OptimisedGraph>& optimised() const { return optimised_; }

  /// With the path by which the user would open the file.
  Position locate(Position position) const;

 private:
  RegionId find(std::string_view file, std::string_view function) override;
  const ParsedModule* load(const ParsedModule& importer, const ast::Item& import) override;
  std::variant<Value, ConstantFailure> evaluate(RegionId function) override;
  std::vector<std::string> pass_names() const override;

  std::string path_;
  SourceMap sources_;
  Diagnostics diagnostics_;
  ModuleLoader loader_{sources_, diagnostics_};
  Module module_;
  std::optional<OptimisedGraph> optimised_;
  /// Made once `module_` is in place.
  std::optional<Checker> checker_;
  std::map<std::string, RegionId> builtins_;
  std::recursive_mutex mutex_;
};

/// A host that keeps what is printed, with a line feed after each line.
struct CapturingHost : Host {
  std::string printed;
  void print(std::string_view line) override { printed.append(line).push_back('\n'); }
};

}  // namespace kera
