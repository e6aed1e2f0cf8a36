// What could be written at the cursor.
#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "analysis/builtin_help.h"
#include "analysis/describe.h"
#include "analysis/features.h"
#include "analysis/index.h"
#include "analysis/typing.h"
#include "graph/effects.h"
#include "syntax/names.h"
#include "syntax/navigation.h"

namespace kera::analysis {
namespace {

using check::Entity;
using syntax::Element;
using syntax::Kind;
using Words = std::initializer_list<std::string_view>;

/// Where the names are declared that `node` gives to the code after its child `inner`.
void add_binders(const std::vector<Element>& path, Element node, Element inner,
                 std::vector<Element>& binders) {
  if (is_finished(path, node)) return;
  for (const Element child : node) {
    const bool is_earlier = child.end_offset() <= inner.offset();
    if (child.kind() == Kind::Statement && (is_earlier || is_finished(path, child))) {
      const std::optional<Element> binding = child.find(Kind::LetExpr);
      if (binding) binders.push_back(*binding->find(syntax::is_pattern));
    } else if (child.kind() == Kind::Generator) {
      const bool is_inside = node.kind() == Kind::ComprehensionExpr || !is_finished(path, inner);
      if (child.index() != inner.index() && is_inside) binders.push_back(*child.begin());
    } else if (is_earlier && node.kind() != Kind::LetExpr &&
               (is_pattern(child.kind()) || child.kind() == Kind::Member ||
                child.kind() == Kind::GenericParameterList || child.kind() == Kind::MemberList)) {
      binders.push_back(child);
    }
  }
}

class Completer {
 public:
  Completer(Session& session, const Cursor& cursor)
      : session_(session),
        index_(session),
        root_(cursor.piece->piece->tree.root()),
        offset_(cursor.offset),
        item_(cursor.item),
        unit_(item_ != nullptr ? item_->memo->unit.get() : nullptr) {}

  std::vector<Completion> run() {
    const Element last = path_to(root_, offset_ - 1).back();
    const Kind kind = last.kind();
    if (syntax::is_comment(kind) || kind == Kind::String || kind == Kind::Unknown ||
        kind == Kind::Integer || kind == Kind::Float) {
      return {};
    }
    const bool is_in_word = is_token(kind) && kind >= Kind::As;
    path_ = path_before(root_, is_in_word ? last.offset() : offset_);
    choose();
    return std::move(found_);
  }

 private:
  Element previous() const { return path_.back(); }
  Element parent() const { return path_[path_.size() - 2]; }

  bool needs_new_name() const {
    const Kind kind = previous().kind();
    const Kind list = parent().kind();
    if (list == Kind::MemberList || list == Kind::VariantList ||
        list == Kind::GenericParameterList) {
      return !is_closer(kind);
    }
    return is_item_keyword(kind) || kind == Kind::Let || kind == Kind::Var || kind == Kind::For;
  }

  void choose() {
    const bool is_between_items =
        path_.size() <= 2 || is_finished(path_, path_[1]) ||
        (previous().kind() == Kind::RightBrace && is_finished(path_, path_[2])) ||
        previous().kind() == Kind::Pub || path_[1].kind() == Kind::Skipped;
    if (is_between_items) {
      return words({"fn", "pub", "const", "struct", "enum", "test", "import", "extern"});
    }
    const Kind kind = previous().kind();
    if (path_[1].kind() == Kind::ImportItem) return kind == Kind::As ? void() : modules();
    if (kind == Kind::Dot) return members();
    if (needs_new_name()) return;
    if (parent().kind() == Kind::EffectList) {
      for (const std::string_view name : kEffectNames) words({name}, SymbolKind::Qualifier);
    } else if (parent().kind() == Kind::GenericParameter) {
      words({"Float", "Int", "Num", "Any"}, SymbolKind::BuiltinType);
    } else if (kind == Kind::At && parent().kind() == Kind::TensorType) {
      words({"host", "device", "pinned", "unified"}, SymbolKind::Qualifier);
    } else if (kind == Kind::Ampersand && parent().kind() != Kind::BinaryExpr) {
      words({"mut"});
    } else if (!struct_fields()) {
      names(kind == Kind::Arrow || kind == Kind::Is || parent().kind() == Kind::Member ||
            (kind == Kind::Colon && parent().kind() != Kind::Argument));
      if (kind == Kind::Comma && parent().kind() == Kind::ArgumentList) words({"axis"});
      if (kind == Kind::Colon && parent().kind() == Kind::Member &&
          path_[1].kind() == Kind::FunctionItem) {
        words({"own"});
      }
    }
  }

