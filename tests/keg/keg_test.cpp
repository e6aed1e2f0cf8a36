// The .keg file: what it keeps, that it never changes, and that no damage gets past the loader.
#include "keg/keg.h"

#include <algorithm>
#include <cstdio>
#include <random>
#include <set>

#include "base/error.h"
#include "fixture.h"
#include "graph/fingerprint.h"
#include "graph/validate.h"
#include "graph/walk.h"
#include "interp/interpreter.h"
#include "keg/layout.h"

namespace kera {
namespace {

const std::string& sample() {
  static const std::string bytes = write_keg(everything()->module());
  return bytes;
}

/// The loader's message, or "loaded".
std::string verdict(const std::string& bytes) {
  try {
    read_keg(bytes, "m.keg");
    return "loaded";
  } catch (const UserError& error) {
    EXPECT_EQ(error.status(), ExitStatus::BadInput);
    return error.what();
  }
}

/// The sample with one section replaced, added or (for no bytes) removed, and its hash repaired.
std::string with_section(std::string_view tag, const std::optional<std::string>& bytes) {
  std::vector<keg::Section> sections = keg::disassemble(sample());
  std::erase_if(sections, [&](const keg::Section& section) { return section.tag == tag; });
  if (bytes) sections.push_back({tag, *bytes});
  return keg::assemble(sections);
}

std::string section(std::string_view tag) {
  const std::vector<keg::Section> sections = keg::disassemble(sample());
  return std::string(std::ranges::find(sections, tag, &keg::Section::tag)->bytes);
}

void expect_refusal(const std::string& bytes, std::string_view reason) {
  const std::string message = verdict(bytes);
  EXPECT_TRUE(message.starts_with("m.keg: ") && message.find(reason) != std::string::npos)
      << "expected: " << reason << "\nfound: " << message;
}

template <typename Finish>
void walk_once(const Graph& graph, RegionId function, const Finish& finish) {
  std::set<std::pair<bool, uint32_t>> done;
  const auto key = [](auto id) {
    return std::pair{std::is_same_v<decltype(id), NodeId>, id.index};
  };
  walk_post_order(
      graph, function, [&](auto id) { return done.contains(key(id)); },
      [&](auto id) {
        done.insert(key(id));
        finish(id);
      });
}

std::vector<NodeId> nodes_under(const Graph& graph, RegionId function) {
  std::vector<NodeId> nodes;
  walk_once(graph, function, [&](auto id) {
    if constexpr (std::is_same_v<decltype(id), NodeId>) nodes.push_back(id);
  });
  return nodes;
}

TEST(Keg, TheSampleAndTheSpecificationHaveEveryOpcode) {
  const Module module = read_keg(sample(), "m.keg").module;
  std::set<Op> used;
  for (size_t i = 0; i < module.graph.node_count(); ++i) used.insert(module.graph[NodeId(i)].op);
  const std::string spec = read_file(KERA_SOURCE_DIR "/spec/graph.md");
  const auto expect_covered = [&](Op op, const std::string& name, const std::string& number) {
    EXPECT_TRUE(used.contains(op)) << name;
    EXPECT_TRUE(spec.find("| " + number + " | `" + name + "`") != std::string::npos ||
                spec.find(" " + number + " `" + name + "`") != std::string::npos)
        << name;
  };
#define KERA_OP(name, number) expect_covered(Op::name, #name, #number);
#define KERA_SCALAR_OP(name, number, count) KERA_OP(name, number)
#include "graph/opcodes.def"
#include "graph/scalar_ops.def"
#undef KERA_SCALAR_OP
#undef KERA_OP
}

TEST(Keg, KeepsTheGraphNamesAndPositions) {
  const auto program = everything();
  const OptimisedGraph optimised{"build 1", std::string("\0any\xFF", 5)};
  const std::string bytes = write_keg(program->module(), optimised);
  const Keg loaded = read_keg(bytes, "m.keg");
  EXPECT_EQ(fingerprint(loaded.module), fingerprint(program->module()));
  EXPECT_EQ(loaded.optimised, optimised);
  EXPECT_EQ(write_keg(loaded.module, optimised), bytes);

  const Export& outside = *loaded.module.find_export("outside");
  EXPECT_EQ(outside.parameter_names, (std::vector<std::string>{"start", "name"}));
  EXPECT_EQ(outside.position, program->entry("outside").position);
  const NodeId print =
      previous_effect(loaded.module.graph, loaded.module.graph[outside.function].exit);
  const auto position = loaded.module.positions.find(outside.function, outside.function, print);
  EXPECT_EQ(position.value_or(Position()).line, outside.position.line + 5);
}

TEST(Keg, DependsOnNeitherFolderNorWhatElseWasChecked) {
  const auto program = everything("some/other/folder/everything.kera");
  program->builtins().find("exp", "exp_f32");
  EXPECT_EQ(write_keg(program->module()), sample());

  const auto graph_sections = [](const std::string& source) {
    const std::string bytes = write_keg(checked(source)->module());
    std::vector<keg::Section> sections = keg::disassemble(bytes);
    std::erase_if(sections, [](const keg::Section& s) { return s.tag == keg::kPositions; });
    return keg::assemble(sections);
  };
  const std::string a = "pub fn a(x: f32) -> f32 { x + 1.0 }\n";
  const std::string b = "pub fn b(y: u8[2]) -> u8 { y[1] }\n";
  EXPECT_EQ(graph_sections(a + b), graph_sections("fn c() -> i8 { 3 } test \"t\" {}" + b + a));
}

// If this fails, fingerprints that people have recorded would move: change the compiler back.
TEST(Keg, AFileOfVersion1LoadsAndItsSourceStillHasItsFingerprints) {
  const Module stored = read_keg(read_file(fixture_path("version1.keg")), "version1.keg").module;
  const auto program = everything();
  EXPECT_EQ(fingerprint(stored).hex(),
            "dea5bbf316bcfd3c6018fb6a842e4e13055fa8d1196550756df4c91286468ea7");
  for (const Export& item : stored.exports) {
    EXPECT_EQ(fingerprint(program->module().graph, program->entry(item.name).function).hex(),
              fingerprint(stored.graph, item.function).hex())
        << item.name;
  }
}

TEST(Keg, AScriptWithNoKeraCodeFindsTheSameFingerprints) {
  const std::string path = fixture_path("version1.keg");
  const Module module = read_keg(read_file(path), path).module;
  std::string expected = fingerprint(module).hex() + "\n";
  for (const Export& item : module.exports) {
    expected += fingerprint(module.graph, item.function).hex() + " " + item.name + "\n";
  }
  const std::string command =
      "python3 '" KERA_SOURCE_DIR "/tools/keg_fingerprint.py' '" + path + "'";
  FILE* script = popen(command.c_str(), "r");
  ASSERT_NE(script, nullptr);
  std::string printed(2 * expected.size(), '\0');
  printed.resize(fread(printed.data(), 1, printed.size(), script));
  EXPECT_EQ(pclose(script), 0);
  EXPECT_EQ(printed, expected);
}

TEST(Keg, SkipsOnlyWhatItMay) {
  EXPECT_EQ(verdict(with_section("note", "anything")), "loaded");
  EXPECT_EQ(verdict(with_section(keg::kPositions, std::nullopt)), "loaded");
  expect_refusal(with_section("NOTE", "anything"), "section NOTE is unknown");
  expect_refusal(with_section(keg::kNodes, std::nullopt), "section NODE is missing");
  expect_refusal(std::string(sample()).replace(4, 1, "\x02"), "format version 2 is unknown");
  expect_refusal(with_section(keg::kNodes, "\x01\x01\xC8\x01"), "opcode 200 is unknown");
}

TEST(Keg, NamesWhatIsWrong) {
  expect_refusal("fn main() {}", "not a .keg");
  expect_refusal(sample() + "x", "too long");
  expect_refusal(with_section(keg::kTypes, "\xFF\xFF\xFF\xFF\x0F"), "longer than the section");
  expect_refusal(with_section(keg::kTypes, "\x01\x03\x01\x05"), "no earlier record");
  expect_refusal(with_section(keg::kTypes, std::string("\x80\x00", 2)), "shortest form");

  std::string strings = section(keg::kStrings);
  expect_refusal(with_section(keg::kStrings, strings.replace(strings.find("cbrt"), 4, "sqrt")),
                 "the graph of `outside` does not match its fingerprint");
  strings = section(keg::kStrings);
  expect_refusal(with_section(keg::kStrings, strings.replace(strings.find("scalars"), 1, "z")),
                 "the module's fingerprint");
  strings = section(keg::kStrings) + "\x01?";
  ++strings[0];
  expect_refusal(with_section(keg::kStrings, strings), "no export reaches");
}

TEST(Keg, RefusesEveryTruncationAndAnyFlippedBit) {
  for (size_t size = 4; size < sample().size(); size += 1 + size / 64) {
    expect_refusal(sample().substr(0, size), "truncated");
    std::string flipped = sample();
    flipped[size] = static_cast<char>(flipped[size] ^ (1 << size % 8));
    EXPECT_NE(verdict(flipped), "loaded");
  }
}

TEST(Keg, DamageUnderARepairedHashIsRefusedOrHarmless) {
  const std::vector<keg::Section> sections = keg::disassemble(sample());
  const Digest original = fingerprint(read_keg(sample(), "m.keg").module);
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    const keg::Section& victim = sections[random() % sections.size()];
    std::string bytes(victim.bytes);
    const size_t at = random() % bytes.size();
    const size_t removed = random() % 4 == 0 ? random() % 3 : 1;
    bytes.replace(at, removed, 1, static_cast<char>(random() % (round % 2 == 0 ? 8 : 256)));
    const std::string file = with_section(victim.tag, bytes);
    if (verdict(file) != "loaded") continue;
    EXPECT_EQ(fingerprint(read_keg(file, "m.keg").module), original) << round;
  }
}

/// Makes what an honest hash cannot reveal: a different graph, with all its hashes right.
class Mutator {
 public:
  explicit Mutator(Graph& graph) : graph_(graph) {}

