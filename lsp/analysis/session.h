// One file and all that it imports, kept checked: what `kera check FILE` would see.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/files.h"
#include "check/incremental/incremental.h"
#include "runtime/driver/module_loader.h"

namespace kera::analysis {

struct QuickFix {
  std::string title;
  /// In order, and in the file of the problem.
  std::vector<Edit> edits;
  bool operator==(const QuickFix&) const = default;
};

enum class Severity : uint8_t { Error, Warning };

/// A diagnostic, placed in whole files.
struct Problem {
  Location location;
  Code code{};
  Severity severity = Severity::Error;
  /// With its label and its help, on lines of their own.
  std::string message;
  std::vector<std::pair<Location, std::string>> notes;
  std::optional<QuickFix> fix;
  bool operator==(const Problem&) const = default;
};

/// A place in the session's own file, as its piece counts.
struct Cursor {
  const check::EditedPiece* piece = nullptr;
  uint32_t offset = 0;
  /// The last item that starts at or before it; null if there is none.
  check::Entity* item = nullptr;
};

class Session : private CheckerHost, private BuiltinLibrary {
 public:
  Session(Files& files, std::string path);

  /// Checks again if any file has changed. Throws UserError if its own cannot be read.
  void update();
  /// Whether so much of its memory is of earlier texts that a new session should take over.
  bool is_worn() const;

  const std::string& path() const { return path_; }
  Files& files() { return files_; }
  const Document& document() { return files_.read(path_); }
  /// In order, and of imported files too.
  const std::vector<Problem>& problems() const { return problems_; }
  check::IncrementalChecker& checker() { return checker_; }
  check::Program& program() { return checker_.program(); }
  const check::EditedFile& file() const { return *checker_.files().back(); }

  Cursor cursor(uint32_t offset);
  Location locate(Span span) const;
  std::string_view text(Span span) const;
  /// Null if there is no `std.name`.
  const check::Source* library_module(const std::string& name);
  /// Nothing if the function, or one that it calls, has errors.
  std::optional<std::string> fingerprint_of(check::Entity& function);

 private:
  const ParsedModule* load(const ParsedModule& importer, const ast::Item& import) override;
  std::variant<Value, ConstantFailure> evaluate(RegionId function) override;
  std::vector<std::string> pass_names() const override;
  RegionId find(std::string_view file, std::string_view function) override;

  const Document& read(const std::string& path);
  void add_problem(const Diagnostic& diagnostic, const check::EditedPiece* piece = nullptr);

  Files& files_;
  std::string path_;
  SourceMap sources_;
  Diagnostics diagnostics_;
  ModuleLoader loader_{sources_, diagnostics_};
  Module module_;
  check::IncrementalChecker checker_;

  /// Each file that the last round read, with its stamp, or 0 if it could not.
  std::map<std::string, uint64_t> inputs_;
  /// By its real path, the first path by which that round reached each.
  std::map<std::string, std::string> first_paths_;
  std::vector<Problem> problems_;
  /// A failing constant is checked in every round, and may take seconds to fail.
  std::unordered_map<RegionId, ConstantFailure> failures_;
  size_t first_weight_ = 0;
};

}  // namespace kera::analysis
