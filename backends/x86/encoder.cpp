#include "x86/encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "machine/bytes.h"

namespace kera::x86 {
namespace {

using Immediate = FormInfo::Immediate;
using machine::Assembly;

constexpr bool fits_byte(int64_t value) { return value == static_cast<int8_t>(value); }
constexpr int bit(int number, int position) { return number >> position & 1; }

/// One instruction's operands, sorted into the fields that hold them.
class Fields {
 public:
  Fields(const Instruction& instruction, Assembly& out)
      : instruction_(instruction), form_(info(instruction.form)), out_(out), reg_(form_.digit) {
    for (int i = 0; i < form_.operand_count; ++i) place(form_.operands[i], instruction.operands[i]);
    if (rm_.index != Operand::kAbsent) index_ = rm_.index;
    choose_immediate();
  }

  Encoding encoding(Isa isa) const {
    if (form_.is_general) return form_.has_legacy ? Encoding::Legacy : Encoding::Vex;
    if (isa == Isa::Sse2) return Encoding::Legacy;
    const bool is_extended = instruction_.size == 64 || instruction_.mask != 0 ||
                             rm_.is_broadcast || ((reg_ | vvvv_ | rm_.number | index_) & 16) != 0;
    return is_extended || !form_.has_vex ? Encoding::Evex : Encoding::Vex;
  }

  void write(Encoding encoding) {
    switch (encoding) {
      case Encoding::Legacy: write_legacy_prefix(); break;
      case Encoding::Vex: write_vex_prefix(); break;
      case Encoding::Evex: write_evex_prefix(); break;
    }
    out_.put(opcode_);
    if (!rm_.is_memory) {
      write_modrm(3, rm_.number);
    } else {
      const int unit = rm_.is_broadcast ? form_.broadcast_bytes : memory_bytes_;
      write_memory(encoding == Encoding::Evex ? unit : 1);
    }
    out_.put_little_endian(imm_, imm_bytes_);
  }

 private:
  void place(OperandSpec spec, const Operand& operand) {
    KERA_CHECK(operand.is_memory ? spec.takes_memory() : spec.field != 'p',
               "an x86 operand is of the wrong kind");
    // Without REX, byte registers 4 to 7 would be ah to bh.
    needs_rex_ |= spec.type == 'b' && !operand.is_memory && operand.number >= kRsp;
    is_wide_ |= spec.type == 'g' && instruction_.size == 8;
    switch (spec.field) {
      case 'r': reg_ = operand.number; break;
      case 'v': vvvv_ = operand.number; break;
      case 'i':
        imm_ = operand.number << 4;
        imm_bytes_ = 1;
        break;
      default: rm_ = operand; memory_bytes_ = spec.bytes(instruction_.size);
    }
  }

  void choose_immediate() {
    opcode_ = form_.opcode;
    if (form_.immediate == Immediate::None || form_.immediate == Immediate::Cl) return;
    imm_ = instruction_.imm;
    if (form_.immediate == Immediate::Condition) {
      opcode_ += imm_;
    } else if (form_.immediate == Immediate::Shortest && fits_byte(imm_)) {
      opcode_ += 2;
      imm_bytes_ = 1;
    } else {
      imm_bytes_ = form_.immediate == Immediate::Byte ? 1 : 4;
    }
  }

  int extension_bits() const {
    return bit(reg_, 3) << 2 | bit(index_, 3) << 1 | bit(rm_.number, 3);
  }

  void write_legacy_prefix() {
    constexpr uint8_t kPrefixes[] = {0, 0x66, 0xF3, 0xF2};
    KERA_CHECK(form_.has_legacy, "an instruction is newer than SSE2");
    if (form_.prefix != 0) out_.put(kPrefixes[form_.prefix]);
    const int rex = (form_.w || is_wide_ ? 8 : 0) | extension_bits();
    if (rex != 0 || needs_rex_) out_.put(0x40 | rex);
    if (form_.map != 0) out_.put(0x0F);
  }

  void write_vex_prefix() {
    const bool is_long = form_.vex_l || instruction_.size == 32;
    const bool w = form_.w || is_wide_;
    const int tail = (~vvvv_ & 15) << 3 | (is_long ? 4 : 0) | form_.prefix;
    if (form_.map == 1 && !w && (extension_bits() & 3) == 0) {
      out_.put(0xC5);
      out_.put(bit(~reg_, 3) << 7 | tail);
      return;
    }
    out_.put(0xC4);
    out_.put((~extension_bits() & 7) << 5 | form_.map);
    out_.put((w ? 0x80 : 0) | tail);
  }

  void write_evex_prefix() {
    KERA_CHECK(form_.has_evex, "an instruction has no EVEX form");
    const int high_rm = rm_.is_memory ? 0 : bit(rm_.number, 4) << 1;
    const int high_v = bit(form_.index_type != 0 ? index_ : vvvv_, 4);
    out_.put(0x62);
    out_.put((~(extension_bits() | high_rm) & 7) << 5 | bit(~reg_, 4) << 4 | form_.map);
    out_.put((form_.evex_w ? 0x80 : 0) | (~vvvv_ & 15) << 3 | 4 | form_.prefix);
    out_.put((instruction_.zeroes ? 0x80 : 0) | (instruction_.size / 32) << 5 |
             (rm_.is_broadcast ? 0x10 : 0) | (high_v ^ 1) << 3 | instruction_.mask);
  }

  void write_modrm(int mode, int rm) { out_.put(mode << 6 | (reg_ & 7) << 3 | (rm & 7)); }