  RegionId mutate(RegionId function) {
    const std::vector<NodeId> nodes = nodes_under(graph_, function);
    const size_t place = 1 + below(nodes.size() - 1);
    walk_once(graph_, function, [&](auto id) {
      auto item = graph_[id];
      if constexpr (std::is_same_v<decltype(id), NodeId>) {
        if (id == nodes[place]) change(item, nodes[place - 1 - below(std::min<size_t>(place, 8))]);
        new_nodes_[id] = graph_.intern(relinked(std::move(item)));
      } else {
        for (NodeId& result : item.results) result = new_nodes_.at(result);
        item.exit = new_nodes_.at(item.exit);
        new_regions_[id] = graph_.intern(std::move(item));
      }
    });
    return new_regions_.at(function);
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }

  void change(Node& node, NodeId earlier) {
    const size_t way = below(8);
    if (way < 3 && !node.operands.empty()) {
      node.operands[below(node.operands.size())] = earlier;
    } else if (way < 5 && !node.ints.empty()) {
      node.ints[below(node.ints.size())] = static_cast<int64_t>(below(6)) - 1;
    } else if (way == 5) {
      node.type = graph_[earlier].type;
    } else {
      node.op = op_numbered(static_cast<uint64_t>(node.op) + below(7) - 3).value_or(Op::Tuple);
    }
  }

