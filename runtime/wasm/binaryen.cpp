#include "runtime/wasm/binaryen.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "runtime/process.h"

namespace kera::wasm {
namespace {

/// The first with the final names and numbers of relaxed SIMD.
constexpr int kOldestVersion = 121;

struct Tool {
  std::string path;
  int version = 0;
  std::optional<std::string> obstacle;
};

/// 0 if it does not say.
int version_of(const std::string& path) {
  constexpr std::string_view kLead = "wasm-opt version ";
  std::string text;
  try {
    text = run_tool({.words = {path, "--version"}});
  } catch (const UserError&) {
    return 0;
  }
  int version = 0;
  if (text.starts_with(kLead))
    std::from_chars(text.data() + kLead.size(), text.data() + text.size(), version);
  return version;
}

/// The copy that the project's scripts put beside this program comes before the PATH's.
Tool find_tool() {
  const std::string self = real_path("/proc/self/exe");
  const std::string beside = self.substr(0, self.rfind('/')) + "/binaryen/bin/wasm-opt";
  std::string problem = "Binaryen's wasm-opt is not on the PATH";
  for (const std::string& name : {beside, std::string("wasm-opt")}) {
    const std::optional<std::string> path = find_program(name);
    if (!path) continue;
    const int version = version_of(*path);
    if (version >= kOldestVersion) return {*path, version};
    problem = fmt::format("{} is not Binaryen {} or later", *path, kOldestVersion);
  }
  return {.obstacle = problem +
                      "; install it with `npm install -g binaryen`, or in Kera's source tree "
                      "with `scripts/binaryen`"};
}

const Tool& found_tool() {
  static const Tool kTool = find_tool();
  return kTool;
}

const Tool& tool() {
  const Tool& found = found_tool();
  if (found.obstacle) throw UserError(ExitStatus::TargetUnavailable, *found.obstacle);
  return found;
}

std::string run_wasm_opt(std::string_view module, Variant variant,
                         const std::vector<std::string>& options) {
  const MemoryFile input(module);
  // npm's build treats its standard output as text, which would spoil a module.
  const MemoryFile output;
  Launch launch{.words = {tool().path, Launch::path_of_file(0), "-o", Launch::path_of_file(1),
                          "--quiet", "--mvp-features", "--enable-sign-ext",
                          "--enable-nontrapping-float-to-int", "--enable-simd"},
                .files = {&input, &output}};
  if (variant == Variant::Fused) launch.words.emplace_back("--enable-relaxed-simd");
  launch.words.insert(launch.words.end(), options.begin(), options.end());
  run_tool(launch);
  return output.contents();
}

}  // namespace

std::optional<std::string> binaryen_obstacle() { return found_tool().obstacle; }

int binaryen_version() { return tool().version; }

std::string optimise(std::string_view module, Variant variant, int level) {
  if (level == 0) {
    run_wasm_opt(module, variant, {});
    return std::string(module);
  }
  // What Kera left out of line is rarely run, and an engine compiles it only if it is.
  return run_wasm_opt(module, variant,
                      {"--skip-pass=inlining-optimizing", fmt::format("-O{}", level)});
}

std::string disassemble(std::string_view module) {
  return run_wasm_opt(module, Variant::Fused, {"--emit-text"});
}

}  // namespace kera::wasm
