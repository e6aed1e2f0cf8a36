// Lowers items, with their attributes and documentation.
#include <string>
#include <utility>

#include "syntax/literals.h"
#include "syntax/lower/lowering.h"

namespace kera::syntax {
namespace {

ast::ItemKind item_kind(Kind kind) {
  switch (kind) {
    case Kind::ExternItem: return ast::ItemKind::Extern;
    case Kind::ConstantItem: return ast::ItemKind::Constant;
    case Kind::StructItem: return ast::ItemKind::Struct;
    case Kind::EnumItem: return ast::ItemKind::Enum;
    case Kind::TestItem: return ast::ItemKind::Test;
    case Kind::ImportItem: return ast::ItemKind::Import;
    default: return ast::ItemKind::Function;
  }
}

ast::Passing passing_of(Element member) {
  if (member.find(Kind::Mut)) return ast::Passing::Mutable;
  return member.find(Kind::Own) ? ast::Passing::Own : ast::Passing::Borrow;
}

void add_documentation(Element comment, std::string& lines) {
  const std::string_view text = comment.text();
  lines += text.substr(text.starts_with("/// ") ? 4 : 3);
  lines += '\n';
}

}  // namespace

void Lowering::lower_items(Element root) {
  std::string documentation;
  for (const Element child : root) {
    if (child.kind() == Kind::DocComment) add_documentation(child, documentation);
    // Stray text that ends in a brace may be the rest of an item that was closed too early.
    if (child.kind() == Kind::Skipped && child.text().ends_with('}') && !file_.items.empty()) {
      file_.items.back().has_errors = true;
    }
    if (!is_item(child.kind())) continue;
    ast::Item item = lower_item(child);
    item.documentation.insert(0, std::exchange(documentation, {}));
    if (!item.documentation.empty()) item.documentation.pop_back();
    file_.items.push_back(std::move(item));
  }
}

ast::Item Lowering::lower_item(Element node) {
  ast::Item item{.kind = item_kind(node.kind()),
                 .has_errors = node.has_errors(),
                 .span = span_of(node),
                 .name = first_name(node),
                 .type = type_in(node),
                 .body = expression_in(node)};
  for (const Element part : node) item_part(part, item);
  return item;
}

void Lowering::item_part(Element part, ast::Item& item) {
  switch (part.kind()) {
    case Kind::Pub: item.is_public = true; break;
    case Kind::DocComment: add_documentation(part, item.documentation); break;
    case Kind::String: item.name = {unescape(part.text()).value, span_of(part)}; break;
    case Kind::Attribute: item.attributes.push_back(lower_attribute(part)); break;
    case Kind::ResultType: item.type = type_in(part); break;
    case Kind::EffectList: item.effects = names_in(part); break;
    case Kind::Path:
      item.path = names_in(part);
      if (item.name.text.empty() && !item.path.empty()) item.name = item.path.back();
      break;
    case Kind::GenericParameterList:
    case Kind::MemberList:
    case Kind::VariantList:
      for (const Element entry : part) {
        if (!is_token(entry.kind())) item_part(entry, item);
      }
      break;
    case Kind::GenericParameter: {
      std::vector<ast::Name> names = names_in(part);
      names.resize(2);
      item.generics.push_back({std::move(names[0]), std::move(names[1])});
      break;
    }
    case Kind::Member:
      item.members.push_back({first_name(part), type_in(part), passing_of(part)});
      break;
    case Kind::Variant:
      item.variants.push_back({first_name(part), ids_in<ast::TypeId>(part, is_type)});
      break;
    default: break;
  }
}

ast::Attribute Lowering::lower_attribute(Element node) {
  std::vector<ast::Name> arguments;
  bool continues = false;
  for (const Element child : node) {
    if (child.kind() == Kind::Minus) continues = !arguments.empty();
    if (child.kind() != Kind::Identifier) continue;
    const ast::Name part = name_of(child);
    if (continues) {
      arguments.back().text += "-" + part.text;
      arguments.back().span.end = part.span.end;
    } else {
      arguments.push_back(part);
    }
    continues = false;
  }
  if (!arguments.empty()) arguments.erase(arguments.begin());
  return {first_name(node), std::move(arguments), span_of(node)};
}

}  // namespace kera::syntax