  Node relinked(Node node) {
    for (NodeId& operand : node.operands) operand = new_nodes_.at(operand);
    for (NodeId& capture : node.captures) capture = new_nodes_.at(capture);
    for (RegionId& region : node.regions) region = new_regions_.at(region);
    if (node.order) node.order = new_nodes_.at(node.order);
    if (node.op == Op::Order) {
      std::ranges::sort(node.operands, {},
                        [&](NodeId id) { return std::pair{!graph_[id].order, graph_.hash(id)}; });
    }
    return node;
  }

  Graph& graph_;
  std::mt19937 random_{1};
  std::unordered_map<NodeId, NodeId> new_nodes_;
  std::unordered_map<RegionId, RegionId> new_regions_;
};

TEST(Keg, WhateverTheValidatorAcceptsRunsWithoutFault) {
  const auto program = everything();
  Module& module = program->module();
  Mutator mutator(module.graph);
  int accepted = 0;
  int refused = 0;
  for (const char* name : {"scalars", "layouts", "reductions", "aggregates", "effects"}) {
    for (int round = 0; round < 150; ++round) {
      const RegionId mutant = mutator.mutate(program->entry(name).function);
      if (validate(module, std::array{mutant})) {
        ++refused;
        continue;
      }
      ++accepted;
      CapturingHost host;
      EXPECT_NO_THROW(interpret(module, program->builtins(), {.function = mutant}, host))
          << name << " " << round;
    }
  }
  EXPECT_GT(accepted, 50);
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace kera