  /// A one-byte displacement counts in units.
  void write_memory(int unit) {
    const int32_t displacement = rm_.displacement;
    if (rm_.label) {
      write_modrm(0, kRbp);
      out_.refer_to(rm_.label, int64_t{displacement} - 4 - imm_bytes_);
      return out_.put_little_endian(0, 4);
    }
    const int base = rm_.number & 7;
    const bool is_short = displacement % unit == 0 && fits_byte(displacement / unit);
    const int mode = displacement == 0 && base != kRbp ? 0 : is_short ? 1 : 2;
    const bool has_index = rm_.index != Operand::kAbsent;
    write_modrm(mode, has_index ? kRsp : base);
    if (has_index || base == kRsp) {
      out_.put(std::countr_zero(rm_.scale) << 6 | (has_index ? index_ & 7 : kRsp) << 3 | base);
    }
    if (mode == 1) out_.put(displacement / unit);
    if (mode == 2) out_.put_little_endian(displacement, 4);
  }

  const Instruction& instruction_;
  const FormInfo& form_;
  Assembly& out_;
  int reg_;
  int vvvv_ = 0;
  int index_ = 0;
  Operand rm_;
  int memory_bytes_ = 1;
  bool is_wide_ = false;
  bool needs_rex_ = false;
  int opcode_ = 0;
  int32_t imm_ = 0;
  int imm_bytes_ = 0;
};

void write_distance(uint8_t* at, int64_t distance) { machine::merge_bits(at, 4, distance); }

int branch_size(machine::BranchCondition condition, int64_t distance) {
  return fits_byte(distance - 2) ? 2 : condition == machine::kAlways ? 5 : 6;
}

void write_branch(uint8_t* at, int size, machine::BranchCondition condition, int64_t distance) {
  const bool is_jump = condition == machine::kAlways;
  if (size == 2) {
    at[0] = is_jump ? 0xEB : 0x70 + condition;
    at[1] = static_cast<uint8_t>(distance - size);
    return;
  }
  at[0] = is_jump ? 0xE9 : 0x0F;
  if (!is_jump) at[1] = 0x80 + condition;
  write_distance(at + size - 4, distance - size);
}

std::string branch_text(machine::BranchCondition condition, int /*size*/,
                        const std::string& label) {
  return std::string(jump_name(condition)) + " " + label;
}

void write_padding(uint8_t* at, int size) {
  constexpr int kLongest = 10;
  constexpr uint8_t kNops[kLongest][kLongest] = {{0x90},
                                                 {0x66, 0x90},
                                                 {0x0F, 0x1F},
                                                 {0x0F, 0x1F, 0x40},
                                                 {0x0F, 0x1F, 0x44},
                                                 {0x66, 0x0F, 0x1F, 0x44},
                                                 {0x0F, 0x1F, 0x80},
                                                 {0x0F, 0x1F, 0x84},
                                                 {0x66, 0x0F, 0x1F, 0x84},
                                                 {0x66, 0x2E, 0x0F, 0x1F, 0x84}};
  for (; size > 0; size -= kLongest, at += kLongest) {
    const int length = std::min(size, kLongest);
    std::memcpy(at, kNops[length - 1], length);
    if (length == size) break;
  }
}

}  // namespace

const machine::Linkage& linkage() {
  static constexpr machine::Linkage kLinkage{32,          branch_size,   write_branch,
                                             branch_text, write_padding, write_distance};
  return kLinkage;
}

void Encoder::encode(const Instruction& instruction) {
  Fields fields(instruction, out_);
  const Encoding encoding = fields.encoding(isa_);
  KERA_CHECK(encoding != Encoding::Evex || isa_ == Isa::Avx512, "an instruction needs AVX-512");
  fields.write(encoding);
  if (out_.has_listing()) out_.list(to_text(instruction, encoding));
}

void Encoder::opcode_with_register(uint8_t opcode, int reg, bool is_wide) {
  if (is_wide || reg >= kR8) out_.put(0x40 | (is_wide ? 8 : 0) | bit(reg, 3));
  out_.put(opcode + (reg & 7));
}

void Encoder::move_immediate(int reg, uint64_t value) {
  const bool is_wide = value >> 32 != 0;
  if (is_wide && static_cast<int64_t>(value) == static_cast<int32_t>(value)) {
    return encode({Form::MovImm, 8, {Operand::reg(reg)}, static_cast<int32_t>(value)});
  }
  opcode_with_register(0xB8, reg, is_wide);
  out_.put_little_endian(value, is_wide ? 8 : 4);
  if (out_.has_listing()) {
    out_.list("mov " + general_name(reg, is_wide ? 8 : 4) + ", " + std::to_string(value));
  }
}

void Encoder::push(int reg) {
  opcode_with_register(0x50, reg, false);
  out_.list("push " + general_name(reg, 8));
}

void Encoder::pop(int reg) {
  opcode_with_register(0x58, reg, false);
  out_.list("pop " + general_name(reg, 8));
}

void Encoder::call(machine::Label target) {
  out_.put(0xE8);
  out_.refer_to(target, -4);
  out_.put_little_endian(0, 4);
  out_.list("call " + Assembly::name_of(target));
}

void Encoder::ret() {
  out_.put(0xC3);
  out_.list("ret");
}

void Encoder::zero_upper() {
  out_.put_little_endian(0x77F8C5, 3);
  out_.list("vzeroupper");
}

void Encoder::extend_sign(int size) {
  opcode_with_register(0x99, 0, size == 8);
  out_.list(size == 8 ? "cqo" : "cdq");
}

}  // namespace kera::x86
