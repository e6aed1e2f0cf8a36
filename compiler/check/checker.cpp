// The checker as its drivers see it: whole modules in, exports and tests out.
#include <algorithm>

#include "base/error.h"
#include "check/check.h"
#include "check/schedule.h"

namespace kera {

using check::Entity;
using check::Source;

namespace {

Export export_of(const Entity& entity, const SourceMap& sources) {
  Export result{.name = entity.name(),
                .function = entity.function,
                .position = sources.position(entity.item->name.span)};
  for (const ast::GenericParameter& generic : entity.item->generics) {
    (generic.bound.text.empty() ? result.size_names : result.type_names)
        .push_back(generic.name.text);
  }
  for (const ast::Member& member : entity.item->members) {
    result.parameter_names.push_back(member.name.text);
  }
  return result;
}

}  // namespace

struct Checker::State {
  check::Program program;
  check::Schedule schedule{program};
};

Checker::Checker(Module& module, const SourceMap& sources, Diagnostics& diagnostics,
                 CheckerHost& host)
    : state_(new State{.program = {module, sources, diagnostics, host}}) {}

Checker::~Checker() = default;

void Checker::check_root(const ParsedModule& root) {
  check::Program& program = state_->program;
  check::for_each_module(program, program.source_of(root),
                         [this](Source& source) { state_->schedule.check_items(source); });
  for (const Entity& entity : program.source_of(root).entities) {
    const bool is_test = entity.item->kind == ast::ItemKind::Test;
    if (!is_test && !(entity.item->kind == ast::ItemKind::Function && entity.item->is_public)) {
      continue;
    }
    if (entity.function) {
      (is_test ? program.module.tests : program.module.exports)
          .push_back(export_of(entity, program.sources));
    } else {
      KERA_CHECK(program.diagnostics.count() > 0 || entity.item->has_errors,
                 "`" + entity.name() + "` was rejected without a diagnostic");
    }
  }
  std::ranges::stable_sort(program.module.exports, {}, &Export::name);
}

std::optional<Export> Checker::find_function(const ParsedModule& parsed, std::string_view name) {
  const Entity* entity = state_->schedule.find_function(parsed, name);
  if (entity == nullptr) return std::nullopt;
  return export_of(*entity, state_->program.sources);
}

}  // namespace kera
