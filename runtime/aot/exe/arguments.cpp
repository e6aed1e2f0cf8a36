// A literal is read twice: for the lengths of its lists, from which the sizes follow, and then for
// its elements.
#include "runtime/aot/exe/arguments.h"

#include <fmt/core.h>

#include "runtime/aot/exe/npy.h"
#include "runtime/aot/exe/numbers.h"
#include "runtime/aot/exe/reader.h"
#include "runtime/aot/exe/sizes.h"
#include "runtime/aot/support/extents.h"
#include "runtime/data/text.h"

namespace kera::aot {
namespace {

class Binder {
 public:
  Binder(Process process, const Callee& callee, Word variables, Word leaves)
      : process_(process),
        callee_(callee),
        types_(callee.types()),
        variables_(variables),
        leaves_(leaves),
        sizes_(process, callee, variables, leaves),
        is_filling_(variable(0)) {}

  void bind(WordList words, WordList sizes) {
    const std::vector<Item>& parameters = callee_.parameters();
    check_count(words.count);
    sizes_.read_options(sizes);
    // For each parameter, the text of its literal, or zero.
    const Word literals = zeroed_words(2 * parameters.size());
    for (size_t k = 0; k < parameters.size(); ++k)
      open(k, words.item(k), literals + 2 * k * kWordBytes);
    each(0, 2, [&](Word pass) {
      is_filling_ = pass;
      for (size_t k = 0; k < parameters.size(); ++k) {
        const Slice literal{word_at(literals, 2 * k), word_at(literals, 2 * k + 1)};
        when(literal.data != 0, [&] { read_literal(k, literal); });
      }
      process_.subject = 0;
      when(pass == 0, [&] { sizes_.solve(); });
    });
  }

 private:
  struct Part {
    size_t leaf = 0;
    Word position = 0;
    bool is_in_tensor = false;
  };

  void refuse_if(Flag condition, const std::function<void(Text)>& say_why) const {
    give_up_if(process_, condition, say_why);
  }

  void check_count(Word count) const {
    std::vector<std::string> names;
    for (const Item& parameter : callee_.parameters()) names.push_back(parameter.name);
    refuse_if(count != names.size(), [&](Text why) {
      why << fmt::format("`{}` takes {}{}, but was given ", callee_.name(),
                         data::counted(names.size(), "argument"),
                         names.empty() ? "" : " (" + data::list_of(names) + ")")
          << count;
    });
  }

  void open(size_t parameter, Word path, Word literal) const {
    const Item& item = callee_.parameters()[parameter];
    const Slice word = Slice::of_c_string(path);
    if (types_[item.type].kind == TypeKind::Str)
      return word_at(leaves_, callee_.first_leaf(parameter)) = local_words({word.data, word.size});
    process_.subject = constant_bytes(item.name);
    when(
        word.ends_with(".npy"), [&] { read_array(parameter, path); },
        [&] { find_literal()(process_, path, literal); });
  }

  static Function find_literal() {
    return function("kera.find_literal", [](Process process, Word path, Word literal) {
      const Slice word = Slice::of_c_string(path);
      give_up_if(
          process,
          word.ends_with(".csv") || word.ends_with(".tsv") || word.ends_with(".npz") ||
              word.ends_with(".safetensors"),
          [](Text why) { why << "an executable reads only literals, .json and .npy files"; });
      word_at(literal, 0) = word.data;
      word_at(literal, 1) = word.size;
      leave_if(!word.ends_with(".json"));
      const Text file = Text::growing(process.context());
      const Word result = read_whole_file(path, file);
      require_memory(process);
      require_success(process, result, "read", path, ExitStatus::BadInput);
      word_at(literal, 0) = file.data;
      word_at(literal, 1) = file.size;
    });
  }

  void read_array(size_t parameter, Word path) const {
    const TypeId id = callee_.parameters()[parameter].type;
    const Type& element = types_[types_.element_of(id)];
    if (element.kind != TypeKind::Scalar) {
      return refuse_if(path != 0, [](Text why) {
        why << "an executable reads no structs or enums from .npy files; give a literal or .json";
      });
    }
    const std::vector<Polynomial>& extents = types_[id].extents;
    const Word found = zeroed_words(extents.size());
    const Word data = read_npy(process_, path, element.scalar, extents.size(), found);
    for (size_t axis = 0; axis < extents.size(); ++axis)
      sizes_.note_length(extents[axis], word_at(found, axis));
    word_at(leaves_, callee_.first_leaf(parameter)) =
        extents.empty() ? Word(scalar_at(element.scalar, data)) : data;
  }

