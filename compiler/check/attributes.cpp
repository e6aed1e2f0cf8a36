#include "check/attributes.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/type_view.h"

namespace kera::check {

void check_attribute(Program& program, const ast::Attribute& attribute) {
  if (attribute.name.text.empty()) return;
  if (attribute.name.text != "pass" || attribute.arguments.empty()) {
    program.diagnostics.error(Code::UnknownWord, attribute.span, "this is not an attribute")
        .help("the one attribute is `#[pass(NAME)]`");
    return;
  }
  const std::vector<std::string> passes = program.host.pass_names();
  for (const ast::Name& name : attribute.arguments) {
    if (std::ranges::count(passes, name.text) != 0) continue;
    program.diagnostics
        .error(Code::UnknownWord, name.span, fmt::format("there is no pass `{}`", name.text))
        .help("the passes are " + join(passes));
  }
}

void check_attributes(Program& program, const ast::Item& item) {
  const bool has_code = item.kind == ast::ItemKind::Function || item.kind == ast::ItemKind::Test;
  for (const ast::Attribute& attribute : item.attributes) {
    if (has_code || attribute.name.text != "pass") {
      check_attribute(program, attribute);
      continue;
    }
    program.diagnostics.error(Code::UnknownWord, attribute.span, "no pass applies to this item")
        .help("`#[pass(NAME)]` goes before a function, a test or a statement");
  }
}

void record_pass_requests(Unit& unit) {
  const auto record = [&](const ast::Attribute& attribute, PassRequest request) {
    request.function = unit.entity.function;
    for (const ast::Name& name : attribute.arguments) {
      request.pass = name.text;
      unit.program.module.pass_requests.push_back(request);
    }
  };
  for (const ast::Attribute& attribute : unit.item.attributes) record(attribute, {});

  const SourceFile& file = unit.program.sources[unit.syntax.id];
  const auto place = [&](uint32_t at) { return std::pair(file.line_of(at), file.column_of(at)); };
  // They are listed item by item, though not in order within one.
  const auto& marked = unit.syntax.statement_attributes;
  const auto first_from = [&](uint32_t offset) {
    return std::ranges::partition_point(marked, [&](const ast::StatementAttribute& entry) {
      return entry.attribute.span.begin < offset;
    });
  };
  const auto end = first_from(unit.item.span.end);
  for (auto at = first_from(unit.item.span.begin); at != end; ++at) {
    const Span span = unit.span(at->statement);
    record(at->attribute, {.begin = place(span.begin), .end = place(span.end)});
  }
}

}  // namespace kera::check
