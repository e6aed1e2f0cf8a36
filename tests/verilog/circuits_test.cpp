// Circuits against the interpreter: a few in Verilator, in one build, and many more in Kera's own
// evaluator of netlists, which needs none.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <deque>
#include <filesystem>

#include "../execution/cases.h"
#include "../support/effort.h"
#include "base/error.h"
#include "base/files.h"
#include "generate/generate.h"
#include "interp/interpreter.h"
#include "runtime/cache/tool_output.h"
#include "runtime/fpga/samples.h"
#include "runtime/fpga/verilator.h"
#include "runtime/process.h"
#include "targets/source_folder.h"
#include "verilog/drive.h"

namespace kera::verilog {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDesigns = "tests/verilog/designs.kera";

std::string text_of(const Outcome& outcome) {
  if (outcome.trap) return "a trap";
  std::string text;
  for (const Value& value : outcome.results) {
    for (const Array& leaf : value.leaves) {
      text += shape_to_string(leaf.shape());
      for (int64_t k = 0; k < leaf.count(); ++k) text += fmt::format(" {:x}", leaf.get(k));
      text += "\n";
    }
  }
  return text;
}

Outcome interpreted(Program& program, const Invocation& call) {
  CapturingHost host;
  return interpret(program.module(), program.builtins(), call, host);
}

struct Choice {
  const char* entry;
  Request request;
  const char* file = kDesigns;
};

/// A circuit, with random samples and their right results.
class Subject {
 public:
  explicit Subject(const Choice& choice) : program_(testing::source_folder() / choice.file) {
    Module& module = program_.module();
    const Export& entry = program_.entry(choice.entry);
    const Invocation zeros = fpga::zero_call(module, entry, {});
    Request request = choice.request;
    request.sources = &program_.sources();
    circuit = make_circuit(module, program_.builtins(), entry, zeros, request);
    stream_ = fpga::random_samples(program_, circuit, zeros).value();
    expected_ = text_of(
        call_for_each_sample(module.graph[entry.function].signature.value(), stream_,
                             [&](const Invocation& call) { return interpreted(program_, call); }));
  }

  void check(Model& model, int waiting_percent) {
    SCOPED_TRACE(fmt::format("{}, waiting {}%", circuit.interface.module, waiting_percent));
    Driven driven = drive(model, circuit.interface,
                          {stream_.arguments, stream_.samples, waiting_percent, 10'000'000});
    ASSERT_FALSE(driven.ran_out);
    ASSERT_GT(stream_.samples, 1);
    if (waiting_percent == 0 && circuit.latency) {
      EXPECT_EQ(driven.clocks.latency, circuit.latency);
      EXPECT_EQ(driven.clocks.interval, circuit.interval);
    }
    EXPECT_EQ(text_of(outcome_of(std::move(driven), circuit, program_.module())), expected_);
  }

  Circuit circuit;

