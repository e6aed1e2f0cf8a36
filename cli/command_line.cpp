// Reads the command line. CLI11 is slow to compile, so no other file includes it.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/report.h"
#include "runtime/driver/stdlib.h"
#include "runtime/pass_choice.h"
#include "runtime/security/audit_log.h"

namespace kera::cli {
namespace {

/// CLI11 would take `-inf` for options and split `[1, 2]` as a list, so every word that is not an
/// option reaches it behind this byte.
constexpr char kShield = '\x01';

bool is_option(std::string_view word) {
  constexpr std::string_view kStartsOfNumbers = "0123456789.iInN";
  return word.size() > 1 && word[0] == '-' && kStartsOfNumbers.find(word[1]) == std::string::npos;
}

/// In reverse, as CLI11 wants them.
std::vector<std::string> shielded(std::span<const std::string> words) {
  std::vector<std::string> result;
  bool options_ended = false;
  for (const std::string& word : words) {
    if (word == "--" && !options_ended) {
      options_ended = true;
    } else {
      result.push_back(is_option(word) && !options_ended ? word : kShield + word);
    }
  }
  std::ranges::reverse(result);
  return result;
}

std::string unshielded(const std::string& word) {
  return word.starts_with(kShield) ? word.substr(1) : word;
}

[[noreturn]] void bad_usage(const std::string& message) {
  throw UserError(ExitStatus::BadInput, message);
}

int integer_between(const std::string& word, int lowest, int highest, std::string_view option) {
  int value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || value < lowest ||
      value > highest) {
    bad_usage(
        fmt::format("{} takes a number from {} to {}, not '{}'", option, lowest, highest, word));
  }
  return value;
}

int64_t memory_limit(const std::string& word) {
  if (const std::optional<int64_t> bytes = parse_memory_size(word)) return *bytes;
  throw UserError(ExitStatus::BadInput,
                  fmt::format("--memory-limit takes a size such as 64M or 1.5GiB, not '{}'", word));
}

double megahertz(const std::string& word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc() && end == word.data() + word.size() && value >= 0.001 && value <= 10000)
    return value;
  bad_usage(fmt::format("--clock takes a number of MHz from 0.001 to 10000, not '{}'", word));
}

class Reader {
 public:
  Reader(const Command& command, Options& options)
      : app_(std::string(command.summary), fmt::format("kera {}", command.name)),
        options_(options) {
    app_.get_formatter()->column_width(28);
    app_.footer([&command] { return examples_of(command); });
    add_positionals(command.takes);
    add_options(command.takes);
    if ((command.takes & Compiling) != 0) add_compile_options();
    if ((command.takes & Circuits) != 0) add_circuit_options(command.takes);
    add_permission_options(command.takes);
    add_receipt_options(command.takes);
    if ((command.takes & Resume) != 0) add_checkpoint_options();
    if ((command.takes & Stdio) == 0)
      app_.add_flag("--json", options.json, "print one JSON document");
  }

  /// False if help was asked for.
  bool read(std::span<const std::string> words) {
    try {
      app_.parse(shielded(words));
      return true;
    } catch (const CLI::CallForHelp&) {
      write_output(app_.help());
      return false;
    } catch (const CLI::ParseError& error) {
      std::string message = error.what();
      std::erase(message, kShield);
      bad_usage(fmt::format("{}; see `{} --help`", message, app_.get_name()));
    }
  }

  std::vector<OptionHelp> describe() const {
    std::vector<OptionHelp> all;
    for (const CLI::Option* option : app_.get_options()) {
      const std::string value = option->get_items_expected_max() > 0 ? option->get_type_name() : "";
      const auto note = [&](const std::string& name) {
        all.push_back({name, value, option->get_description()});
      };
      for (const std::string& name : option->get_snames()) note("-" + name);
      for (const std::string& name : option->get_lnames()) note("--" + name);
    }
    return all;
  }

 private:
  using Setter = std::function<void(std::string)>;

