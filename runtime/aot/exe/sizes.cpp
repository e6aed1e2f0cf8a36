#include "runtime/aot/exe/sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/aot/exe/numbers.h"
#include "runtime/aot/support/extents.h"

namespace kera::aot {
namespace {

/// A size or a length that nothing has given yet.
constexpr int64_t kUnknown = -1;

/// The value of one variable that gives an extent that length, or kUnknown unless just one does.
/// It bisects, which is right for an extent that only rises or only falls.
Function invert() {
  return function("kera.invert", [](Word extent, Word variables, Word which, Word length) {
    const auto at = [&](Word candidate) {
      word_at(variables, which) = candidate;
      return call_at(extent, {variables});
    };
    const Word first = at(0);
    const Word second = at(1);
    const Flag falls = second != kNoNumber && second < first;
    const Cell low = variable(0);
    const Cell high = variable(INT64_MAX - 1);
    repeat_while(
        [&] { return low < high; },
        [&] {
          const Word middle = low + ((high - low) >> 1);
          const Word found = at(middle);
          const Flag is_short = (falls && found > length) || (!falls && found < length);
          when(is_short && found != kNoNumber, [&] { low = middle + 1; }, [&] { high = middle; });
        });
    // If none fits, the nearest is taken, and the check that follows says what is wrong.
    return select(at(low + 1) == length, kUnknown, low);
  });
}

/// Plain sizes first, so that a mismatch is blamed on the other.
std::vector<Polynomial> extents_of(const Callee& callee) {
  std::vector<Polynomial> all;
  for (const Item& parameter : callee.parameters()) {
    for (const Leaf& leaf : callee.types().leaves(parameter.type)) {
      for (const Polynomial& extent : leaf.extents) {
        if (std::ranges::count(all, extent) == 0) all.push_back(extent);
      }
    }
  }
  std::ranges::stable_partition(all,
                                [](const Polynomial& p) { return p.as_variable().has_value(); });
  return all;
}

}  // namespace

Sizes::Sizes(Process process, const Callee& callee, Word variables, Word leaves)
    : process_(process),
      callee_(callee),
      variables_(variables),
      leaves_(leaves),
      extents_(extents_of(callee)),
      lengths_(local_words(Words(extents_.size(), kUnknown))) {}

Cell Sizes::length_of(const Polynomial& extent) const {
  return word_at(lengths_, std::ranges::find(extents_, extent) - extents_.begin());
}

void Sizes::read_options(WordList words) const {
  const std::vector<std::string>& names = callee_.size_names();
  for (size_t k = 0; k < names.size(); ++k)
    word_at(variables_, k) = callee_.fixed_size(k).value_or(kUnknown);
  each(0, words.count, [&](Word number) {
    const Slice word = Slice::of_c_string(words.item(number));
    const auto refuse = [&](Flag condition, const std::string& cause) {
      give_up_if(process_, condition, [&](Text why) { why << "--size " << word << ": " + cause; });
    };
    Word which = -1;
    Word start = 0;
    for (size_t k = 0; k < names.size(); ++k) {
      const Flag is_it = word.starts_with(names[k] + "=");
      which = select(is_it, k, which);
      start = select(is_it, names[k].size() + 1, start);
    }
    refuse(which < 0, "`" + callee_.name() + "` has no such size");
    const Word value = read_scalar(process_, word.from(start), ScalarKind::I64);
    const Cell size = word_at(variables_, which);
    refuse(value < 0, "a size cannot be negative");
    refuse(size != kUnknown && size != value, "that size already has another value");
    size = value;
  });
}

void Sizes::note_length(const Polynomial& extent, Word length) const {
  const Cell known = length_of(extent);
  if (extent.as_constant() >= 0) known = evaluate(extent, variables_);
  give_up_if(process_, known != kUnknown && known != length, [&](Text why) {
    why << "an axis has " << length << " items, but must have " + callee_.spell(extent);
    if (!extent.as_constant()) why << ", which is " << known;
  });
  known = length;
}

void Sizes::infer_from(const Polynomial& extent) const {
  std::vector<uint32_t> sizes = extent.variables();
  std::erase_if(sizes, [&](uint32_t k) { return k >= callee_.size_names().size(); });
  if (sizes.empty()) return;
  Word open_count = 0;
  Word which = 0;
  for (const uint32_t size : sizes) {
    const Flag is_open = word_at(variables_, size) == kUnknown;
    open_count = open_count + as_word(is_open);
    which = select(is_open, size, which);
  }
  const Word length = length_of(extent);
  when(open_count == 1 && length != kUnknown, [&] {
    word_at(variables_, which) = extent.as_variable() ? length
                                                      : invert()(extent_function(extent).address(),
                                                                 variables_, which, length);
  });
}

void Sizes::solve() const {
  const std::vector<std::string>& sizes = callee_.size_names();
  for (size_t k = 0; k < callee_.parameters().size(); ++k) {
    if (callee_.is_variable(callee_.parameters()[k]))
      word_at(variables_, sizes.size() + k) = word_at(leaves_, callee_.first_leaf(k));
  }
  each(0, sizes.size(), [&](Word) {
    for (const Polynomial& extent : extents_) infer_from(extent);
  });
  for (size_t k = 0; k < sizes.size(); ++k) {
    give_up_if(process_, word_at(variables_, k) == kUnknown, [&](Text why) {
      why << fmt::format(
          "the arguments do not determine the size {0}; give it with `--size {0}=...`", sizes[k]);
    });
  }
  for (const Polynomial& extent : extents_) check_length(extent);
}

void Sizes::check_length(const Polynomial& extent) const {
  const Word value = evaluate(extent, variables_);
  const Cell length = length_of(extent);
  give_up_if(process_, value == kNoNumber || (value < 0 && Word(is_always_there(extent)) != 0),
             [&](Text why) {
               why << "no tensor can have the extent " + callee_.spell(extent) + " at these sizes";
             });
  give_up_if(process_, length != kUnknown && length != max(value, 0), [&](Text why) {
    why << "an axis has " << length << " items, but must have " + callee_.spell(extent)
        << ", which is " << value;
  });
  length = max(value, 0);
}

/// Whether some axis outside every enum has it.
bool Sizes::is_always_there(const Polynomial& extent) const {
  return std::ranges::any_of(callee_.parameters(), [&](const Item& parameter) {
    return std::ranges::count(firm_extents(callee_.types(), parameter.type), extent) != 0;
  });
}

}  // namespace kera::aot
