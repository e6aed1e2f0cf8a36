// Writes allocated instructions, moves and frames.
#include <algorithm>
#include <utility>

#include "base/error.h"
#include "machine/bytes.h"
#include "x86/encoder.h"
#include "x86/patterns.h"

namespace kera::x86 {
namespace {

using namespace machine;  // NOLINT(google-build-using-namespace)

constexpr int64_t kPageBytes = 4096;
constexpr int kStackAlignment = 16;

Operand reg(Reg physical) { return Operand::reg(number_of(physical)); }
bool repeats_every_four(uint64_t bits) { return bits >> 32 == (bits & UINT32_MAX); }

/// The truth table that gives the same function once two of the three operands have changed places.
int swap_in_table(int table, int first, int second) {
  int swapped = 0;
  for (int row = 0; row < 8; ++row) {
    const int both = 4 >> first | 4 >> second;
    const bool differ = (row & both) != 0 && (row & both) != both;
    swapped |= (table >> (differ ? row ^ both : row) & 1) << row;
  }
  return swapped;
}

class X86Writer final : public Writer {
 public:
  X86Writer(const Unit& unit, Assembly& out, Isa isa)
      : unit_(unit), out_(out), encoder_(out, isa), isa_(isa) {
    const Frame& frame = unit.frame;
    is_realigned_ = frame.alignment > kStackAlignment;
    stack_bytes_ = round_up(frame.bytes, 8);
    if (is_realigned_) {
      stack_bytes_ = round_up(stack_bytes_ + 8, frame.alignment);
    } else if (frame.makes_calls || frame.alignment == kStackAlignment) {
      const int64_t pushed = 8 * (std::ssize(frame.saved) + 1);
      stack_bytes_ = round_up(stack_bytes_ + pushed, kStackAlignment) - pushed;
    }
  }

  void write_prologue() override {
    int64_t pushed = 8;
    for (const Reg saved : unit_.frame.saved) {
      encoder_.push(saved);
      frame_is_at(kRsp, pushed += 8);
      out_.describe(Unwind::saved(dwarf_number(saved), -pushed));
    }
    int64_t rest = stack_bytes_;
    const bool probes = rest > kPageBytes / 2;
    if (is_realigned_ || probes) {
      put({Form::Mov, 8, {reg(kRax), reg(kRsp)}});
      frame_is_at(kRax, pushed);
    }
    if (is_realigned_) put({Form::AndImm, 8, {reg(kRsp), reg(kRsp)}, -unit_.frame.alignment});
    if (probes) {
      probe_pages(rest / (kPageBytes / 2));
      rest %= kPageBytes / 2;
    }
    adjust_stack(-rest);
    if (!is_realigned_) return frame_is_at(kRsp, pushed + stack_bytes_);
    put({Form::Store, 8, {old_stack_pointer(), reg(kRax)}});
    out_.describe(Unwind::frame_behind(dwarf_number(kRsp), stack_bytes_ - 8, pushed));
  }

  void write_move(const Move& move) override {
    if (move.from.kind == Place::Kind::Recipe) {
      return materialise(move.to.reg(), unit_.code.virtuals[move.from.index]);
    }
    constexpr PerBank<Form> kLoads{{Form::Mov, Form::Movaps, Form::Kmov}};
    constexpr PerBank<Form> kStores{{Form::Store, Form::MovapsStore, Form::KmovStore}};
    put({(move.to.is_register() ? kLoads : kStores)[move.bank],
         move.bytes,
         {place(move.to), place(move.from)}});
  }

  BranchCondition write(const Instr& instr) override {
    if (instr.effect == Effect::Call) {
      write_call(instr);
    } else if (instr.effect == Effect::Return) {
      write_return(instr);
    } else {
      write_pattern(instr);
    }
    return instr.condition;
  }

 private:
  void put(const Instruction& instruction) { encoder_.encode(instruction); }

  // ---- Frames and calls ----

  void frame_is_at(int base, int64_t offset) {
    out_.describe(Unwind::frame_at(dwarf_number(base), offset));
  }

  Operand old_stack_pointer() const { return Operand::at(kRsp, stack_bytes_ - 8); }

