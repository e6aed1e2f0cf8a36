#include "analysis/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "analysis/time_limit.h"
#include "base/error.h"
#include "base/files.h"
#include "graph/fingerprint.h"
#include "interp/interpreter.h"
#include "runtime/driver/checker_services.h"

namespace kera::analysis {
namespace {

/// A half-typed constant must neither take the machine's memory nor keep the editor waiting.
constexpr int64_t kMemoryForConstant = int64_t{1} << 30;
constexpr std::chrono::seconds kTimeForConstant{3};
/// Starts the cause of a failure that `kera check` might not have.
constexpr std::string_view kInTheEditor = "in the editor, ";

std::string title_of(const Fix& fix) {
  constexpr size_t kLongestShown = 60;
  std::string title = fix.title;
  const bool is_shown = title.find('`') == std::string::npos &&
                        fix.replacement.find_first_not_of(' ') != std::string::npos;
  if (is_shown && fix.replacement.size() <= kLongestShown &&
      fix.replacement.find('\n') == std::string::npos) {
    const std::string_view text = fix.replacement;
    title += fmt::format(" `{}`", text.substr(0, text.size() - (text.ends_with(" {") ? 2 : 0)));
  }
  if (title.ends_with(':')) title.pop_back();
  title[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(title[0])));
  return title;
}

}  // namespace

Session::Session(Files& files, std::string path)
    : files_(files), path_(std::move(path)), checker_(module_, sources_, diagnostics_, *this) {}

const Document& Session::read(const std::string& path) {
  uint64_t& stamp = inputs_[path];
  const Document& document = files_.read(path);
  stamp = document.stamp();
  return document;
}

void Session::update() {
  const auto is_current = [&](const auto& input) {
    const Document* document = files_.find(input.first);
    return (document != nullptr ? document->stamp() : 0) == input.second;
  };
  if (!inputs_.empty() && std::ranges::all_of(inputs_, is_current)) return;
  inputs_.clear();
  first_paths_ = {{real_path(path_), path_}};
  problems_.clear();
  const std::vector<Diagnostic> found = checker_.check(path_, read(path_).parsed());
  for (const check::EditedFile* file : checker_.files()) {
    for (const check::EditedPiece* piece : file->pieces) {
      for (const Diagnostic& mistake : piece->piece->diagnostics.all()) add_problem(mistake, piece);
    }
  }
  for (const Diagnostic& diagnostic : found) add_problem(diagnostic);
  std::ranges::stable_sort(problems_, {}, &Problem::location);
  if (first_weight_ == 0) first_weight_ = checker_.weight();
}

bool Session::is_worn() const {
  constexpr size_t kLeastWaste = 20'000;
  return checker_.weight() > first_weight_ + first_weight_ / 4 + kLeastWaste;
}

void Session::add_problem(const Diagnostic& diagnostic, const check::EditedPiece* piece) {
  const auto place = [&](Span span) {
    if (piece != nullptr) span.file = piece->parsed.syntax.id;
    return locate(span);
  };
  Problem problem{
      .location = place(diagnostic.span), .code = diagnostic.code, .message = diagnostic.message};
  if (diagnostic.caption.starts_with(kInTheEditor)) problem.severity = Severity::Warning;
  if (!diagnostic.caption.empty()) problem.message += "\n" + diagnostic.caption;
  if (!diagnostic.advice.empty()) problem.message += "\nhelp: " + diagnostic.advice;
  for (const Label& note : diagnostic.notes) {
    if (piece != nullptr || note.span.file) problem.notes.emplace_back(place(note.span), note.text);
  }
  if (const std::optional<Fix>& fix = diagnostic.fix) {
    problem.fix = {title_of(*fix), {{place(fix->span).range, fix->replacement}}};
  }
  problems_.push_back(std::move(problem));
}

Cursor Session::cursor(uint32_t offset) {
  const check::EditedPiece* piece = file().pieces[document().parsed().index_at(offset)];
  Cursor cursor{piece, offset - piece->offset};
  for (check::Entity* item : piece->source->items) {
    if (item->item->span.begin <= cursor.offset) cursor.item = item;
  }
  return cursor;
}

Location Session::locate(Span span) const {
  if (const check::EditedPiece* piece = checker_.piece_of(span.file)) {
    return {piece->file->path, {piece->offset + span.begin, piece->offset + span.end}};
  }
  const std::string& path = sources_[span.file].path;
  return {is_library_path(path) ? files_.library_path(path.substr(path.find('/') + 1)) : path,
          {span.begin, span.end}};
}

std::string_view Session::text(Span span) const {
  return std::string_view(sources_[span.file].text).substr(span.begin, span.end - span.begin);
}

const check::Source* Session::library_module(const std::string& name) {
  const ParsedModule* parsed = loader_.library(name + std::string(kExtension));
  return parsed != nullptr ? &program().source_of(*parsed) : nullptr;
}

std::optional<std::string> Session::fingerprint_of(check::Entity& function) {
  const RegionId region = checker_.function_of(function);
  return region ? std::optional(fingerprint(module_.graph, region).hex()) : std::nullopt;
}

const ParsedModule* Session::load(const ParsedModule& importer, const ast::Item& import) {
  if (importer.is_library || import.path.front().text == "std") {
    return loader_.imported(importer, import);
  }
  const std::string written =
      folder_of(checker_.piece_of(importer.syntax.id)->file->path) + path_of_import(import.path);
  const std::string& path = first_paths_.try_emplace(real_path(written), written).first->second;
  try {
    return &checker_.module(path, read(path).parsed());
  } catch (const UserError& error) {
    report_missing_module(diagnostics_, import, error.what());
    return nullptr;
  }
}

std::variant<Value, ConstantFailure> Session::evaluate(RegionId function) {
  if (const auto known = failures_.find(function); known != failures_.end()) return known->second;
  try {
    const TimeLimit limit(kTimeForConstant);
    auto outcome = compute_constant(module_, *this, function, kMemoryForConstant, limit.token());
    if (const auto* failure = std::get_if<ConstantFailure>(&outcome)) {
      failures_[function] = *failure;
    }
    return outcome;
  } catch (const UserError& error) {
    return failures_[function] = {fmt::format("{}{}", kInTheEditor, error.what())};
  } catch (const RanTooLong&) {
    return failures_[function] = {fmt::format("{}a constant may take {} seconds", kInTheEditor,
                                              kTimeForConstant.count())};
  }
}

std::vector<std::string> Session::pass_names() const { return pass_words(); }

RegionId Session::find(std::string_view file, std::string_view function) {
  const ParsedModule* parsed = loader_.library(fmt::format("builtin/{}.kera", file));
  const check::Entity* found =
      parsed != nullptr ? checker_.library().find_function(*parsed, function) : nullptr;
  KERA_CHECK(found != nullptr, fmt::format("the standard library lacks `{}`", function));
  return found->function;
}

}  // namespace kera::analysis
