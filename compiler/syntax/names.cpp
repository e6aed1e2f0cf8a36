#include "syntax/names.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/utf8.h"

namespace kera::syntax {
namespace {

/// A character that leaves no mark has no category here: it would let two names look alike.
int visible_category(char32_t c) {
  if (!is_unicode_scalar(c)) return UTF8PROC_CATEGORY_CN;
  const utf8proc_property_t* property = utf8proc_get_property(static_cast<utf8proc_int32_t>(c));
  if (property->ignorable) return UTF8PROC_CATEGORY_CN;
  return property->category;
}

}  // namespace

bool starts_name(char32_t c) {
  if (c < 0x80) return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  const int category = visible_category(c);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         category == UTF8PROC_CATEGORY_NL;
}

bool continues_name(char32_t c) {
  if (starts_name(c)) return true;
  if (c < 0x80) return c >= '0' && c <= '9';
  const int category = visible_category(c);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
         category == UTF8PROC_CATEGORY_ND || category == UTF8PROC_CATEGORY_PC;
}

std::string normalise_name(std::string_view name) {
  if (std::ranges::all_of(name, [](char c) { return (c & 0x80) == 0; })) return std::string(name);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, &std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  if (length < 0) return std::string(name);
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(length)};
}

}  // namespace kera::syntax
