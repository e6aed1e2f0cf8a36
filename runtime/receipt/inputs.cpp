#include "runtime/receipt/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/printable.h"
#include "runtime/data/input_error.h"
#include "runtime/data/text.h"
#include "runtime/receipt/record.h"

namespace kera::receipt {
namespace {

namespace fs = std::filesystem;
using data::bad_input;

bool is_below_any(const std::vector<std::string>& folders, const fs::path& file) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    return !error && std::ranges::mismatch(root, file).in1 == root.end();
  });
}

/// `path`, from the first folder that leads to an ordinary file which the verifier allows.
std::optional<std::string> find_input(const Evidence& evidence, const std::string& path) {
  if (path.find('\0') != std::string::npos) return std::nullopt;
  for (const std::string& folder : evidence.input_folders) {
    const fs::path candidate = folder == "." ? fs::path(path) : fs::path(folder) / path;
    std::error_code error;
    const fs::path file = fs::canonical(candidate, error);
    if (error || !fs::is_regular_file(file, error)) continue;
    if (is_below_any(evidence.input_folders, file) || is_below_any(evidence.granted_folders, file))
      return candidate.string();
  }
  return std::nullopt;
}

std::string recorded_word(const Datum& argument, const std::string& name,
                          const Evidence& evidence) {
  if (argument.literal) return *argument.literal;
  if (!argument.file)
    bad_input("the receipt has only the digest of `{}`; give it as an argument", name);
  if (const auto found = find_input(evidence, *argument.file)) return *found;
  bad_input(
      "`{}` was read from '{}', which is not a file below this folder, the receipt's or one that "
      "is granted; give it as an argument",
      name, printable(*argument.file));
}

std::vector<std::string> options_for(const std::vector<std::string>& names,
                                     const std::vector<Generic>& recorded,
                                     std::vector<std::string> given) {
  // By place, since a name may change and leave the fingerprint as it was.
  for (size_t k = 0; k < names.size(); ++k)
    given.push_back(names[k] + "=" + printable(recorded.at(k).value));
  return given;
}

}  // namespace

void require_readable(const std::string& path) {
  if (!is_file(path) || access(path.c_str(), R_OK) != 0) read_file(path, 0);
}

ArgumentWords words_for(const Call& call, const Module& module, const Export& entry,
                        const Evidence& evidence) {
  const std::vector<std::string>& given = evidence.words.arguments;
  const size_t count = call.arguments.size();
  const size_t literals = std::ranges::count_if(
      call.arguments, [](const Datum& each) { return each.literal.has_value(); });
  if (!given.empty() && given.size() != count && given.size() != count - literals) {
    const std::string_view choices = literals == 0       ? "all"
                                     : literals == count ? "all or none"
                                                         : "all or the rest";
    bad_input("`{}` takes {}, and the receipt holds {} of them; give {}, not {}", entry.name,
              data::counted(count, "argument"), literals, choices, given.size());
  }
  ArgumentWords words{.sizes = options_for(entry.size_names, call.sizes, evidence.words.sizes),
                      .types = options_for(entry.type_names, call.types, evidence.words.types)};
  const std::vector<Parameter>& parameters =
      module.graph[entry.function].signature.value().parameters;
  auto next = given.begin();
  for (size_t k = 0; k < count; ++k) {
    const Datum& argument = call.arguments[k];
    const std::string& name = entry.parameter_names[k];
    const auto names_file = [&](const std::string& word) {
      return is_path(module.graph.types, parameters[k].type, word);
    };
    if (argument.literal && names_file(*argument.literal)) {
      bad_input("the receipt's literal for `{}` is the path of a file", name);
    }
    const bool is_given = given.size() == count || (!given.empty() && !argument.literal);
    words.arguments.push_back(is_given ? *next++ : recorded_word(argument, name, evidence));
    if (names_file(words.arguments[k])) require_readable(words.arguments[k]);
  }
  return words;
}

}  // namespace kera::receipt