  /// `set` is given each value of the option, which may appear once.
  CLI::Option* add(const char* name, const char* value, const char* help, Setter set) {
    auto each = [set = std::move(set)](const CLI::results_t& words) {
      for (const std::string& word : words) set(unshielded(word));
      return true;
    };
    return app_.add_option(name, std::move(each), help)->type_name(value);
  }
  template <typename Text>
  CLI::Option* add_text(const char* name, const char* value, const char* help, Text& text) {
    return add(name, value, help, [&text](std::string word) { text = std::move(word); });
  }
  CLI::Option* add_repeated(const char* name, const char* value, const char* help,
                            std::vector<std::string>& all) {
    return add(name, value, help, [&all](std::string word) { all.push_back(std::move(word)); })
        ->take_all();
  }
  void add_rest(const char* name, const char* help, std::vector<std::string>& all) {
    add_repeated(name, "", help, all)->expected(0, -1)->allow_extra_args();
  }

  void add_positionals(unsigned takes) {
    if ((takes & File) != 0) {
      add("FILE", "", "a .kera source or a .keg", [this](std::string path) {
        // A script's unset variable must not pass for "verify without a program".
        if (path.empty()) bad_usage("the name of FILE is empty");
        options_.file = std::move(path);
      })->required((takes & Evidence) == 0);
    }
    if ((takes & Folder) != 0) add_text("FOLDER", "", "where to put it", options_.file)->required();
    if ((takes & Action) != 0) add_text("ACTION", "", "`clear`, or none", options_.action);
    if ((takes & Typed) != 0) {
      add_text("SHELL", "", "bash, zsh or fish", options_.action)->required();
      add_rest("WORD", "for the script, after `--`: list what the last of these can become",
               options_.words.arguments);
    }
    if ((takes & Files) != 0) add_rest("PATH", "files, or folders to search", options_.files);
    if ((takes & Arguments) != 0) {
      add_rest("ARG", "a JSON literal, or a .npy, .npz, .safetensors, .csv or .json file",
               options_.words.arguments);
    }
  }

  void add_options(unsigned takes) {
    if ((takes & Entry) != 0) add_text("--entry", "NAME", "the `pub fn` to use", options_.entry);
    if ((takes & (Arguments | Output)) != 0) {
      add_repeated("--size", "N=64", "a size that no argument gives", options_.words.sizes);
      add_repeated("--type", "T=f32", "a type that no argument gives", options_.words.types);
    }
    if ((takes & Results) != 0) {
      add_repeated("--out", "PATH", "write a result to a file; once for each", options_.outputs);
      app_.add_flag("--digest", options_.digest, "print the run's digest");
    }
    if ((takes & Output) != 0) {
      add("-o,--out", "PATH", "the file to write", [this](std::string path) {
        options_.outputs = {std::move(path)};
      })->required();
      add_text("--emit", "KIND", "obj, shared, exe or asm; default: by the extension",
               options_.emit);
      add_text("--prefix", "NAME", "starts every C name; default: the file's name",
               options_.prefix);
      add_text("--depfile", "PATH", "also write the files read, as a rule for Make or Ninja",
               options_.depfile);
    }
    if ((takes & Expect) != 0) {
      add_text("--expect", "FINGERPRINT", "fail unless the module or the entry has it",
               options_.expect);
    }
    if ((takes & Explain) != 0) {
      add_text("--explain", "CODE", "describe an error code", options_.explain);
    }
    if ((takes & Pictures) != 0) {
      app_.add_flag("--dot", options_.dot, "print the graph for Graphviz");
      app_.add_flag("--html", options_.html, "print a page with the graph and the source");
    }
    if ((takes & Skip) != 0) {
      add_repeated("--skip", "T", "leave a target out; or choose some with --target",
                   options_.skipped);
    }
    if ((takes & CheckOnly) != 0) {
      app_.add_flag("--check", options_.check_only,
                    "change nothing, and fail if a file would change");
    }
    if ((takes & Stdio) != 0)
      app_.add_flag("--stdio")->description("some editors pass this; it changes nothing");
    if ((takes & Filter) != 0) {
      add_text("--filter", "TEXT", "only tests whose name contains it", options_.filter);
    }
  }

