// The patterns are the rows of a matrix. Its first column is split by constructor, and the search
// goes on among the rows that each constructor leaves.
#include "check/infer/exhaustive.h"

#include <algorithm>

namespace kera::check {
namespace {

/// The problem is NP-hard, so the search is cut off after copying this many patterns.
constexpr size_t kBudget = 4'000'000;

/// The first column is at the back, here and in a witness. None is a wildcard.
using Row = std::vector<ast::PatternId>;
using Witness = std::vector<std::string>;

struct Constructor {
  std::string name;
  size_t arity = 0;
};

struct OverBudget {};

class Search {
 public:
  explicit Search(const Unit& unit) : unit_(unit) {}
  std::optional<Witness> escape(const std::vector<Row>& rows, size_t width);

 private:
  bool is_wild(ast::PatternId id) const {
    return !id || unit_.syntax[id].kind == ast::PatternKind::Wildcard ||
           unit_.syntax[id].kind == ast::PatternKind::Binding;
  }
  /// Of the type that `id` matches; none for an integer.
  std::vector<Constructor> constructors(ast::PatternId id) const;
  size_t constructor_of(ast::PatternId id) const;
  std::optional<Witness> escape_inside(const Constructor& constructor,
                                       const std::vector<const Row*>& rows, size_t width);

  const Unit& unit_;
  size_t spent_ = 0;
};

std::vector<Constructor> Search::constructors(ast::PatternId id) const {
  const ast::Pattern& node = unit_.syntax[id];
  if (node.kind == ast::PatternKind::Tuple) return {{"", node.members.size()}};
  std::vector<Constructor> all;
  if (node.kind == ast::PatternKind::Variant) {
    const ast::Item& item = *unit_.meaning(id).entity->item;
    for (const ast::Variant& variant : item.variants) {
      all.push_back({item.name.text + "." + variant.name.text, variant.payload.size()});
    }
  } else if (unit_.syntax[node.literal].kind == ExprKind::Bool) {
    all = {{"false"}, {"true"}};
  }
  return all;
}

size_t Search::constructor_of(ast::PatternId id) const {
  const ast::Pattern& node = unit_.syntax[id];
  if (node.kind == ast::PatternKind::Literal)
    return unit_.syntax[node.literal].text == "true" ? 1 : 0;
  return unit_.meaning(id).index;
}

std::optional<Witness> Search::escape_inside(const Constructor& constructor,
                                             const std::vector<const Row*>& rows, size_t width) {
  std::vector<Row> opened;
  for (const Row* row : rows) {
    Row& copy = opened.emplace_back(row->begin(), row->end() - 1);
    if (row->back()) {
      const std::vector<ast::PatternId>& members = unit_.syntax[row->back()].members;
      copy.insert(copy.end(), members.rbegin(), members.rend());
    }
    copy.resize(width - 1 + constructor.arity);
    spent_ += copy.size() + 1;
  }
  if (spent_ > kBudget) throw OverBudget();
  std::optional<Witness> witness = escape(opened, width - 1 + constructor.arity);
  if (!witness) return witness;
  const Witness members(witness->rbegin(),
                        witness->rbegin() + static_cast<ptrdiff_t>(constructor.arity));
  witness->resize(width - 1);
  witness->push_back(constructor.name + (members.empty() ? "" : "(" + join(members) + ")"));
  return witness;
}

std::optional<Witness> Search::escape(const std::vector<Row>& rows, size_t width) {
  if (rows.empty()) return Witness(width, "_");
  std::vector<const Row*> wild;
  std::vector<Constructor> all;
  std::vector<std::vector<const Row*>> by_constructor;
  for (const Row& row : rows) {
    if (std::ranges::all_of(row, [this](ast::PatternId id) { return is_wild(id); })) return {};
    if (is_wild(row.back())) {
      wild.push_back(&row);
      continue;
    }
    if (all.empty()) all = constructors(row.back());
    by_constructor.resize(all.size());
    if (!all.empty()) by_constructor[constructor_of(row.back())].push_back(&row);
  }
  if (all.empty()) return escape_inside({"_"}, wild, width);
  for (size_t i = 0; i < all.size(); ++i) {
    if (by_constructor[i].empty()) return escape_inside(all[i], wild, width);
  }
  for (size_t i = 0; i < all.size(); ++i) {
    by_constructor[i].insert(by_constructor[i].end(), wild.begin(), wild.end());
    if (auto witness = escape_inside(all[i], by_constructor[i], width)) return witness;
  }
  return std::nullopt;
}

}  // namespace

Coverage find_unmatched(const Unit& unit, std::span<const ast::PatternId> patterns) {
  std::vector<Row> rows;
  for (const ast::PatternId id : patterns) rows.push_back({id});
  try {
    const std::optional<Witness> witness = Search(unit).escape(rows, 1);
    return witness ? Coverage{witness->front()} : Coverage();
  } catch (const OverBudget&) {
    return {.is_too_complex = true};
  }
}

}  // namespace kera::check
