// Keeping the client's texts, speaking of places in them, and publishing their diagnostics.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "server/server.h"
#include "server/spelling.h"

namespace kera::lsp {

using analysis::Document;
using analysis::Range;

namespace {

uint32_t count_in(const Json& position, const char* name) {
  const Json& number = position.at(name);
  if (!number.is_number_unsigned()) {
    throw Refusal{ErrorCode::InvalidParams, std::string(name) + " must be an unsigned integer"};
  }
  return static_cast<uint32_t>(std::min<uint64_t>(number.get<uint64_t>(), UINT32_MAX));
}

const std::string& text_in(const Json& object, const char* name) {
  return object.at(name).get_ref<const std::string&>();
}

}  // namespace

std::string Server::path_in(const Json& params) {
  return path_of_uri(text_in(params.at("textDocument"), "uri"));
}

std::string Server::uri_of(const std::string& path) const {
  const auto found = open_.find(path);
  return found != open_.end() ? found->second.uri : uri_of_path(path);
}

uint32_t Server::offset_of(const Document& document, const Json& position) const {
  return document.offset_of({count_in(position, "line"), count_in(position, "character")}, units_);
}

Range Server::range_of(const Document& document, const Json& range) const {
  const uint32_t start = offset_of(document, range.at("start"));
  const uint32_t end = offset_of(document, range.at("end"));
  return {std::min(start, end), std::max(start, end)};
}

Json Server::encode(const Document& document, uint32_t offset) const {
  const analysis::LineColumn position = document.position_of(offset, units_);
  return {{"line", position.line}, {"character", position.column}};
}

Json Server::encode(const Document& document, Range range) const {
  return {{"start", encode(document, range.begin)}, {"end", encode(document, range.end)}};
}

Json Server::encode(const Document& document, const std::vector<analysis::Edit>& edits) const {
  Json list = Json::array();
  for (const analysis::Edit& edit : edits) {
    list.push_back({{"range", encode(document, edit.range)}, {"newText", edit.text}});
  }
  return list;
}

Json Server::encode(const analysis::Location& location) {
  workspace_.files().provide(location.path);
  return {{"uri", uri_of(location.path)},
          {"range", encode(workspace_.files().read(location.path), location.range)}};
}

Json Server::encode(const std::map<std::string, std::vector<analysis::Edit>>& edits) {
  const bool has_versions = supports("/workspace/workspaceEdit/documentChanges");
  Json changes = has_versions ? Json::array() : Json::object();
  for (const auto& [path, in_file] : edits) {
    Json list = encode(workspace_.files().read(path), in_file);
    if (!has_versions) {
      changes[uri_of(path)] = std::move(list);
      continue;
    }
    const Json version = open_.contains(path) ? Json(open_[path].version) : Json();
    changes.push_back({{"textDocument", {{"uri", uri_of(path)}, {"version", version}}},
                       {"edits", std::move(list)}});
  }
  return {{has_versions ? "documentChanges" : "changes", std::move(changes)}};
}

Json Server::encode(const analysis::Problem& problem) {
  const analysis::Location& place = problem.location;
  Json diagnostic{{"range", encode(workspace_.files().read(place.path), place.range)},
                  {"severity", problem.severity == analysis::Severity::Error ? 1 : 2},
                  {"code", code_number(problem.code)},
                  {"source", "kera"},
                  {"message", problem.message}};
  if (!supports("/textDocument/publishDiagnostics/relatedInformation")) return diagnostic;
  for (const auto& [location, text] : problem.notes) {
    try {
      Json note{{"location", encode(location)}, {"message", text}};
      diagnostic["relatedInformation"].push_back(std::move(note));
    } catch (const UserError&) {
      // A note in a library that cannot be written out is not worth losing the diagnostic for.
    }
  }
  return diagnostic;
}

Json Server::did_open(const Json& params) {
  const Json& item = params.at("textDocument");
  const std::string path = path_in(params);
  OpenFile file{text_in(item, "uri"), item.at("version")};
  workspace_.files().open(path, text_in(item, "text"));
  open_[path] = std::move(file);
  return {};
}

Json Server::did_change(const Json& params) {
  const std::string path = path_in(params);
  Document* const document = workspace_.files().edited(path);
  if (document == nullptr) throw Refusal{ErrorCode::InvalidParams, "'" + path + "' is not open"};
  OpenFile& file = open_.at(path);
  const Json& version = member(params, "/textDocument/version");
  if (version.is_number_integer()) file.version = version;
  file.is_published = false;
  for (const Json& change : params.at("contentChanges")) {
    const Json& range = member(change, "/range");
    document->apply(range.is_null() ? document->whole() : range_of(*document, range),
                    text_in(change, "text"));
  }
  return {};
}

Json Server::did_close(const Json& params) {
  workspace_.files().close(path_in(params));
  open_.erase(path_in(params));
  return {};
}

/// What the client shows in one file may depend on another.
Json Server::did_change_disk(const Json&) {
  if (supports("/workspace/semanticTokens/refreshSupport")) ask("workspace/semanticTokens/refresh");
  if (supports("/workspace/inlayHint/refreshSupport")) ask("workspace/inlayHint/refresh");
  if (supports("/workspace/codeLens/refreshSupport")) ask("workspace/codeLens/refresh");
  return {};
}

Json Server::did_change_folders(const Json& params) {
  std::vector<std::string>& roots = workspace_.files().roots;
  for (const Json& folder : params.at("event").at("removed")) {
    std::erase(roots, path_of_uri(text_in(folder, "uri")));
  }
  for (const Json& folder : params.at("event").at("added")) {
    roots.push_back(path_of_uri(text_in(folder, "uri")));
  }
  return {};
}

void Server::publish() {
  const auto on_bug = [this](const std::string& what) { log("this is a bug in Kera: " + what); };
  std::map<std::string, Json> earlier = std::exchange(published_, {});
  std::vector<Json> news;
  for (const auto& [path, problems] : workspace_.problems(on_bug)) {
    const std::string uri = uri_of(path);
    Json& list = published_[uri] = Json::array();
    for (const analysis::Problem& problem : problems) list.push_back(encode(problem));
    const auto shown = earlier.extract(uri);
    const auto file = open_.find(path);
    const bool is_owed = file != open_.end() && !std::exchange(file->second.is_published, true);
    if (!is_owed && shown && shown.mapped() == list) continue;
    news.push_back({{"uri", uri}, {"diagnostics", list}});
    if (file != open_.end()) news.back()["version"] = file->second.version;
  }
  // These go first, in case the client has since spelt one's URI another way.
  constexpr const char* kMethod = "textDocument/publishDiagnostics";
  for (const auto& gone : earlier) {
    notify(kMethod, {{"uri", gone.first}, {"diagnostics", Json::array()}});
  }
  for (Json& params : news) notify(kMethod, std::move(params));
}

}  // namespace kera::lsp
