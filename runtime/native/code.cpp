#include "runtime/native/code.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/float_mode.h"
#include "ir/walk.h"
#include "kernel/pipeline.h"
#include "opt/trace.h"
#include "runtime/native/stage_watcher.h"
#include "runtime/pass_choice.h"
#include "runtime/platform.h"

namespace kera {
namespace {

TypeId copy_type(const TypeTable& from, TypeId id, TypeTable& to) {
  if (!id) return id;
  KERA_CHECK(from.is_erased(id), "compiled code holds a type with extents");
  Type type = from[id];
  type.element = copy_type(from, type.element, to);
  for (TypeId& member : type.members) member = copy_type(from, member, to);
  for (GenericArgument& argument : type.arguments)
    argument.type = copy_type(from, argument.type, to);
  return to.intern(std::move(type));
}

std::vector<TypeId> copy_types(const TypeTable& from, std::vector<TypeId> ids, TypeTable& to) {
  for (TypeId& id : ids) id = copy_type(from, id, to);
  return ids;
}

}  // namespace

std::set<int64_t> sites_that_call_out(const ir::Program& program) {
  std::set<int64_t> sites;
  for (const ir::Function& function : program.functions) {
    ir::for_each_instr(function.body, [&](const ir::Instr& instr) {
      if (instr.op == ir::Op::Check || instr.op == ir::Op::Print) sites.insert(instr.imm);
    });
  }
  return sites;
}

NativeSettings native_settings(const CompileOptions& options,
                               std::shared_ptr<const Platform> platform) {
  return {kernel_options(options, platform->target_info()), std::move(platform)};
}

const Callout& NativeCode::callout(int64_t site) const {
  const auto found = std::ranges::lower_bound(callouts, site, {}, &Callout::site);
  KERA_CHECK(found != callouts.end() && found->site == site,
             "code called out from an unknown site");
  return *found;
}

std::vector<TypeId> NativeCode::result_types_in(TypeTable& table) const {
  return copy_types(types, result_types, table);
}

std::vector<Position> GeneratedCode::trace(const Positions& positions, int64_t site) const {
  return trace_of(positions, sites, site);
}

GeneratedCode tables_of(const Graph& graph, Lowered& lowered,
                        const std::set<int64_t>& calling_out) {
  NativeCode code{.inputs = std::move(lowered.inputs), .strings = std::move(lowered.strings)};
  code.result_types = copy_types(graph.types, lowered.result_types, code.types);
  for (const int64_t number : calling_out) {
    const Site& site = lowered.sites[number];
    const Node& node = graph[site.node];
    code.callouts.push_back({number, site.trap, site.is_exchange ? "" : node.bytes,
                             copy_types(graph.types, site.printed, code.types),
                             site.is_exchange ? Op::Extern : node.op});
  }
  return {std::move(code), std::move(lowered.sites)};
}

GeneratedCode generate_code(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                            const NativeSettings& settings,
                            const std::vector<std::string>& print_after) {
  const DefaultFloatMode float_mode;
  return settings.platform->generate(module, builtins, invocation, settings.kernel, print_after);
}

GeneratedCode generate_kernels(Module& module, BuiltinLibrary& builtins,
                               const Invocation& invocation, const ir::KernelOptions& options,
                               const std::vector<std::string>& print_after,
                               const BackEnd& back_end) {
  StageWatcher watcher(print_after);
  Kernels kernels = lower_to_kernels(module, builtins, invocation, options, std::ref(watcher));
  GeneratedCode generated = tables_of(module.graph, kernels, watcher.calling_out());
  NativeCode& code = generated.code;
  code.image = back_end(kernels.program, {.listing = watcher.prints_listing()});
  code.threads = kernels.memory.threads;
  code.stack_bytes = kernels.memory.stack_bytes;
  code.memory_limit = options.memory_limit;
  if (watcher.prints_listing()) fmt::print(stderr, "{}", code.image.listing);
  return generated;
}

}  // namespace kera
