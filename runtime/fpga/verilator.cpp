#include "runtime/fpga/verilator.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "runtime/cache/tool_output.h"
#include "runtime/fpga/target.h"
#include "runtime/process.h"
#include "runtime/workspace.h"

namespace kera::fpga {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

#include "runtime/fpga/calls.inc"

/// Verilator reads and writes only named files.
class ScratchFolder {
 public:
  std::string path(std::string_view name) const {
    return fmt::format("{}/{}", workspace_.folder(), name);
  }
  std::string write(std::string_view name, std::string_view bytes) const {
    write_file(path(name), bytes);
    return path(name);
  }

 private:
  Workspace workspace_;
};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words verilator_command(ModelOptions options) {
  // The C++ compiler's time grows faster than the length of a function.
  Words words{"verilator", "--cc",       "--output-split-cfuncs", "400",         "-Wno-fatal",
              "-Wno-lint", "-Wno-style", "-Wno-UNOPTFLAT",        "--no-timing", "--no-decoration"};
  // These passes part a register from its enable, which leaves more to do in every clock.
  words = words + Words{"-fno-dfg", "-fno-split", "-fno-reorder"};
  if (options.has_waveform) words.emplace_back("--trace");
  return words;
}

Words compiler_command(int level) {
  return {"c++", "-std=c++17", fmt::format("-O{}", level), "-fPIC", "-fvisibility=hidden", "-pipe",
          "-w",  "-pthread"};
}

cache::ToolOutput place_of(const Words& commands, std::string_view source) {
  std::string tools;
  for (const char* name : {"verilator", "verilator_bin", "c++"}) {
    tools += cache::identity_of_tool(name) + "\n";
  }
  for (const std::string& word : commands) tools += word + " ";
  return {tools, source};
}

const Words& include_options() {
  static const Words options = [] {
    std::string root = run_tool({{"verilator", "--getenv", "VERILATOR_ROOT"}});
    root.erase(root.find_last_not_of('\n') + 1);
    return Words{"-I" + root + "/include", "-I" + root + "/include/vltstd"};
  }();
  return options;
}

/// Some of Verilator's own sources as one object, which all models share.
std::string support_object(const ScratchFolder& folder, const Words& files) {
  std::string source;
  for (const std::string& file : files) source += fmt::format("#include \"{}.cpp\"\n", file);
  const Words command = compiler_command(0) + Words{"-c"};
  const cache::ToolOutput cached = place_of(command, source);
  const std::string name = files.front() + ".o";
  if (const std::optional<std::string> known = cached.load()) return folder.write(name, *known);
  run_tool({command + include_options() +
            Words{folder.write("support.cpp", source), "-o", folder.path(name)}});
  cached.store(read_file(folder.path(name)));
  return folder.path(name);
}

std::string wrapper_name(const ModelSource& source) {
  return source.interface->module.starts_with("kera") ? "harness" : "kera";
}

/// Gives the ports names that no name or macro of C++ can clash with.
std::string wrapped(const ModelSource& source) {
  const verilog::Interface& interface = *source.interface;
  std::string ports;
  std::string connections;
  for (size_t k = 0; k < interface.ports.size(); ++k) {
    const verilog::Port& port = interface.ports[k];
    const std::string_view joint = k == 0 ? "" : ",\n";
    ports += fmt::format("{}{} wire [{}:0] p{}", joint, port.is_input ? "input" : "output",
                         port.width - 1, k);
    connections += fmt::format("{}.{}(p{})", joint, port.name, k);
  }
  return fmt::format(
      "{0}\n// verilator tracing_off\nmodule {1} (\n{2});\n// verilator tracing_on\n"
      "{3} {3} (\n{4});\nendmodule\n",
      source.verilog, wrapper_name(source), ports, interface.module, connections);
}

std::string exports_of(std::span<const ModelSource> sources) {
  std::string text;
  std::string table;
  for (size_t k = 0; k < sources.size(); ++k) {
    text +=
        fmt::format("template <> void* port_of(Model{}& top, int number) {{ void* all[] = {{", k);
    for (size_t port = 0; port < sources[k].interface->ports.size(); ++port) {
      text += fmt::format("&top.p{}, ", port);
    }
    text += "}; return all[number]; }\n";
    table += fmt::format("Harness<Model{}>::calls(), ", k);
  }
  return fmt::format(
      "{}extern \"C\" {{ __attribute__((visibility(\"default\"))) ModelCalls kera_models[] = "
      "{{{}}}; }}\n",
      text, table);
}

/// Few registers of a large circuit are enabled in any one clock. Told so, the compiler moves their
/// code aside, and what is left runs straight through. The harness includes the headers first.
std::string with_rare_branches(const std::string& includes) {
  return fmt::format("{}#define if(...) if (VL_UNLIKELY((__VA_ARGS__)))\n{}#undef if\n",
                     harness_text(), includes);
}

/// Lines that include all of the model's C++.
std::string verilate(const ScratchFolder& folder, const Words& command, size_t number,
                     const std::string& verilog) {
  const std::string name = fmt::format("Model{}", number);
  run_tool({command + Words{"--prefix", name, "--Mdir", folder.path(name),
                            folder.write(name + ".v", verilog)}});
  Words lines;
  for (const fs::directory_entry& file : fs::directory_iterator(folder.path(name))) {
    if (file.path().extension() != ".cpp") continue;
    lines.push_back(fmt::format("#include \"{}/{}\"\n", name, file.path().filename().string()));
  }
  std::ranges::sort(lines);
  std::string text;
  for (const std::string& line : lines) text += line;
  return text;
}

class Verilated final : public verilog::Model {
 public:
  Verilated(const ModelCalls& calls, double megahertz, int waveform)
      : calls_(calls), model_(calls.open(std::llround(1e6 / megahertz), waveform)) {}
  Verilated(const Verilated&) = delete;
  Verilated& operator=(const Verilated&) = delete;
  ~Verilated() override { calls_.close(model_); }

