// The checker: from parsed files to functions of the canonical graph, or to diagnostics.
//
// It reads no file and runs no code. Whoever drives it supplies both, through CheckerHost.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/diagnostics.h"
#include "base/source.h"
#include "graph/module.h"
#include "graph/value.h"
#include "syntax/ast.h"
#include "syntax/outline.h"

namespace kera {

/// One object for each file, which outlives the Checker: modules are told apart by address.
struct ParsedModule {
  ast::File syntax;
  /// Part of the standard library, whose items are checked only when they are used.
  bool is_library = false;
  /// Items of a library module that `syntax` leaves out. Each is parsed when it is first named.
  std::vector<ItemOutline> unparsed;
};

/// Why a constant has no value.
struct ConstantFailure {
  std::string message;
};

class CheckerHost {
 public:
  virtual ~CheckerHost() = default;

  /// The module that `import`, an item of `importer`, names; null once the host has reported why
  /// there is none. Asked once for each import: of a library module, only when it is first used.
  /// The checker reports import cycles.
  virtual const ParsedModule* load(const ParsedModule& importer, const ast::Item& import) = 0;

  /// Runs a pure function of no parameters. May call Checker::find_function.
  virtual std::variant<Value, ConstantFailure> evaluate(RegionId function) = 0;

  /// What `#[pass(NAME)]` may name.
  virtual std::vector<std::string> pass_names() const = 0;
};

class Checker {
 public:
  /// Adds to `module`, which may already hold a graph.
  Checker(Module& module, const SourceMap& sources, Diagnostics& diagnostics, CheckerHost& host);
  ~Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  /// Checks every item of `root`, even if it is a library module, and of every other module it
  /// reaches that is not one. Fills the module's exports and tests, which are complete only if no
  /// error was reported.
  void check_root(const ParsedModule& root);

  /// Checks one `pub fn` and what it uses. Nothing if there is none of that name or it has errors.
  std::optional<Export> find_function(const ParsedModule& parsed, std::string_view name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kera
