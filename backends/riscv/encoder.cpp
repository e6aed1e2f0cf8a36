#include "riscv/encoder.h"

#include <bit>

#include "base/error.h"
#include "machine/bytes.h"

namespace kera::riscv {
namespace {

using machine::Assembly;
using machine::Label;

constexpr uint32_t kUnmasked = 1 << 25;

bool is_in_range(char letter, int32_t value, const Instruction& instruction) {
  if (letter == 'j' || letter == 'o' || letter == 'q') return fits_signed(value, 12);
  if (letter == '*' && instruction.source == 'i' && info(instruction.form).has('i'))
    return fits_signed(value, 5);
  const int bits = letter == 'u' ? 20 : letter == 'y' ? 8 : letter == '>' ? 6 : 5;
  return value >= 0 && value < 1 << bits;
}

uint32_t field(char letter, int32_t value) {
  switch (letter) {
    case 'd':
    case 'D':
    case 'a': return slice(value, 4, 0, 7);
    case 'R': return slice(value, 4, 0, 27);
    case 'u':
    case 'm': return slice(value, 19, 0, 12);
    case 'q': return slice(value, 11, 5, 25) | slice(value, 4, 0, 7);
    case 's':
    case 'S':
    case 'b':
    case 'p':
    case 'k':
    case '*': return slice(value, 4, 0, 15);
    default: return slice(value, 11, 0, 20);
  }
}

/// What the kind of source adds to funct3.
uint32_t source_bits(const FormInfo& form, char source) {
  KERA_CHECK(form.has(source) || (source == 'i' && form.has('u')),
             "a form cannot take that source");
  return (source == 'v' ? 0 : source == 'i' ? 3 : 4) << 12;
}

uint32_t word_of(const Instruction& instruction) {
  const FormInfo& form = info(instruction.form);
  uint32_t word = form.bits;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const char letter = form.operands[i];
    KERA_CHECK(is_in_range(letter, instruction.operands[i], instruction),
               "an operand does not fit its field");
    word |= field(letter, instruction.operands[i]);
    if (letter == '*') word |= source_bits(form, instruction.source);
  }
  if (!instruction.is_masked && !form.has('0')) return word;
  KERA_CHECK(form.has('M') || form.has('0'), "a form cannot be masked");
  return word & ~kUnmasked;
}

}  // namespace

void Encoder::encode(const Instruction& instruction) {
  const uint32_t word = word_of(instruction);
  const std::optional<uint16_t> half = compress(instruction);
  out_.put_little_endian(half ? *half : word, half ? 2 : 4);
  if (out_.has_listing()) out_.list(to_text(instruction));
}

void Encoder::move(int to, int from) {
  if (to != from) encode({Form::Addi, {to, from, 0}});
}

void Encoder::load_immediate(int to, int64_t value) {
  const auto low = static_cast<int32_t>(sign_extended(value, 12));
  if (value == low) return encode({Form::Addi, {to, kZero, low}});
  if (fits_signed(value, 32)) {
    encode({Form::Lui, {to, static_cast<int32_t>(slice(value - low, 31, 12, 0))}});
    if (low != 0) encode({Form::Addiw, {to, to, low}});
    return;
  }
  const auto bits = static_cast<uint64_t>(value);
  if (const int zeros = std::countr_zero(bits); fits_signed(value >> zeros, 12)) {
    load_immediate(to, value >> zeros);
    return encode({Form::Slli, {to, to, zeros}});
  }
  if (std::has_single_bit(bits + 1)) {
    load_immediate(to, -1);
    return encode({Form::Srli, {to, to, std::countl_zero(bits)}});
  }
  load_pooled(Form::Ld, to, bits, 8);
}

void Encoder::add_immediate(int to, int from, int64_t value) {
  if (value == 0) return move(to, from);
  if (fits_signed(value, 12)) return encode({Form::Addi, {to, from, static_cast<int32_t>(value)}});
  load_immediate(kScratch, value);
  encode({Form::Add, {to, from, kScratch}});
}

void Encoder::put_pair(int through, Label label, uint32_t second) {
  constexpr uint32_t kAuipc = 0x17;
  out_.refer_to(label, 0);
  out_.put_little_endian(kAuipc | field('d', through), 4);
  out_.put_little_endian(second | field('s', through), 4);
}

void Encoder::load_address(int to, Label label) {
  put_pair(to, label, word_of({Form::Addi, {to}}));
  if (out_.has_listing()) out_.list("lla " + general_name(to) + ", " + Assembly::name_of(label));
}

void Encoder::load_pooled(Form form, int to, uint64_t bits, int bytes) {
  const Label label = out_.constant(machine::little_endian(bits, bytes), bytes);
  const bool is_real = info(form).operands.front() == 'D';
  put_pair(is_real ? kScratch : to, label, word_of({form, {to}}));
  if (!out_.has_listing()) return;
  out_.list(std::string(info(form).mnemonic) + " " + (is_real ? real_name(to) : general_name(to)) +
            ", " + Assembly::name_of(label) + (is_real ? ", " + general_name(kScratch) : ""));
}

void Encoder::call(Label label) {
  put_pair(kRa, label, info(Form::Jalr).bits);
  if (out_.has_listing()) out_.list("call " + Assembly::name_of(label));
}

}  // namespace kera::riscv
