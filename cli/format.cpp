// `kera fmt`: rewrites files, or says which it would.
#include "format/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "cli/project.h"
#include "cli/report.h"
#include "keg/keg.h"
#include "syntax/parse.h"

namespace kera::cli {
namespace {

constexpr std::string_view kStandardInput = "-";

/// Not through /dev/stdin, which cannot be opened when an editor connects it to a socket.
std::string read_standard_input() {
  std::string text;
  std::string chunk(size_t{1} << 16, '\0');
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
    text.append(chunk, 0, count);
    if (text.size() > kMaxSourceBytes) {
      throw UserError(ExitStatus::BadInput, "standard input is too long: a source may have 1 GiB");
    }
  }
  if (std::ferror(stdin) != 0) throw UserError(ExitStatus::BadInput, "cannot read standard input");
  return text;
}

class FormatRun {
 public:
  explicit FormatRun(const Options& options) : options_(options), diagnostics_(options.json) {}

  void format(const std::string& path) {
    const bool is_piped = path == kStandardInput;
    const std::string name = is_piped ? "<stdin>" : path;
    std::string text = is_piped ? read_standard_input() : read_file(path, kMaxSourceBytes);
    if (is_keg(text)) {
      throw UserError(ExitStatus::BadInput, fmt::format("'{}' is a .keg, not source", name));
    }
    std::optional<std::string> result = format_source(text);
    if (!result) return report_errors(name, std::move(text));
    if (*result != text) changed_.emplace_back(name);

    if (!options_.check_only) {
      if (!is_piped && *result != text) write_file(path, *result);
      if (is_piped) piped_ = std::move(result);
    } else if (*result != text && !options_.json) {
      const auto first = std::ranges::mismatch(text, *result).in1;
      write_output(
          fmt::format("{}:{}: not formatted\n", name, std::count(text.begin(), first, '\n') + 1));
    }
  }

  ExitStatus finish() const {
    if (options_.json) {
      JsonObject document;
      document.add("changed", changed_).add("diagnostics", diagnostics_.as_json());
      write_json(piped_ ? document.add("text", *piped_) : document);
    } else if (piped_) {
      write_output(*piped_);
    }
    const bool fails = has_errors_ || (options_.check_only && !changed_.empty());
    return fails ? ExitStatus::Rejected : ExitStatus::Success;
  }

 private:
  void report_errors(const std::string& name, std::string text) {
    SourceMap sources;
    Diagnostics found;
    const FileId file = sources.add(name, name, std::move(text));
    parse_tree(sources[file].text, file, found);
    diagnostics_.add(sources, found);
    has_errors_ = true;
  }

  const Options& options_;
  DiagnosticReport diagnostics_;
  std::vector<Json> changed_;
  std::optional<std::string> piped_;
  bool has_errors_ = false;
};

}  // namespace

ExitStatus format_files(const Options& options) {
  const std::vector<std::string> here{"."};
  FormatRun run(options);
  if (std::ranges::count(options.files, kStandardInput) == 0) {
    for (const std::string& file : source_files(options.files.empty() ? here : options.files)) {
      run.format(file);
    }
  } else if (options.files.size() == 1) {
    run.format(options.files[0]);
  } else {
    throw UserError(ExitStatus::BadInput, "`kera fmt` takes either paths or `-`, not both");
  }
  return run.finish();
}

}  // namespace kera::cli
