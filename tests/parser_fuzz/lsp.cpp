// A whole connection to the language server. An input that starts with a brace has a message on
// each line, and gets its frames here; any other is sent as it is.
#include <fmt/core.h>

#include "base/files.h"
#include "readers.h"
#include "server/serve.h"
#include "support.h"

namespace kera::fuzz {
namespace {

std::string framed(std::string_view lines) {
  std::string frames;
  for (size_t start = 0, end = 0; start < lines.size(); start = end + 1) {
    end = std::min(lines.find('\n', start), lines.size());
    frames +=
        fmt::format("Content-Length: {}\r\n\r\n{}", end - start, lines.substr(start, end - start));
  }
  return frames;
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string message(std::string_view method, std::string_view params, bool is_request) {
  return fmt::format(R"({{"jsonrpc":"2.0",{}"method":"{}","params":{{{}}}}})"
                     "\n",
                     is_request ? R"("id":1,)" : "", method, params);
}

}  // namespace

bool read_messages(std::string_view input) {
  // A workspace is searched, and a changed path could name the whole disk.
  if (has(input, "rootUri") || has(input, "orkspaceFolders")) return false;
  const Descriptor from = memory_file(input.starts_with('{') ? framed(input) : input);
  const Descriptor to = memory_file();
  const bool was_shut_down = lsp::serve({from.get(), to.get(), "0", "true", scratch_folder()});
  const std::string answers = read_file(path_of(to));
  // The server outlives a broken invariant, and reports it with the file that holds the check.
  for (const std::string_view sign : {"this is a bug", ".cpp:"})
    KERA_CHECK(!has(answers, sign) || has(input, sign), "the server failed: " + answers);
  return was_shut_down;
}

std::vector<std::string> message_seeds() {
  const std::string document = R"("textDocument":{"uri":"file:///absent/a.kera","version":1)";
  const std::string range =
      R"("range":{"start":{"line":2,"character":4},"end":{"line":2,"character":9}})";
  const std::string start =
      message("initialize", R"("capabilities":{"general":{"positionEncodings":["utf-16"]}})",
              true) +
      message("textDocument/didOpen",
              document +
                  R"(,"text":"struct P { x: f32 } // \u00e9\npub fn f<N>(p: P[N]) -> f32 {\n)"
                  R"(    let y = sum(p.x); y\n}\ntest \"t\" { f([P { x: 1.0 }]); }"})",
              false);
  const std::string edit = message(
      "textDocument/didChange",
      document + R"(},"contentChanges":[{)" + range + R"(,"text":"var \ud83d\ude00y"}])", false);
  const std::string end = message("shutdown", "", true) + message("exit", "", false);

  std::vector<std::string> seeds{
      framed(start + edit + message("$/cancelRequest", R"("id":1)", false) + end),
      "Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n" + framed(end),
      start + message("workspace/symbol", R"("query":"f")", true) +
          message("textDocument/didClose", document + "}", false) + end};
  const std::string place = document + R"(},"position":{"line":2,"character":17},)" + range +
                            R"(,"newName":"q","context":{"includeDeclaration":true})";
  for (const std::string method :
       {"hover", "definition", "references", "documentHighlight", "prepareRename", "rename",
        "completion", "signatureHelp", "documentSymbol", "semanticTokens/full",
        "semanticTokens/range", "inlayHint", "foldingRange", "formatting", "codeAction",
        "codeLens"}) {
    const std::string request = message("textDocument/" + method, place, true);
    seeds.push_back(fmt::format("{}{}{}{}{}", start, request, edit, request, end));
  }
  return seeds;
}

}  // namespace kera::fuzz