  void adjust_stack(int64_t bytes) {
    if (bytes != 0) put({Form::AddImm, 8, {reg(kRsp), reg(kRsp)}, static_cast<int32_t>(bytes)});
  }

  /// Touches the stack every half page, so that neither this frame nor the next steps over a guard.
  void probe_pages(int64_t count) {
    encoder_.move_immediate(kR11, count);
    const Label again = out_.new_label();
    out_.bind(again);
    adjust_stack(-kPageBytes / 2);
    put({Form::Test, 4, {Operand::at(kRsp, 0), reg(kRax)}});
    put({Form::AddImm, 4, {reg(kR11), reg(kR11)}, -1});
    out_.branch(kNotEqual, again);
  }

  void write_call(const Instr& instr) {
    if (isa_ != Isa::Sse2) encoder_.zero_upper();
    if (!instr.in.back()) return encoder_.call(unit_.functions.at(instr.imm));
    put({Form::CallIndirect, 8, {reg(instr.regs.back())}});
  }

  void write_return(const Instr& instr) {
    copy(reg(kRax), reg(instr.regs[0]), 8);
    if (isa_ != Isa::Sse2) encoder_.zero_upper();
    out_.describe(Unwind::remember());
    if (is_realigned_) {
      put({Form::Mov, 8, {reg(kRsp), old_stack_pointer()}});
    } else {
      adjust_stack(stack_bytes_);
    }
    const std::vector<Reg>& saved = unit_.frame.saved;
    for (int64_t left = std::ssize(saved); left >= 0; --left) {
      frame_is_at(kRsp, 8 * (left + 1));
      if (left > 0) encoder_.pop(saved[left - 1]);
    }
    encoder_.ret();
    out_.describe(Unwind::recall());
  }

  // ---- Operands ----

  Operand place(Place where) const {
    if (where.is_register()) return reg(where.reg());
    return Operand::at(kRsp, unit_.allocation.slot_offsets[where.index]);
  }

  Operand pooled(const Virtual& value, int bytes) {
    std::string data = value.recipe == Recipe::Table ? unit_.code.tables[value.imm]
                                                     : little_endian(value.imm, bytes);
    data.resize(std::max<size_t>(data.size(), bytes));
    return Operand::at(out_.constant(data, static_cast<int>(data.size())));
  }

  Operand address_of(const Virtual& value) const {
    switch (value.recipe) {
      case Recipe::FrameAddress: return Operand::at(kRsp, unit_.frame.own_offset + value.imm);
      case Recipe::DataAddress: return Operand::at(unit_.data.at(value.imm));
      default: return Operand::at(unit_.functions.at(value.imm));
    }
  }

  Operand address(const Instr& instr) const {
    Operand operand = instr.fixed_base ? address_of(unit_.code[instr.fixed_base])
                                       : Operand::at(number_of(instr.regs[Instr::kBase]), 0);
    operand.displacement += instr.displacement;
    operand.is_broadcast = (instr.modifiers & kBroadcast) != 0;
    if (instr.in[Instr::kIndex]) {
      operand.index = number_of(instr.regs[Instr::kIndex]);
      operand.scale = instr.scale;
    }
    return operand;
  }

  Operand source(const Instr& instr, int position) {
    if (position == instr.address_at) return address(instr);
    if (!instr.in[position]) return {};
    if (instr.regs[position] != kNoReg) return reg(instr.regs[position]);
    const Virtual& value = unit_.code[instr.in[position]];
    if (value.recipe == Recipe::None) return place({Place::Kind::Slot, instr.in[position].index});
    const FormInfo& form = info(static_cast<Form>(instr.opcode));
    if (isa_ == Isa::Avx512 && value.recipe == Recipe::Bits &&
        (form.broadcast_bytes == 8 ||
         (form.broadcast_bytes == 4 && repeats_every_four(value.imm)))) {
      Operand operand = pooled(value, form.broadcast_bytes);
      operand.is_broadcast = true;
      return operand;
    }
    return pooled(value, form.operands[form.memory_operand()].bytes(instr.size));
  }

  // ---- Values from nothing ----

