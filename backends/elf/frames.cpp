#include "elf/frames.h"

#include "elf/file.h"
#include "elf/machines.h"
#include "machine/bytes.h"
#include "machine/unwind.h"

namespace kera::elf {
namespace {

using machine::Unwind;

// DW_EH_PE_*
constexpr char kUnsigned4 = 0x03, kDistanceFromField = 0x1B, kDistanceFromIndex = 0x3B;
/// A record's length and the way to its common record come before its function's address.
constexpr size_t kAddressField = 8;

std::string word(uint64_t value) { return bytes_of(static_cast<uint32_t>(value)); }

}  // namespace

Frames::Frames(const std::vector<machine::Symbol>& symbols, Machine machine) : symbols_(symbols) {
  const MachineFacts& facts = facts_of(machine);
  // Version 1, an augmentation that gives the form of addresses, and a code factor of 1.
  std::string common = word(0) + std::string{1, 'z', 'R', 0, 1};
  common += machine::signed_leb(machine::kUnwindDataFactor);
  common += std::string{static_cast<char>(facts.return_address), 1, kDistanceFromField};
  common += Unwind::frame_at(facts.stack_pointer, facts.pushed_bytes).bytes();
  if (facts.pushed_bytes != 0)
    common += Unwind::saved(facts.return_address, -facts.pushed_bytes).bytes();
  add_record(std::move(common));
  for (const machine::Symbol& symbol : symbols) {
    fields_.push_back(bytes_.size() + kAddressField);
    add_record(word(bytes_.size() + 4) + word(0) + word(symbol.bytes) + '\0' + symbol.unwind);
  }
}

void Frames::add_record(std::string body) {
  while (body.size() % 8 != 4) body += '\0';
  bytes_ += word(body.size()) + body;
}

std::string Frames::linked(uint64_t frames, uint64_t text) const {
  std::string bytes = bytes_ + word(0);
  for (size_t k = 0; k < fields_.size(); ++k)
    bytes.replace(fields_[k], 4, word(text + symbols_[k].offset - frames - fields_[k]));
  return bytes;
}

std::string Frames::index(uint64_t index, uint64_t frames, uint64_t text) const {
  std::string bytes{1, kDistanceFromField, kUnsigned4, kDistanceFromIndex};
  bytes += word(frames - index - 4) + word(fields_.size());
  for (size_t k = 0; k < fields_.size(); ++k) {
    bytes += word(text + symbols_[k].offset - index);
    bytes += word(frames + fields_[k] - kAddressField - index);
  }
  return bytes;
}

}  // namespace kera::elf