 private:
  Program program_;
  Stream stream_;
  std::string expected_;
};

void expect_lint_clean(const std::string& verilog) {
  const MemoryFile file(verilog);
  EXPECT_NO_THROW(
      run_tool({{"verilator", "--lint-only", "-Wall", Launch::path_of_file(0)}, {&file}}));
}

TEST(Verilator, GivesTheInterpretersBitsInTheReportedClocksAndUnderBackPressure) {
  std::deque<Subject> subjects;
  std::vector<fpga::ModelSource> sources;
  for (const Choice& choice : std::vector<Choice>{
           {"integers"},
           {"floats", {"xilinx7"}},
           {"pays", {"ice40", 80}},
           {"feedback"},
           {"shared", {.interval = 3}},
           {"streamed"},
           {"ordered"},
           {"tally"},
           {"gcd"},
           {"keywords"},
           {"constant"},
           {"pid", {"ice40", 50, 1}, "examples/fpga/pid.kera"},
           {"fir", {"ice40", 50, 1}, "examples/fpga/fir.kera"},
       }) {
    const Circuit& circuit = subjects.emplace_back(choice).circuit;
    expect_lint_clean(
        sources.emplace_back(fpga::ModelSource{&circuit.interface, print_verilog(circuit)})
            .verilog);
  }
  cache::keep_tool_outputs_in(cache::FolderSettings::from_environment());
  const fpga::ModelLibrary library(fpga::build_models(sources, {}));
  for (size_t k = 0; k < subjects.size(); ++k) {
    for (const int waiting : {0, 30, 85}) subjects[k].check(*library.open(k, 50), waiting);
  }
}

TEST(Evaluator, LargeCircuitsGiveTheInterpretersBits) {
  for (const Choice& choice : std::vector<Choice>{
           {"remainder", {.interval = 1}},
           {"wide_remainder", {"xilinx7", 10, 1}},
           {"quick", {"xilinx7", 20}},
           {"rounded", {"xilinx7", 20}},
           {"black_scholes", {"xilinx7", 0, 1}, "examples/fpga/black_scholes.kera"},
       }) {
    Subject subject(choice);
    subject.check(*evaluator_of(subject.circuit.design), 0);
  }
}

TEST(Schedule, ALongerIntervalSharesUnitsAndAFasterClockAddsStages) {
  const auto dsps = [](int interval) {
    const Circuit circuit = Subject({"shared", {"xilinx7", 0, interval}}).circuit;
    return estimate(circuit.design, *circuit.family).resources.dsps;
  };
  EXPECT_LT(2 * dsps(4), dsps(1));
  EXPECT_LT(Subject({"pays", {"ice40", 20}}).circuit.latency,
            Subject({"pays", {"ice40", 80}}).circuit.latency);
}

TEST(Schedule, AVeryLargePipelineSharesItsUnitsUnlessAnIntervalIsAskedFor) {
  Program program("large.kera",
                  "import std.fast;\n"
                  "pub fn f(x: f64[3]) -> f64[3] { fast.exp(x) + fast.log(x) }");
  const Export& entry = program.entry("f");
  const Invocation call = bind_arguments(program.module(), entry, {{"[0.5, 3, 70]"}});
  const auto made = [&](int interval) {
    return make_circuit(program.module(), program.builtins(), entry, call, {.interval = interval});
  };
  EXPECT_EQ(made(1).interval, 1);
  const Circuit shared = made(0);
  EXPECT_GT(shared.interval, 1);
  Driven driven = drive(*evaluator_of(shared.design), shared.interface, {call.arguments});
  EXPECT_EQ(text_of(outcome_of(std::move(driven), shared, program.module())),
            text_of(interpreted(program, call)));
}

/// Whether it was compared: not if it has effects or sizes that data decide, or is long.
bool compare_call(Program& program, const Export& entry, const ArgumentWords& words,
                  uint64_t seed) {
  constexpr int64_t kMostElements = 3000;
  constexpr int64_t kMostWork = 3'000'000;
  Module& module = program.module();
  if (module.graph[entry.function].signature.value().effects != 0) return false;
  const Invocation call = bind_arguments(module, entry, words);
  for (const Value& argument : call.arguments) {
    for (const Array& leaf : argument.leaves) {
      if (leaf.count() > kMostElements) return false;
    }
  }
  std::optional<Circuit> circuit;
  try {
    circuit =
        make_circuit(module, program.builtins(), entry, call,
                     {.family = seed % 2 == 0 ? "ice40" : "xilinx7", .may_fix_integers = true});
  } catch (const UserError& error) {
    EXPECT_EQ(error.status(), ExitStatus::TargetUnavailable) << error.what();
    return false;
  }
  const int64_t most_cycles = kMostWork / circuit->design.count_cells();
  if (circuit->latency > most_cycles) return false;
  const int waiting = seed % 3 == 0 ? 40 : 0;
  Driven driven = drive(*evaluator_of(circuit->design), circuit->interface,
                        {call.arguments, {}, waiting, most_cycles});
  if (driven.ran_out) return false;
  if (waiting == 0 && circuit->latency && !driven.check) {
    EXPECT_EQ(driven.clocks.latency, circuit->latency);
  }
  EXPECT_EQ(text_of(outcome_of(std::move(driven), *circuit, module)),
            text_of(interpreted(program, call)));
  return true;
}

TEST(Evaluator, ExecutionTestsGiveTheInterpretersBits) {
  std::vector<fs::path> files;
  for (const char* folder : {"language", "regressions", "optimiser"}) {
    for (const auto& file :
         fs::directory_iterator(testing::source_folder() / "tests/execution" / folder)) {
      if (file.path().extension() == ".kera") files.push_back(file.path());
    }
  }
  std::ranges::sort(files);
  int compared = 0;
  for (const fs::path& path : files) {
    fs::current_path(path.parent_path());
    Program program(path);
    for (const testing::Case& test : testing::read_cases(read_file(path))) {
      SCOPED_TRACE(fmt::format("{}:{}", path.string(), test.line));
      if (!test.runs) continue;
      EXPECT_NO_THROW(compared +=
                      compare_call(program, program.entry(test.entry), test.words, test.line));
    }
  }
  EXPECT_GE(compared, 30);
}

TEST(Evaluator, RandomProgramsGiveTheInterpretersBits) {
  int compared = 0;
  for (int seed = 0; seed < with_effort(100); ++seed) {
    const fuzz::Rendered sample = render(fuzz::generate(seed));
    SCOPED_TRACE(fmt::format("`kera_fuzz --seed {} --show`", seed));
    Program program("random.kera", sample.source);
    EXPECT_NO_THROW(compared +=
                    compare_call(program, program.entry(fuzz::kEntryName), sample.words, seed));
  }
  EXPECT_GE(compared, 25);
}

}  // namespace
}  // namespace kera::verilog
