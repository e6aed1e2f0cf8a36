// Finding a name: among locals, the module's items, the builtins, or inside a module or an enum.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "check/unit.h"

namespace kera::check {

class Scopes {
 public:
  explicit Scopes(Unit& unit) : unit_(unit) {}

  /// Hides any earlier meaning of the name.
  void declare(const ast::Name& name, Meaning meaning);
  uint32_t declare_local(const ast::Name& name, LocalKind kind);
  size_t mark() const { return declared_.size(); }
  /// Forgets what was declared since `mark`.
  void leave(size_t mark);

  /// These report what they do not find, and record the items they do as dependencies.
  Meaning find(const ast::Name& name);
  /// None if `outer` is neither a module nor an enum.
  Meaning find_inside(const Meaning& outer, const ast::Name& name);
  Meaning find_path(const std::vector<ast::Name>& path);

  /// Reports each name that repeats an earlier one.
  void require_distinct(const std::vector<ast::Name>& names);

 private:
  Meaning use(Entity& entity, Span span);
  Meaning find_in_module(Entity& import, const ast::Name& name);
  Meaning find_variant(Entity& enumeration, const ast::Name& name);
  /// The enum or the imported module that has something of this name.
  const Entity* owner_of(const std::string& name);
  void report_unknown(const ast::Name& name);

  Unit& unit_;
  std::unordered_map<std::string, std::vector<Meaning>> visible_;
  std::vector<std::string> declared_;
};

}  // namespace kera::check