  void clear_vector(Operand vector) { put({Form::Xorps, 16, {vector, vector, vector}}); }

  void materialise_vector(Operand to, const Virtual& value) {
    const bool is_bits = value.recipe == Recipe::Bits;
    if (is_bits && value.imm == 0) return clear_vector(to);
    if (is_bits && value.imm == -1 && isa_ != Isa::Avx512) {
      return put({Form::Pcmpeqd, value.bytes, {to, to, to}});
    }
    if (!is_bits || isa_ == Isa::Sse2) {
      return put({Form::Movaps, value.bytes, {to, pooled(value, value.bytes)}});
    }
    const bool is_short = repeats_every_four(value.imm);
    put({is_short ? Form::Broadcastss : Form::Pbroadcastq,
         value.bytes,
         {to, pooled(value, is_short ? 4 : 8)}});
  }

  void materialise(Reg physical, const Virtual& value) {
    const Operand to = reg(physical);
    if (value.bank == Bank::Vector) return materialise_vector(to, value);
    if (value.bank == Bank::Mask) {
      if (value.imm != 0 && value.imm != -1) return put({Form::Kmov, 8, {to, pooled(value, 8)}});
      return put(
          {value.imm == 0 ? Form::Kxor : Form::Kxnor, 8, {to, Operand::reg(0), Operand::reg(0)}});
    }
    if (value.recipe != Recipe::Bits) return put({Form::Lea, 8, {to, address_of(value)}});
    if (value.imm == 0) return put({Form::Xor, 4, {to, to, to}});
    encoder_.move_immediate(to.number, value.imm);
  }

  // ---- Patterns ----

  using Sources = std::array<Operand, 4>;

  void copy(Operand to, Operand from, int size) {
    if (!to.is(from)) put({Form::Mov, size, {to, from}});
  }

  /// Which of the first three operands shares the result's register.
  static int tied_source(const Instr& instr) {
    for (int i = 0; i < 3; ++i) {
      if ((instr.tied >> i & 1) != 0 && instr.in[i] && instr.regs[i] == instr.result_reg) return i;
    }
    internal_error("no operand is tied to the result");
  }

  void write_sum(const Instr& instr, Operand to, Operand a, Operand b) {
    const auto form = static_cast<Form>(instr.opcode);
    if (form == Form::AddImm) {
      if (to.is(a)) return put({form, instr.size, {to, to}, instr.imm});
      return put({Form::Lea, instr.size, {to, Operand::at(a.number, instr.imm)}});
    }
    if (to.is(b) || a.is_memory) std::swap(a, b);
    if (to.is(a) || b.is_memory) {
      copy(to, a, instr.size);
      return put({form, instr.size, {to, to, b}});
    }
    Operand sum = Operand::at(a.number, 0);
    sum.index = b.number;
    put({Form::Lea, instr.size, {to, sum}});
  }

  static void arrange_fused(Instruction& out, Sources in, int tied) {
    constexpr int kTypes = 4;
    if (tied == 2 || (tied == 0 && in[1].is_memory)) std::swap(in[1], in[2]);
    if (tied == 0) {
      out.form = out.form + 2 * kTypes;
      out.operands = {in[0], in[1], in[2]};
    } else if (in[2].is_memory) {
      out.operands = {in[1], in[0], in[2]};
    } else {
      out.form = out.form + kTypes;
      out.operands = {in[1], in[2], in[0]};
    }
  }

  static void arrange_ternary(Instruction& out, Sources in, int tied) {
    const auto exchange = [&](int first, int second) {
      std::swap(in[first], in[second]);
      out.imm = swap_in_table(out.imm, first, second);
    };
    if (tied != 0) exchange(0, tied);
    if (in[1].is_memory) exchange(1, 2);
    out.operands = in;
  }

  void write_flag_user(const Instr& instr, Operand to, const Sources& in) {
    if (static_cast<Pattern>(instr.pattern) == Pattern::Set) {
      put({Form::Setcc, 4, {to}, instr.condition});
      return put({Form::MovzxByte, 4, {to, to}});
    }
    const bool holds_first = to.is(in[2]);
    put({Form::Cmovcc, 8, {to, in[holds_first ? 3 : 2]}, instr.condition ^ (holds_first ? 1 : 0)});
  }

