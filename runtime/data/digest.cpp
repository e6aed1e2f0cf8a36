#include "runtime/data/digest.h"

#include <algorithm>
#include <cstring>

#include "base/sha3.h"

namespace kera {
namespace {

class Message {
 public:
  explicit Message(std::string_view domain) { text(domain); }

  void number(uint64_t value) { hasher_.update(&value, sizeof value); }
  void text(std::string_view bytes) {
    number(bytes.size());
    hasher_.update(bytes);
  }
  void digest(const Digest& digest) { hasher_.update(digest.bytes()); }

  void array(const Array& array) {
    number(array.shape().size());
    for (const int64_t extent : array.shape()) number(extent);
    // An argument may hold any NaN, so the elements go through a copy, a piece at a time.
    constexpr int64_t kPiece = 8192;
    const int64_t size = byte_size(array.kind());
    for (int64_t start = 0; start < array.count(); start += kPiece) {
      Array piece(array.kind(), {std::min(kPiece, array.count() - start)});
      std::memcpy(piece.data(), array.data() + (start * size), piece.size_in_bytes());
      piece.canonicalize();
      hasher_.update(piece.data(), piece.size_in_bytes());
    }
  }

  Digest finish() { return hasher_.finish(); }

 private:
  Sha3 hasher_;
};

/// Not `TypeTable::to_string`, which is for people and free to change.
std::string spelling(const TypeTable& types, TypeId id) {
  const Type& type = types[id];
  if (type.kind == TypeKind::Scalar) return std::string(name_of(type.scalar));
  if (type.kind == TypeKind::Str) return "str";
  if (type.kind == TypeKind::Tensor) {
    return spelling(types, type.element) + "[" + std::to_string(type.rank) + "]";
  }
  std::string members;
  for (size_t i = 0; i < type.members.size(); ++i) {
    if (i > 0) members += ',';
    if (type.kind != TypeKind::Tuple) members += type.names[i] + ":";
    members += spelling(types, type.members[i]);
  }
  if (type.kind == TypeKind::Tuple) return "(" + members + ")";
  return type.kind == TypeKind::Struct ? "{" + members + "}" : "<" + members + ">";
}

Digest digest_of(const TypeTable& types, const Value& value) {
  Message message("kera.value");
  message.text(spelling(types, value.type));
  for (const Array& leaf : value.leaves) message.array(leaf);
  return message.finish();
}

}  // namespace

std::string value_digest(const TypeTable& types, const Value& value) {
  return digest_of(types, value).hex();
}

std::string run_digest(const TypeTable& types, std::span<const Result> results,
                       std::string_view printed, bool trapped) {
  Message message("kera.run");
  message.number(trapped ? 1 : 0);
  message.text(printed);
  message.number(results.size());
  for (const Result& result : results) message.digest(digest_of(types, result.value));
  return message.finish().hex();
}

}  // namespace kera