  void add(Completion completion) {
    if (completion.name.empty() || completion.name == "_") return;
    if (taken_.insert(completion.name).second) found_.push_back(std::move(completion));
  }

  void words(Words names, SymbolKind kind = SymbolKind::Keyword) {
    for (const std::string_view name : names) {
      const BuiltinHelp* help = builtin_help(name);
      add({std::string(name), kind, "", std::string(help != nullptr ? help->summary : "")});
    }
  }

  void item(const Entity& entity) {
    add({entity.name(), kind_of(*entity.item), declaration_of(session_, entity),
         documentation_of(session_, entity)});
  }

  /// The words before the dot at the cursor: `a`, `b` for `a.b.`.
  std::vector<std::string> qualifiers() const {
    std::vector<std::string> names;
    for (Element dot = previous(); dot.kind() == Kind::Dot;) {
      const Element word = path_before(root_, dot.offset()).back();
      if (!is_word(word.kind())) return {};
      names.insert(names.begin(), syntax::normalise_name(word.text()));
      dot = path_before(root_, word.offset()).back();
    }
    return names;
  }

  void modules() {
    const std::vector<std::string> outer = qualifiers();
    if (outer.empty()) add({"std", SymbolKind::Module});
    if (outer == std::vector<std::string>{"std"}) {
      for (const std::string& name : library_modules()) add({name, SymbolKind::Module});
      return;
    }
    if (!session_.path().starts_with('/')) return;
    std::filesystem::path folder = folder_of(session_.path());
    for (const std::string& name : outer) folder /= name;
    for (const std::string& path : session_.files().sources(folder / "")) {
      if (!path.starts_with((folder / "").string()) || path == session_.path()) continue;
      add({std::filesystem::path(path).lexically_relative(folder).begin()->stem(),
           SymbolKind::Module});
    }
  }

  void members() {
    const ast::ExprId field =
        unit_ != nullptr ? expr_of(*item_, parent(), ast::ExprKind::Field) : ast::ExprId();
    if (field) {
      const check::ExprFacts& base = unit_->facts(unit_->syntax[field].operands[0]);
      if (base.meaning.kind == check::Meaning::Module ||
          base.meaning.is_item(ast::ItemKind::Enum)) {
        return members_of(index_.current(base.meaning.entity));
      }
      if (base.type) fields_of(base.type);
      if (base.meaning.kind == check::Meaning::Local)
        fields_of(unit_->locals[base.meaning.index].type);
      return;
    }
    Entity* outer = nullptr;
    const check::Source* scope = session_.file().source;
    for (const std::string& name : qualifiers()) {
      outer = scope != nullptr ? session_.program().find(*scope, name) : nullptr;
      scope = outer != nullptr ? outer->imported : nullptr;
    }
    members_of(outer);
  }

  void members_of(const Entity* outer) {
    if (outer == nullptr) return;
    for (const ast::Variant& variant : outer->item->variants) {
      add({variant.name.text, SymbolKind::Variant, declaration_of(session_, *outer, variant),
           documentation_above(session_, variant.name.span)});
    }
    if (outer->imported == nullptr) return;
    for (const ItemOutline& each : outer->imported->parsed->unparsed) {
      if (each.is_public) item(*session_.program().find(*outer->imported, std::string(each.name)));
    }
    for (const Entity* each : outer->imported->items) {
      if (each->item->is_public) item(*each);
    }
  }

