// The command `explain`: chooses the functions and the format.
#include <fmt/core.h>

#include "cli/circuit.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "opt/specialise.h"
#include "runtime/explain/record.h"
#include "runtime/explain/report.h"

namespace kera::cli {
namespace {

using namespace kera::explain;

template <typename Item, typename Convert>
Json list_of(const std::vector<Item>& items, const Convert& convert) {
  std::vector<Json> converted;
  converted.reserve(items.size());
  for (const Item& item : items) converted.push_back(convert(item));
  return converted;
}

class JsonWriter {
 public:
  JsonWriter(const Program& program, const Explanation& explanation)
      : program_(program), all_(explanation) {}

  Json function() const {
    JsonObject generics;
    for (const auto& [name, value] : all_.generics) generics.add(name, or_null(value));
    return JsonObject()
        .add("name", all_.function)
        .add("generics", generics)
        .add("target", all_.target)
        .add("kernels", each(all_.kernels))
        .add("links", each(all_.links))
        .add("views", each(all_.free_views))
        .add("copies", each(all_.copies))
        .add("checks", each(all_.checks))
        .add("peak_bytes", or_null(all_.peak_bytes))
        .add("largest_buffers", each(all_.largest_buffers))
        .add("tensor_cores", all_.tensor_cores)
        .add("gpu", all_.gpu ? json(*all_.gpu) : Json())
        .add("placement", all_.placement ? json(*all_.placement) : Json());
  }

 private:
  template <typename Item>
  Json each(const std::vector<Item>& items) const {
    return list_of(items, [&](const Item& item) { return json(item); });
  }

  JsonObject json(const Operation& operation) const {
    const Position at = program_.locate(operation.position);
    return JsonObject()
        .add("operation", operation.name)
        .add("file", at.file)
        .add("line", at.line)
        .add("column", at.column);
  }

  Json json(size_t index) const {
    const Datum& datum = all_.data[index];
    JsonObject object;
    object.add("name", datum.name).add("type", datum.type).add("role", name_of(datum.role));
    if (!datum.why_stored.empty()) object.add("why_stored", datum.why_stored);
    return object;
  }

  Json json(const Kernel& kernel) const {
    return JsonObject()
        .add("kind", name_of(kernel.kind))
        .add("extent", kernel.extent)
        .add("lanes", kernel.lanes)
        .add("threads", kernel.threads)
        .add("repeated_by", kernel.repeated_by ? Json(json(*kernel.repeated_by)) : Json())
        .add("inputs", each(kernel.inputs))
        .add("internals", each(kernel.internals))
        .add("outputs", each(kernel.outputs))
        .add("operations", each(kernel.operations));
  }

  Json json(const Link& link) const {
    return JsonObject()
        .add("from", all_.data[link.from].name)
        .add("how", link.how)
        .add("to", all_.data[link.to].name);
  }

  Json json(const explain::Rival& rival) const {
    return json(rival.operation)
        .add("gain", rival.gain)
        .add("saving", rival.saving)
        .add("forgone", rival.forgone);
  }

  Json json(const Copy& copy) const {
    return json(copy.operation)
        .add("why", copy.why)
        .add("bytes", or_null(copy.bytes))
        .add("in_loop", copy.is_in_loop)
        .add("conditional", copy.is_conditional)
        .add("lost_to", copy.lost_to ? json(*copy.lost_to) : Json());
  }

  Json json(const Check& check) const {
    return json(check.operation).add("guards", check.guards).add("in_loop", check.is_in_loop);
  }

  Json json(const Decision& decision) const {
    return json(decision.operation).add("decision", decision.text);
  }

  Json json(const GpuUse& use) const {
    return JsonObject()
        .add("launches", each(use.launches))
        .add("on_host", each(use.on_host))
        .add("products", each(use.products));
  }

  Json json(const Message& message) const {
    return json(message.operation)
        .add("collective", message.collective)
        .add("tensors",
             list_of(message.tensors, [](const std::string& type) { return Json(type); }))
        .add("bytes", or_null(message.bytes))
        .add("times", or_null(message.times))
        .add("hidden", message.hidden.empty() ? Json() : Json(message.hidden));
  }

  Json json(const JobPlacement& job) const {
    return JsonObject()
        .add("ranks", job.ranks)
        .add("shared", each(job.shared))
        .add("exchanges", each(job.messages))
        .add("bytes", or_null(job.bytes));
  }

  Json json(const Buffer& buffer) const {
    return json(buffer.operation)
        .add("type", buffer.type)
        .add("bytes", or_null(buffer.bytes))
        .add("copies", buffer.copies)
        .add("on_stack", buffer.is_on_stack);
  }

  const Program& program_;
  const Explanation& all_;
};

Json as_json(const Program& program, const Report& report) {
  const auto function = [&](const Explanation& one) { return JsonWriter(program, one).function(); };
  return JsonObject()
      .add("functions", list_of(report.functions, function))
      .add("notes", list_of(report.notes, [](const std::string& note) { return Json(note); }));
}

Explanation explain_entry(Program& program, const Export& entry, const Options& options) {
  const ArgumentWords& words = options.words;
  const Invocation invocation = words.arguments.empty()
                                    ? bind_generics(program.module(), entry, words, kOpenSize)
                                    : bind_arguments(program.module(), entry, words);
  return kera::explain::explain(program, entry, invocation, options.compile, options.job);
}

/// With nothing that points to one function, every export.
Report explain_file(Program& program, const Options& options) {
  const Module& module = program.module();
  const auto& [arguments, sizes, types] = options.words;
  if (!options.entry && module.exports.size() == 1) {
    return {{explain_entry(program, module.exports.front(), options)}};
  }
  if (options.entry || module.exports.empty() || !arguments.empty() || !sizes.empty() ||
      !types.empty()) {
    return {{explain_entry(program, program.entry(options.entry_name()), options)}};
  }
  Report report;
  for (const Export& entry : module.exports) {
    std::optional<std::string> obstacle = obstacle_to_lowering(module, entry);
    if (!obstacle && !entry.type_names.empty()) obstacle = "it needs --entry and --type";
    if (obstacle) {
      report.notes.push_back(fmt::format("`{}` is left out: {}", entry.name, *obstacle));
    } else {
      report.functions.push_back(explain_entry(program, entry, options));
    }
  }
  return report;
}

}  // namespace

ExitStatus explain_kernels(const Options& options) {
  if (options.json ? options.dot || options.html : options.dot && options.html) {
    throw UserError(ExitStatus::BadInput, "give only one of --json, --dot and --html");
  }
  check_circuit_options(options);
  if (wants_circuit(options) ? options.dot || options.html : options.circuit.streams) {
    throw UserError(ExitStatus::BadInput,
                    "`explain` takes --stream only for a circuit, and draws none");
  }
  Program program(options.file);
  if (!is_accepted(program, options)) return ExitStatus::Rejected;
  if (wants_circuit(options)) {
    const CircuitBuild circuit(program, options);
    options.json ? write_json(JsonObject().add("circuit", circuit.report().json()))
                 : write_output(circuit.report().text());
    return ExitStatus::Success;
  }
  Report report = explain_file(program, options);
  if (program.optimised()) {
    report.notes.push_back(describe(program, check_record(program)) +
                           "; all of the above comes from the canonical graph");
  }
  if (options.json) {
    write_json(as_json(program, report));
  } else {
    write_output((options.dot ? as_dot : options.html ? as_html : as_text)(program, report));
  }
  return ExitStatus::Success;
}

}  // namespace kera::cli
