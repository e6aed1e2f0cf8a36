// Which edits to a source keep its fingerprint, and which move it. The cases are in identity.txt.
#include <sstream>

#include "fixture.h"
#include "graph/fingerprint.h"
#include "graph/print.h"

namespace kera {
namespace {

struct Variant {
  /// The line that introduced it: `base`, `same` or `differs`, and a description.
  std::string heading;
  std::string source;
};

std::vector<Variant> read_variants() {
  std::vector<Variant> variants;
  std::istringstream text(read_file(fixture_path("identity.txt")));
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("-- ")) {
      variants.push_back({line.substr(3), ""});
    } else if (!variants.empty()) {
      variants.back().source += line + "\n";
    }
  }
  return variants;
}

std::string graph_of(Program& program) {
  return program.is_rejected() ? ""
                               : print_graph(program.module().graph, program.entry("f").function);
}

TEST(Identity, FollowsTheRules) {
  const std::vector<Variant> variants = read_variants();
  ASSERT_TRUE(variants.at(0).heading.starts_with("base"));
  std::unique_ptr<Program> base;
  for (const auto& [heading, source] : variants) {
    SCOPED_TRACE(heading);
    std::unique_ptr<Program> program = checked(source);
    if (heading.starts_with("base")) {
      base = std::move(program);
      continue;
    }
    ASSERT_TRUE(heading.starts_with("same") || heading.starts_with("differs"));
    EXPECT_EQ(fingerprint(program->module()) == fingerprint(base->module()),
              heading.starts_with("same"))
        << graph_of(*base) << graph_of(*program);
  }
}

}  // namespace
}  // namespace kera
