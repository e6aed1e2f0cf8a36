// Source is checked, formatted and stored. Neither of the last two may change its fingerprint.
#include "format/format.h"
#include "graph/fingerprint.h"
#include "readers.h"
#include "runtime/driver/program.h"
#include "support.h"

namespace kera::fuzz {
namespace {

bool is_sound_program(const std::string& text) {
  const std::string path = scratch_folder() + "/input.kera";
  const std::optional<std::string> formatted = format_source(text);
  KERA_CHECK(!formatted || format_source(*formatted) == formatted, "formatting does not settle");

  Program program(path, text);
  for (const Diagnostic& diagnostic : program.diagnostics().all())
    render(program.sources(), diagnostic);
  if (program.is_rejected() || is_keg(text)) return false;

  const Digest expected = fingerprint(program.module());
  KERA_CHECK(formatted, "a program that is accepted cannot be formatted");
  if (*formatted != text) {
    Program tidy(path, *formatted);
    KERA_CHECK(!tidy.is_rejected() && fingerprint(tidy.module()) == expected,
               "formatting changes the program");
  }
  const std::string file = write_keg(program.module());
  Keg stored;
  KERA_CHECK(accepts([&] { stored = read_keg(file, "input.keg"); }), "its .keg does not load");
  KERA_CHECK(fingerprint(stored.module) == expected, "its .keg is another program");
  return true;
}

}  // namespace

bool read_source(std::string_view input) {
  bool is_sound = false;
  return accepts([&] { is_sound = is_sound_program(std::string(input)); }) && is_sound;
}

std::vector<std::string> source_seeds() {
  // A short input is quick, so the files are cut at each empty line before an item.
  constexpr size_t kLongest = 1000;
  std::vector<std::string> seeds;
  for (const char* folder : {"tests/syntax", "tests/check", "tests/execution", "tests/keg"}) {
    for (const std::string& file : project_files(folder, ".kera")) {
      for (size_t start = 0, end = 0; start < file.size(); start = end) {
        do {
          end = std::min(file.find("\n\n", end + 1), file.size());
        } while (end + 2 < file.size() && file[end + 2] == ' ');
        if (end - start <= kLongest) seeds.push_back(file.substr(start, end - start));
      }
    }
  }
  return seeds;
}

}  // namespace kera::fuzz