  void read_literal(size_t parameter, Slice text) const {
    const Item& item = callee_.parameters()[parameter];
    process_.subject = constant_bytes(item.name);
    size_t number = callee_.first_leaf(parameter);
    for (const Leaf& leaf : types_.leaves(item.type)) {
      const Cell word = word_at(leaves_, number++);
      if (leaf.rank == 0) continue;
      when(is_filling_ != 0, [&] {
        const Word bytes = leaf_bytes(leaf, variables_);
        refuse_if(bytes < 0, [](Text why) { why << "it is too large"; });
        word = obtain(process_, bytes);
      });
    }
    const Reader reader = Reader::over(process_, text);
    read(reader, item.type, {callee_.first_leaf(parameter)});
    reader.expect_end();
  }

  void store(ScalarKind kind, Part part, Word bits) const {
    const Cell word = word_at(leaves_, part.leaf);
    if (!part.is_in_tensor) return scalar_at(kind, word.address()) = bits;
    when(is_filling_ != 0, [&] { scalar_at(kind, word, part.position) = bits; });
  }

  void read(Reader reader, TypeId id, Part part) const {
    const Type& type = types_[id];
    switch (type.kind) {
      case TypeKind::Scalar:
        return store(type.scalar, part, read_scalar(process_, reader.word(), type.scalar));
      case TypeKind::Tensor: return read_axes(reader, type, 0, part);
      case TypeKind::Tuple: return read_tuple(reader, type, part);
      case TypeKind::Struct: return read_struct(reader, type, part);
      default: return read_variant(reader, type, part);
    }
  }

  void read_axes(Reader reader, const Type& tensor, size_t axis, Part part) const {
    if (axis == tensor.rank) return read(reader, tensor.element, part);
    const Polynomial& extent = tensor.extents[axis];
    const Word start = part.position * sizes_.length_of(extent);
    sizes_.note_length(extent, reader.each_item("[]", [&](Word i) {
      read_axes(reader, tensor, axis + 1, {part.leaf, start + i, true});
    }));
  }

  /// Takes the steps for the member whose number is `which`.
  void for_member(const Type& type, Word which, Part part,
                  const std::function<void(TypeId, Part)>& steps) const {
    for (size_t k = 0; k < type.members.size(); ++k) {
      when(which == k, [&] { steps(type.members[k], part); });
      part.leaf += types_.leaves(type.members[k]).size();
    }
  }

  void read_member(Reader reader, const Type& type, Word which, Part part) const {
    for_member(type, which, part, [&](TypeId member, Part at) { read(reader, member, at); });
  }

  /// Gives its number.
  Word read_name(Reader reader, const Type& type, const std::string& noun) const {
    const Slice name = reader.word();
    Word which = -1;
    for (size_t k = 0; k < type.names.size(); ++k)
      which = select(name.equals(type.names[k]), k, which);
    refuse_if(which < 0, [&](Text why) {
      why << "there is no " + noun + " `" << name << "`; there are " + data::list_of(type.names);
    });
    return which;
  }

  void read_tuple(Reader reader, const Type& type, Part part) const {
    const auto refuse = [&](Flag condition) {
      refuse_if(condition, [&](Text why) {
        why << "expected a list of " + data::counted(type.members.size(), "item");
      });
    };
    refuse(reader.each_item("[]", [&](Word i) {
      refuse(i == type.members.size());
      read_member(reader, type, i, part);
    }) != type.members.size());
  }

  void read_struct(Reader reader, const Type& type, Part part) const {
    const Word seen = zeroed_words(type.members.size());
    reader.each_item("{}", [&](Word) {
      const Word which = read_name(reader, type, "field");
      refuse_if(word_at(seen, which) != 0, [](Text why) { why << "a field is given twice"; });
      word_at(seen, which) = 1;
      reader.expect(':');
      read_member(reader, type, which, part);
    });
    for (size_t k = 0; k < type.members.size(); ++k) {
      refuse_if(word_at(seen, k) == 0,
                [&](Text why) { why << "the field `" + type.names[k] + "` is missing"; });
    }
  }

  void read_variant(Reader reader, const Type& type, Part part) const {
    const Flag has_payload = reader.takes('{');
    const Word which = read_name(reader, type, "variant");
    store(ScalarKind::U32, part, which);
    ++part.leaf;
    when(has_payload, [&] {
      reader.expect(':');
      read_member(reader, type, which, part);
      reader.takes(',');
      reader.expect('}');
    });
    for_member(type, which, part, [&](TypeId payload, Part) {
      if (types_[payload].members.empty()) return;
      refuse_if(!has_payload, [](Text why) { why << "write this variant as {\"Name\": [...]}"; });
    });
  }

  Process process_;
  const Callee& callee_;
  const TypeTable& types_;
  Word variables_;
  Word leaves_;
  Sizes sizes_;
  Cell is_filling_;
};

}  // namespace

void bind_arguments(Process process, const Callee& callee, WordList words, WordList sizes,
                    Word variables, Word leaves) {
  Binder(process, callee, variables, leaves).bind(words, sizes);
}

}  // namespace kera::aot