  void add_permission_options(unsigned takes) {
    PermissionWords& words = options_.permissions;
    if ((takes & (Allow | Grants)) != 0) {
      add_repeated("--allow", "CAPABILITY",
                   "fs_read=DIR, fs_write=DIR, clock, entropy or ffi[=LIB]", words.allowed);
      add_repeated("--policy", "FILE", "grants and limits, from a JSON file", words.policies);
    }
    if ((takes & Grants) != 0) {
      add_text("--sandbox", "MODE", "on (the default), require or off", words.sandbox);
      add_text("--time-limit", "TIME", "stop the run after, say, 500ms or 10s", words.time_limit);
    }
    if ((takes & Grants) != 0 && (takes & Evidence) == 0) {
      add_text("--audit-log", "PATH", "the log of grants, denials and effects", words.audit_log);
      add("--audit-capacity", "N", "how many of the latest events it keeps; default 4096",
          [&words](const std::string& word) {
            words.audit_capacity =
                integer_between(word, 1, security::AuditLog::kMostCapacity, "--audit-capacity");
          });
    }
    if ((takes & Log) != 0) {
      add_text("LOG", "", "what --audit-log wrote", options_.file)->required();
      add_text("--head", "HASH", "fail unless the log ends in it", options_.expect);
    }
  }

  void add_receipt_options(unsigned takes) {
    ReceiptWords& words = options_.receipt;
    if ((takes & Receipt) != 0) {
      add_text("--receipt", "PATH", "write a receipt of the run", words.path);
      add_text("--sign", "KEY", "sign it with an Ed25519 key in PEM format", words.signing_key);
    }
    if ((takes & Evidence) != 0) {
      add_text("--receipt", "PATH", "check a receipt; with FILE, by running again", words.path);
      add_repeated("--key", "PUBLIC", "require a signature by this Ed25519 key", words.keys);
      add_repeated("--result", "PATH", "check a result file, and run nothing", words.results);
      add_text("--audit-log", "PATH", "check the run's log", options_.permissions.audit_log);
      app_.add_flag("--no-replay", words.no_replay, "check the other links, and run nothing");
    }
  }

  void add_circuit_options(unsigned takes) {
    CircuitWords& words = options_.circuit;
    app_.add_flag("--stream", words.streams,
                  "one call for each sample along the arguments' first axis");
    add("--samples", "N", "how many, if no argument has them", [&words](const std::string& word) {
      words.samples = integer_between(word, 1, INT32_MAX, "--samples");
    });
    add_text("--fpga", "FAMILY", "for verilog: ice40 (the default) or xilinx7", words.family);
    add("--clock", "MHZ", "for verilog: the clock that the circuit must meet",
        [&words](const std::string& word) { words.megahertz = megahertz(word); });
    add("--interval", "N", "for verilog: the most clocks from one sample to the next",
        [&words](const std::string& word) {
          words.interval = integer_between(word, 1, 1 << 30, "--interval");
        });
    const bool runs = (takes & Results) != 0;
    app_.add_flag("--synthesize", words.synthesises,
                  runs ? "for verilog: simulate the netlist that Yosys makes"
                       : "for verilog: add the figures of Yosys and nextpnr");
    if (!runs) return;
    app_.add_flag("--report", words.reports,
                  "show a circuit's figures and clocks, or each rank's traffic");
    add_text("--waveform", "PATH", "for verilog: write every signal to a .vcd file",
             words.waveform);
    add("--back-pressure", "PERCENT", "for verilog: make each port wait this often, at random",
        [&words](const std::string& word) {
          words.waiting_percent = integer_between(word, 0, 99, "--back-pressure");
        });
  }

  void add_checkpoint_options() {
    CheckpointWords& words = options_.checkpoint;
    CLI::Option* folder =
        add_text("--checkpoint", "DIR", "save the outer loop's state there", words.folder);
    add_text("--checkpoint-interval", "TIME", "between checkpoints; default 1m", words.interval)
        ->needs(folder);
    add("--checkpoint-iterations", "N", "also save after every N iterations",
        [&words](const std::string& word) {
          words.iterations = integer_between(word, 1, INT32_MAX, "--checkpoint-iterations");
        })
        ->needs(folder);
    app_.add_flag("--resume", words.resume, "go on from the latest checkpoint, if there is one")
        ->needs(folder);
  }