  std::byte* port(int64_t number) override {
    return static_cast<std::byte*>(calls_.port(model_, static_cast<int>(number)));
  }
  void settle() override { calls_.settle(model_); }
  void tick() override { calls_.tick(model_); }
  void finish() override {
    if (const int cause = calls_.flush(model_); cause != 0) {
      throw UserError(ExitStatus::MachineFailure,
                      "cannot write the waveform: " + std::generic_category().message(cause));
    }
  }

 private:
  const ModelCalls& calls_;
  void* model_;
};

}  // namespace

std::optional<std::string> obstacle() {
  if (auto lack = missing_program("verilator", "apt-get install verilator")) return lack;
  return missing_program("c++", "apt-get install g++");
}

std::string build_models(std::span<const ModelSource> sources, ModelOptions options) {
  const Words verilator = verilator_command(options);
  const Words compiler =
      compiler_command(options.level) +
      Words{"-shared", "-s", options.has_waveform ? "-DVM_TRACE=1" : "-DVM_TRACE=0"};
  const std::string exports = exports_of(sources);
  Words texts;
  std::string everything = with_rare_branches("") + exports;
  for (const ModelSource& source : sources) everything += texts.emplace_back(wrapped(source));
  const cache::ToolOutput cached = place_of(verilator + compiler, everything);
  if (std::optional<std::string> known = cached.load()) return std::move(*known);

  const ScratchFolder folder;
  std::string includes;
  for (size_t k = 0; k < texts.size(); ++k) {
    includes +=
        verilate(folder, verilator + Words{"--top-module", wrapper_name(sources[k])}, k, texts[k]);
  }
  Words inputs{folder.write("models.cpp", with_rare_branches(includes) + exports),
               support_object(folder, {"verilated", "verilated_threads"})};
  if (options.has_waveform) inputs.push_back(support_object(folder, {"verilated_vcd_c"}));
  run_tool({compiler + include_options() + inputs + Words{"-o", folder.path("models.so")}});
  std::string library = read_file(folder.path("models.so"));
  cached.store(library);
  return library;
}

struct ModelLibrary::Loaded {
  MemoryFile file;
  void* handle = nullptr;
  const ModelCalls* models = nullptr;
};

ModelLibrary::ModelLibrary(const std::string& bytes) : loaded_(new Loaded{MemoryFile(bytes)}) {
  // The system keeps a library that has thread-local objects, under its path, so no path is reused.
  static std::atomic<unsigned> loads;
  std::string path = "/proc/self/fd";
  for (unsigned rest = ++loads; rest != 0; rest >>= 1) path += (rest & 1) != 0 ? "/." : "//.";
  path += fmt::format("/{}", loaded_->file.descriptor());
  loaded_->handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded_->handle == nullptr) {
    throw UserError(ExitStatus::MachineFailure,
                    fmt::format("cannot load Verilator's model: {}", dlerror()));
  }
  loaded_->models = static_cast<const ModelCalls*>(dlsym(loaded_->handle, "kera_models"));
  KERA_CHECK(loaded_->models != nullptr, "a library of models lacks its table");
}

ModelLibrary::~ModelLibrary() { dlclose(loaded_->handle); }

std::unique_ptr<verilog::Model> ModelLibrary::open(size_t source, double megahertz,
                                                   int waveform) const {
  return std::make_unique<Verilated>(loaded_->models[source], megahertz, waveform);
}

}  // namespace kera::fpga