  void fields_of(const Entity& owner) {
    for (const ast::Member& member : owner.item->members) {
      add({member.name.text, SymbolKind::Field, declaration_of(session_, owner, member),
           documentation_above(session_, member.name.span)});
    }
  }

  void fields_of(TypeId type) {
    if (const Entity* owner = index_.struct_of(type, *item_->source)) return fields_of(*owner);
    const Type& tuple = session_.program().types[type];
    for (size_t i = 0; tuple.kind == TypeKind::Tuple && i < tuple.members.size(); ++i) {
      add({std::to_string(i), SymbolKind::Field});
    }
  }

  /// Where a struct literal needs the name of a field, those that it still lacks.
  bool struct_fields() {
    if (unit_ == nullptr || parent().kind() != Kind::ArgumentList || is_closer(previous().kind())) {
      return false;
    }
    const ast::ExprId literal = expr_of(*item_, path_[path_.size() - 3], ast::ExprKind::Struct);
    if (!literal) return false;
    const ast::Expr& node = unit_->syntax[literal];
    const Entity* owner = index_.current(unit_->meaning(node.operands[0]).entity);
    if (owner == nullptr || owner->item->kind != ast::ItemKind::Struct) return false;
    for (const ast::Name& name : node.names) {
      if (offset_ < name.span.begin || offset_ > name.span.end) taken_.insert(name.text);
    }
    fields_of(*owner);
    return true;
  }

  void locals() {
    std::vector<Element> binders;
    for (size_t i = 1; i + 1 < path_.size(); ++i)
      add_binders(path_, path_[i], path_[i + 1], binders);
    std::ranges::sort(binders, {}, &Element::offset);
    for (auto i = static_cast<uint32_t>(unit_->locals.size()); i-- > 0;) {
      const ast::Name& name = unit_->locals[i].name;
      const auto after = std::ranges::upper_bound(binders, name.span.begin, {}, &Element::offset);
      if (after != binders.begin() && name.span.end <= after[-1].end_offset()) {
        add({name.text, kind_of(*unit_, i), type_of_local(*unit_, i)});
      }
    }
  }

  void names(bool are_types) {
    if (unit_ != nullptr) {
      if (!are_types) locals();
      for (const ast::GenericParameter* generic : unit_->type_parameters) {
        add({generic->name.text, SymbolKind::TypeParameter, generic->bound.text});
      }
    }
    for (const Entity* entity : session_.file().source->items) {
      const SymbolKind kind = kind_of(*entity->item);
      const bool is_value = kind == SymbolKind::Function || kind == SymbolKind::Constant;
      if (kind != SymbolKind::Test && !(are_types && is_value)) item(*entity);
    }
    for (int i = 0; i < kScalarKindCount; ++i) {
      words({name_of(static_cast<ScalarKind>(i))}, SymbolKind::BuiltinType);
    }
    if (are_types) {
      words({"str"}, SymbolKind::BuiltinType);
    } else {
      for (const check::Builtin& builtin : check::all_builtins()) {
        const CallHelp help = label_of_builtin(std::string(builtin.name));
        add({std::string(builtin.name), SymbolKind::BuiltinFunction, help.label,
             help.documentation});
      }
      words({"let", "var", "if", "else", "match", "for", "in", "while", "break", "continue",
             "return", "true", "false", "inf", "nan", "is", "uses"});
    }
    for (const std::string& name : library_modules()) {
      add({name, SymbolKind::Module, "import std." + name, "",
           import_edit(session_, "std." + name)});
    }
  }

  Session& session_;
  Index index_;
  Element root_;
  uint32_t offset_;
  Entity* item_;
  const check::Unit* unit_;
  /// To the token before the word that is being typed.
  std::vector<Element> path_;
  std::vector<Completion> found_;
  std::unordered_set<std::string> taken_;
};

}  // namespace

std::vector<Completion> completions(Session& session, uint32_t offset) {
  return Completer(session, session.cursor(offset)).run();
}

}  // namespace kera::analysis
