// A .keg, with its hashes put right so that a change gets past them. An input is a whole file, or
// else its sections with a mark before each, which lets one grow without moving an offset.
#include "keg/keg.h"

#include "base/sha3.h"
#include "graph/fingerprint.h"
#include "graph/print.h"
#include "graph/validate.h"
#include "keg/contents.h"
#include "keg/layout.h"
#include "readers.h"
#include "runtime/driver/program.h"
#include "support.h"

namespace kera::fuzz {
namespace {

constexpr std::string_view kMark = "\n@@@";
constexpr size_t kTagSize = 4;

std::string rehashed(std::string_view file) {
  const std::string body(file.substr(0, file.size() - std::min(file.size(), Digest::kSize)));
  return body + std::string(sha3(std::string("kera.keg\0", 9) + body).bytes());
}

std::string assembled(std::string_view input) {
  std::vector<keg::Section> sections;
  for (size_t at = input.find(kMark); at != input.npos;) {
    const size_t start = at + kMark.size();
    at = input.find(kMark, start);
    const std::string_view part = input.substr(start, at - start);
    if (part.size() >= kTagSize)
      sections.push_back({part.substr(0, kTagSize), part.substr(kTagSize)});
  }
  return keg::assemble(sections);
}

std::string marked(std::string_view file) {
  std::string input;
  for (const keg::Section& section : keg::disassemble(file))
    input.append(kMark).append(section.tag).append(section.bytes);
  return input;
}

}  // namespace

bool read_keg_sections(std::string_view input) {
  const std::string file = is_keg(input) ? rehashed(input) : assembled(input);
  Keg loaded;
  try {
    // Short of comparing fingerprints, which no change would survive.
    loaded = keg::read_contents(file).keg;
  } catch (const keg::Malformed&) {
    return false;
  } catch (const std::runtime_error&) {
    KERA_CHECK(!accepts([&] { read_keg(file, "input.keg"); }), "the loader passes over a limit");
    return false;
  }
  for (const Export& entry : loaded.module.exports)
    print_graph(loaded.module.graph, entry.function);
  const std::string again = write_keg(loaded.module, loaded.optimised);
  const Keg reloaded = read_keg(again, "again.keg");
  KERA_CHECK(fingerprint(reloaded.module) == fingerprint(loaded.module), "storing changes it");
  KERA_CHECK(write_keg(reloaded.module, reloaded.optimised) == again, "its bytes do not settle");
  return true;
}

std::vector<std::string> keg_seeds() {
  constexpr size_t kLongest = 4000;
  std::vector<std::string> seeds;
  for (const char* path : {"keg/everything.kera", "frozen/corpus/opcodes/main.kera",
                           "frozen/corpus/language/main.kera", "frozen/corpus/state/main.kera"}) {
    Program program(KERA_SOURCE_DIR "/tests/" + std::string(path));
    Module& module = program.module();
    for (const Export& entry : std::vector(module.exports)) {
      module.exports = {entry};
      const std::string file = write_keg(module, OptimisedGraph{"a build", "its record"});
      if (file.size() <= kLongest) seeds.insert(seeds.end(), {file, marked(file)});
    }
  }
  for (const std::string& source : source_seeds()) {
    Program program(scratch_folder() + "/seed.kera", source);
    if (program.is_rejected() || program.module().exports.empty()) continue;
    const std::string file = write_keg(program.module());
    if (file.size() <= kLongest) seeds.push_back(marked(file));
  }
  return seeds;
}

}  // namespace kera::fuzz