  void add_job_options() {
    partition::Job& job = options_.job;
    add("--ranks", "N", "run one job over N MPI ranks", [&](const std::string& word) {
      job.ranks = integer_between(word, 1, partition::kMostRanks, "--ranks");
      options_.has_ranks = true;
    })->take_last();
    add("--placement", "KIND", "among ranks: auto (the default), data, model or pipeline",
        [&](const std::string& word) {
          const auto* found = std::ranges::find(partition::kPlacementNames, word);
          if (found == partition::kPlacementNames.end())
            bad_usage(
                fmt::format("--placement takes auto, data, model or pipeline, not '{}'", word));
          job.placement =
              static_cast<partition::Placement>(found - partition::kPlacementNames.begin());
        })
        ->take_last();
    add("--micro-batches", "N", "for a pipeline; default: two for each rank, up to 16",
        [&](const std::string& word) {
          job.micro_batches =
              integer_between(word, 1, partition::kMostMicroBatches, "--micro-batches");
        })
        ->take_last();
  }

  void add_compile_options() {
    CompileOptions& compile = options_.compile;
    add("--target", "T", "see `kera targets`; default native", [this](std::string name) {
      options_.compile.target = options_.targets.emplace_back(std::move(name));
      options_.has_target = true;
    })->take_all();
    add_text("--emulate", "MODEL", "run under QEMU as this processor; see `kera targets`",
             compile.emulate)
        ->take_last();
    add("-O", "0..3", "effort spent on speed; default -O2", [&](const std::string& word) {
      compile.level = integer_between(word, 0, 3, "-O");
    })->take_last();
    add("--threads", "N", "default: the cores this process may use", [&](const std::string& word) {
      compile.threads = integer_between(word, 1, kMostThreads, "--threads");
    })->take_last();
    add_job_options();
    add("--memory-effort", "0..3",
        "effort spent on needing less memory; default 0, or 3 with a limit",
        [&](const std::string& word) {
          compile.memory_effort = integer_between(word, 0, kMostMemoryEffort, "--memory-effort");
        })
        ->take_last();
    add("--memory-limit", "SIZE", "the most for temporaries and results, such as 64M or 1.5GiB",
        [&](const std::string& word) { compile.memory_limit = memory_limit(word); })
        ->take_last();
    add("--pass", "NAME=MODE", "one pass: default, on, off or explicit", [&](std::string choice) {
      compile.passes.push_back(std::move(choice));
      chosen_passes(compile);  // Refuses a wrong word, whatever the target.
    })->take_all();
    add_repeated("--print-after", "PASS", "print the IR after a pass, or after `all`",
                 compile.print_after);
    app_.add_flag("--no-cache", options_.no_cache, "neither read nor write the cache on disk");
  }

  CLI::App app_;
  Options& options_;
};

std::string overview() {
  std::string text = "Usage: kera COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : all_commands()) {
    text += fmt::format("  {:<13}{}\n", command.name, command.summary);
  }
  return text + "\n`kera COMMAND --help` lists a command's options, with examples.\n";
}

std::string version() {
  const std::string_view folder = stdlib_override_folder();
  return fmt::format("kera {}{}{}\n", KERA_VERSION, folder.empty() ? "" : ", reading std from ",
                     folder);
}

}  // namespace

std::vector<OptionHelp> options_of(const Command& command) {
  Options unused;
  return Reader(command, unused).describe();
}

const Command* parse_command_line(std::span<const std::string> words, Options& options) {
  if (words.empty()) {
    write_error(overview());
    bad_usage("no command was given");
  }
  const std::string& first = words.front();
  if (first == "help" && words.size() == 2) {
    return parse_command_line(std::vector<std::string>{words[1], "--help"}, options);
  }
  if (first == "help" || first == "--help" || first == "-h" || first == "--version") {
    write_output(first == "--version" ? version() : overview());
    return nullptr;
  }
  const auto command = std::ranges::find(all_commands(), first, &Command::name);
  if (command == all_commands().end()) {
    bad_usage(fmt::format("there is no command '{}'; `kera --help` lists them", first));
  }
  return Reader(*command, options).read(words.subspan(1)) ? &*command : nullptr;
}

}  // namespace kera::cli
