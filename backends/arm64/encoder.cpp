#include "arm64/encoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "machine/bytes.h"
#include "machine/low.h"

namespace kera::arm64 {
namespace {

using machine::Assembly;
using machine::BranchCondition;
using machine::kAlways;

constexpr uint32_t kB = 0x14000000, kBl = 0x94000000, kBCond = 0x54000000, kCbz = 0x34000000;
constexpr uint32_t kAdr = 0x10000000, kLdrLiteral = 0x9C000000, kNop = 0xD503201F;
/// Until it is linked, this marks the `adr` that starts a far address.
constexpr uint32_t kFarMark = 1 << 29;
constexpr int64_t kJumpBytes = int64_t{1} << 27;

// A condition for `cbz` has a register above its lowest bit, and these.
constexpr BranchCondition kTestsZero = 0x100, kTestsWhole = 0x40;

void add_bits(uint8_t* at, uint32_t bits) { machine::merge_bits(at, 4, bits); }

uint32_t jump_bits(int64_t distance) {
  KERA_CHECK(std::abs(distance) < kJumpBytes, "an image has too much code");
  return distance >> 2 & 0x3FFFFFF;
}

uint32_t near_bits(int64_t distance) { return (distance >> 2 & 0x7FFFF) << 5; }
uint32_t adr_bits(int64_t distance) { return (distance & 3) << 29 | near_bits(distance); }
int tested_register(BranchCondition condition) { return condition >> 1 & 31; }

int branch_size(BranchCondition condition, int64_t distance) {
  return condition == kAlways || (distance >= -kNearBytes && distance < kNearBytes) ? 4 : 8;
}

/// A long branch skips a jump on the opposite condition.
void write_branch(uint8_t* at, int size, BranchCondition condition, int64_t distance) {
  if (size == 8) {
    write_branch(at, 4, condition ^ 1, 8);
    return write_branch(at + 4, 4, kAlways, distance - 4);
  }
  if (condition == kAlways) return add_bits(at, kB | jump_bits(distance));
  if (condition < kTestsZero) return add_bits(at, kBCond | near_bits(distance) | condition);
  const uint32_t whole = (condition & kTestsWhole) != 0 ? 1U << 31 : 0;
  add_bits(at,
           kCbz | whole | (condition & 1) << 24 | near_bits(distance) | tested_register(condition));
}

std::string branch_text(BranchCondition condition, int size, const std::string& label) {
  if (size == 8) return branch_text(condition ^ 1, 4, ".+8") + "\n  b " + label;
  if (condition == kAlways) return "b " + label;
  if (condition < kTestsZero)
    return fmt::format("b.{} {}", name_of(static_cast<Condition>(condition)), label);
  return fmt::format(
      "{} {}, {}", (condition & 1) == 0 ? "cbz" : "cbnz",
      general_name(tested_register(condition), (condition & kTestsWhole) != 0 ? 8 : 4), label);
}

void write_padding(uint8_t* at, int size) {
  for (int done = size % 4; done < size; done += 4) add_bits(at + done, kNop);
}

/// A near reference that does not reach is left wrong, for `compile` drops such an image.
void write_reference(uint8_t* at, int64_t distance) {
  const uint32_t opcode = uint32_t{at[3]} << 24;
  if (opcode == kBl) return add_bits(at, jump_bits(distance));
  if (opcode == kLdrLiteral) return add_bits(at, near_bits(distance));
  if (opcode == kAdr) return add_bits(at, adr_bits(distance));
  at[3] = kAdr >> 24;
  add_bits(at, adr_bits(distance & 0xFFFF));
  add_bits(at + 4, (distance >> 16 & 0xFFFF) << 5);
}

/// The immediate of an `fmov`, for a float that has few enough bits.
std::optional<int64_t> float8_of(uint64_t bits, int size) {
  const int dropped = size == 4 ? 19 : 48;
  const int repeats = 8 * size - dropped - 8;
  const uint64_t high = bits >> dropped;
  const uint64_t exponent = high >> 6 & ((2 << repeats) - 1);
  const uint64_t middle = uint64_t{1} << repeats;
  if (high << dropped != bits || (exponent != middle && exponent != middle - 1))
    return std::nullopt;
  return (high >> repeats & 0x80) | (high & 0x7F);
}

std::optional<int64_t> bytemask_of(uint64_t bits) {
  if (bits != (bits & 0x0101010101010101) * 0xFF) return std::nullopt;
  int64_t mask = 0;
  for (int i = 0; i < 8; ++i) mask |= static_cast<int64_t>(bits >> (8 * i) & 1) << i;
  return mask;
}

/// The one instruction that makes a vector of these bits, if there is one.
std::optional<Instruction> vector_immediate(uint8_t to, uint64_t bits) {
  const auto repeats = [&](int size) { return std::rotl(bits, 8 * size) == bits; };
  if (const auto mask = bytemask_of(bits)) return Instruction{Form::VMoviMask, 8, {to}, *mask};
  if (repeats(1)) return Instruction{Form::VMoviBytes, 1, {to}, static_cast<uint8_t>(bits)};
  for (const auto& [form, size] : {std::pair{Form::VMoviHalves, 2}, {Form::VMoviWords, 4}}) {
    for (const bool is_inverse : {false, true}) {
      const uint64_t wanted = is_inverse ? ~bits : bits;
      const auto step = static_cast<uint8_t>(std::countr_zero(wanted) / 8 % size);
      const uint64_t byte = wanted >> (8 * step) & 0xFF;
      if (machine::low::repeated(byte << (8 * step), size) == wanted)
        return Instruction{next_if(is_inverse, form), size, {to}, static_cast<int64_t>(byte), step};
    }
  }
  const int size = repeats(4) ? 4 : 8;
  const auto real = float8_of(bits >> (64 - 8 * size), size);
  if (!real) return std::nullopt;
  return Instruction{size == 4 ? Form::VFmovSingles : Form::VFmovDoubles, size, {to}, *real};
}

}  // namespace

BranchCondition if_zero(int reg, int size) {
  return kTestsZero | (size == 8 ? kTestsWhole : 0) | reg << 1;
}

const machine::Linkage& linkage() {
  static constexpr machine::Linkage kLinkage{.loop_alignment = 32,
                                             .branch_size = branch_size,
                                             .write_branch = write_branch,
                                             .branch_text = branch_text,
                                             .write_padding = write_padding,
                                             .write_reference = write_reference};
  return kLinkage;
}

void Encoder::put(uint32_t word, const std::string& text) {
  out_.put_little_endian(word, 4);
  out_.list(text);
  last_ = {};
}

void Encoder::encode(const Instruction& instruction) {
  put(word_of(instruction), out_.has_listing() ? text_of(instruction) : "");
  last_ = instruction;
}

bool Encoder::join_with_last(const Instruction& access) {
  const Form form = access.form;
  const bool is_load = form == Form::Ldr || form == Form::VLdr;
  const uint8_t base = access.regs[1];
  if ((!is_load && form != Form::Str && form != Form::VStr) || last_.form != form ||
      last_.size != access.size || !has_size(form + 1, access.size) || last_.regs[1] != base ||
      static_cast<Indexing>(last_.variant) != Indexing::None ||
      std::abs(access.imm - last_.imm) != access.size) {
    return false;
  }
  if (is_load && last_.regs[0] == access.regs[0]) return false;
  if (form == Form::Ldr && last_.regs[0] == base) return false;
  const auto [low, high] = std::ranges::minmax({last_, access}, {}, &Instruction::imm);
  if (!is_pair_offset(low.imm, low.size) || !out_.take_back(4)) return false;
  encode({form + 1, low.size, {low.regs[0], high.regs[0], base}, low.imm});
  return true;
}

void Encoder::access(Form form, int size, uint8_t reg, uint8_t base, int64_t offset) {
  if (!is_offset(offset, size)) {
    const int64_t rest = is_offset(offset & 0xFFF, size) ? offset & 0xFFF : 0;
    add_immediate(kScratch, base, offset - rest);
    base = kScratch;
    offset = rest;
  }
  const Instruction single{form, size, {form == Form::Prfm ? base : reg, base}, offset};
  if (!join_with_last(single)) encode(single);
}

void Encoder::add_immediate(uint8_t to, uint8_t from, int64_t value) {
  const Form form = value < 0 ? Form::SubImm : Form::AddImm;
  const int64_t size = std::abs(value);
  if (size >> 24 != 0) {
    move_immediate(kScratch, value);
    return encode({Form::AddUxtx, 8, {to, from, kScratch}});
  }
  if (size > 0xFFF) {
    encode({form, 8, {to, from}, size & ~0xFFF});
    from = to;
  }
  if ((size & 0xFFF) != 0 || from != to) encode({form, 8, {to, from}, size & 0xFFF});
}

void Encoder::move_immediate(uint8_t to, uint64_t value) {
  const int size = value >> 32 == 0 ? 4 : 8;
  const auto piece = [&](int step) { return static_cast<int64_t>(value >> (16 * step) & 0xFFFF); };
  int zeros = 0;
  int ones = 0;
  for (int step = 0; step < size / 2; ++step) {
    zeros += piece(step) == 0 ? 1 : 0;
    ones += piece(step) == 0xFFFF ? 1 : 0;
  }
  if (size / 2 - std::max(zeros, ones) > 1 && encode_bitmask(value, size))
    return encode({Form::OrrImm, size, {to, kZero}, static_cast<int64_t>(value)});
  const int64_t filler = ones > zeros ? 0xFFFF : 0;
  int step = size / 2 - 1;
  while (step > 0 && piece(step) == filler) --step;
  encode({filler == 0 ? Form::Movz : Form::Movn,
          size,
          {to},
          piece(step) ^ filler,
          static_cast<uint8_t>(step)});
  while (step-- > 0) {
    if (piece(step) != filler)
      encode({Form::Movk, size, {to}, piece(step), static_cast<uint8_t>(step)});
  }
}

void Encoder::move_vector_bits(uint8_t to, uint64_t bits) {
  if (const auto instruction = vector_immediate(to, bits)) return encode(*instruction);
  move_vector_bytes(to, machine::little_endian(bits, 16));
}

void Encoder::move_vector_bytes(uint8_t to, const std::string& bytes) {
  const machine::Label label = out_.constant(bytes, 16);
  if (reach_ == Reach::Far) {
    move_address(kScratch, label);
    return encode({Form::VLdr, 16, {to, kScratch}});
  }
  out_.refer_to(label, 0);
  put(kLdrLiteral | to, fmt::format("ldr q{}, {}", to, Assembly::name_of(label)));
}

void Encoder::move_address(uint8_t to, machine::Label label) {
  const std::string name = Assembly::name_of(label);
  out_.refer_to(label, 0);
  if (reach_ == Reach::Near) return put(kAdr | to, fmt::format("adr x{}, {}", to, name));
  put(kAdr | kFarMark | to, fmt::format("adr x{}, . + (({} - .) & 0xffff)", to, name));
  put(word_of({Form::Movz, 4, {kFarScratch}, 0, 1}),
      fmt::format("movz w{}, #:abs_g1:(({} - . + 4) & 0xffffffff)", kFarScratch, name));
  encode({Form::AddSxtw, 8, {to, to, kFarScratch}});
}

void Encoder::call(machine::Label function) {
  out_.refer_to(function, 0);
  put(kBl, "bl " + Assembly::name_of(function));
}

}  // namespace kera::arm64
