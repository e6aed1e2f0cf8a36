// Puts sections into a file and takes them out again, trusting no offset or length.
#include "keg/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/sha3.h"

namespace kera::keg {
namespace {

constexpr size_t kHeaderSize = 20;
constexpr size_t kEntrySize = 20;
constexpr size_t kTagSize = 4;

void append_fixed(std::string& out, uint64_t value, size_t size) {
  for (size_t i = 0; i < size; ++i) out += static_cast<char>(value >> (8 * i));
}

uint64_t fixed_at(std::string_view bytes, size_t offset, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) {
    value |= uint64_t{static_cast<uint8_t>(bytes[offset + i])} << (8 * i);
  }
  return value;
}

Digest file_hash(std::string_view covered) {
  Sha3 hasher;
  hasher.update(std::string_view("kera.keg\0", 9));
  hasher.update(covered);
  return hasher.finish();
}

bool is_tag(std::string_view tag) {
  return std::ranges::all_of(tag, [](char c) {
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
  });
}

/// The file without its hash.
std::string_view checked_body(std::string_view file) {
  if (!file.starts_with(kMagic)) throw Malformed("not a .keg file: it does not begin with KEG\\0");
  if (file.size() < kHeaderSize + Digest::kSize) throw Malformed("the file is truncated");
  if (const uint64_t version = fixed_at(file, 4, 4); version != kVersion) {
    unknown(fmt::format("format version {}", version));
  }
  if (const uint64_t size = fixed_at(file, 8, 8); size != file.size()) {
    throw Malformed(fmt::format("the file is {}: it has {} bytes, and its header says {}",
                                file.size() < size ? "truncated" : "too long", file.size(), size));
  }
  const std::string_view body = file.substr(0, file.size() - Digest::kSize);
  if (file_hash(body).bytes() != file.substr(body.size())) {
    throw Malformed("the file is corrupted: its contents do not match its hash");
  }
  return body;
}

}  // namespace

void unknown(std::string_view what) {
  throw Malformed(fmt::format("{} is unknown; the file may need a newer version of Kera", what));
}

std::string assemble(const std::vector<Section>& sections) {
  std::string table;
  size_t offset = kHeaderSize + kEntrySize * sections.size();
  for (const Section& section : sections) {
    table += section.tag;
    append_fixed(table, offset, 8);
    append_fixed(table, section.bytes.size(), 8);
    offset += section.bytes.size();
  }
  std::string file(kMagic);
  append_fixed(file, kVersion, 4);
  append_fixed(file, offset + Digest::kSize, 8);
  append_fixed(file, sections.size(), 4);
  file += table;
  for (const Section& section : sections) file += section.bytes;
  return file.append(file_hash(file).bytes());
}

std::vector<Section> disassemble(std::string_view file) {
  const std::string_view body = checked_body(file);
  const uint64_t count = fixed_at(body, 16, 4);
  uint64_t offset = kHeaderSize + kEntrySize * count;
  if (offset > body.size()) throw Malformed("the section table is longer than the file");
  std::vector<Section> sections;
  std::set<std::string_view> tags;
  for (size_t entry = kHeaderSize; sections.size() < count; entry += kEntrySize) {
    const std::string_view tag = body.substr(entry, kTagSize);
    const uint64_t size = fixed_at(body, entry + 12, 8);
    if (!is_tag(tag) || !tags.insert(tag).second) {
      throw Malformed("a section's tag is malformed or repeated");
    }
    if (fixed_at(body, entry + 4, 8) != offset || size > body.size() - offset) {
      throw Malformed(fmt::format("section {} is not where the table says", tag));
    }
    sections.push_back({tag, body.substr(offset, size)});
    offset += size;
  }
  if (offset != body.size()) throw Malformed("there are bytes outside every section");
  return sections;
}

uint64_t Cursor::number() {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes(1)[0]);
    if (shift == 63 && byte > 1) fail("a number does not fit in 64 bits");
    if (shift > 0 && byte == 0) fail("a number is not in its shortest form");
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

uint32_t Cursor::number32() {
  const uint64_t value = number();
  if (value > UINT32_MAX) fail("a number does not fit in 32 bits");
  return static_cast<uint32_t>(value);
}

size_t Cursor::count() {
  const uint64_t value = number();
  if (value > rest_.size()) fail("a list is longer than the section");
  return value;
}

size_t Cursor::index(size_t size) {
  const uint64_t value = number();
  if (value >= size) fail("a reference is to no earlier record");
  return value;
}

std::string_view Cursor::bytes(size_t size) {
  if (size > rest_.size()) fail("it ends inside a record");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

void Cursor::finish() const {
  if (!rest_.empty()) fail("there are bytes after its last record");
}

void Cursor::fail(std::string_view problem) const {
  throw Malformed(fmt::format("section {} is malformed: {}", tag_, problem));
}

}  // namespace kera::keg