  void write_in_accumulator(const Instr& instr, Operand to, const Sources& in) {
    const auto form = static_cast<Form>(instr.opcode);
    copy(reg(kRax), in[0], instr.size);
    if (form == Form::Idiv) encoder_.extend_sign(instr.size);
    if (form == Form::Div) put({Form::Xor, 4, {reg(kRdx), reg(kRdx), reg(kRdx)}});
    put({form, instr.size, {in[1]}});
    copy(to, reg(static_cast<Pattern>(instr.pattern) == Pattern::Divide ? kRax : kRdx), instr.size);
  }

  void write_indexed(const Instr& instr, Instruction out, const Sources& in) {
    const Operand mask = reg(instr.temporary_reg);
    const Virtual& temporary = unit_.code[instr.temporary];
    if (instr.in[Instr::kMask]) {
      write_move({Place::in(instr.temporary_reg), Place::in(instr.regs[Instr::kMask]),
                  temporary.bank, temporary.bytes});
    } else {
      materialise(instr.temporary_reg, {temporary.bank, temporary.bytes, Recipe::Bits, -1});
    }
    out.mask = isa_ == Isa::Avx512 ? mask.number : 0;
    out.operands = in;
    if (instr.result) {
      clear_vector(reg(instr.result_reg));
      out.operands = {reg(instr.result_reg), in[0], mask};
    }
    put(out);
  }

  void write_pattern(const Instr& instr) {
    const auto pattern = static_cast<Pattern>(instr.pattern);
    const Operand to = reg(instr.result_reg);
    Sources in{source(instr, 0), source(instr, 1), source(instr, 2), source(instr, 3)};
    Instruction out{static_cast<Form>(instr.opcode), instr.size, in, instr.imm};
    if (instr.in[Instr::kMask]) out.mask = number_of(instr.regs[Instr::kMask]);
    out.zeroes = (instr.modifiers & kZeroes) != 0;
    switch (pattern) {
      case Pattern::Commutative:
        if (in[0].is_memory || ((instr.tied & 1) != 0 && !to.is(in[0]))) std::swap(in[0], in[1]);
        [[fallthrough]];
      case Pattern::Plain:
        if (instr.result) out.operands = {to, in[0], in[1], in[2]};
        break;
      case Pattern::Merging: {
        // The lanes that it keeps must not make it wait for an older instruction.
        const bool is_from_vector = !in[0].is_memory && bank_of(instr.regs[0]) == Bank::Vector;
        const bool merges_source = is_from_vector && (isa_ != Isa::Sse2 || to.is(in[0]));
        if (!merges_source) clear_vector(to);
        out.operands = {to, merges_source ? in[0] : to, in[0]};
        break;
      }
      case Pattern::Fused: arrange_fused(out, in, tied_source(instr)); break;
      case Pattern::Ternary: arrange_ternary(out, in, tied_source(instr)); break;
      case Pattern::PermutePair:
        if (tied_source(instr) == 1) out = {out.form + 1, out.size, {in[1], in[0], in[2]}};
        break;
      case Pattern::InPlace:
      case Pattern::Compare: break;
      case Pattern::Set:
      case Pattern::Choose: put(out); return write_flag_user(instr, to, in);
      case Pattern::Sum: return write_sum(instr, to, in[0], in[1]);
      case Pattern::Divide:
      case Pattern::HighProduct: return write_in_accumulator(instr, to, in);
      case Pattern::ShiftByCl:
        copy(reg(kRcx), in[1], 4);
        out.operands = {to, to};
        break;
      case Pattern::Indexed: return write_indexed(instr, out, in);
    }
    put(out);
  }

  const Unit& unit_;
  Assembly& out_;
  Encoder encoder_;
  Isa isa_;
  /// The old stack pointer is then kept in the frame, which leaves rbp free.
  bool is_realigned_ = false;
  int64_t stack_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const Unit& unit, Assembly& out, Isa isa) {
  return std::make_unique<X86Writer>(unit, out, isa);
}

}  // namespace kera::x86
