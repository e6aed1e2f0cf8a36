// Writes allocated instructions, moves and frames.
#include <vector>

#include "arm64/patterns.h"
#include "machine/bytes.h"

namespace kera::arm64 {
namespace {

using namespace machine;  // NOLINT(google-build-using-namespace)

constexpr int kStackAlignment = 16;
/// Half the smallest page, so that neither a frame nor the next steps over a guard.
constexpr int64_t kProbeBytes = 2048;
constexpr int kDwarfSp = 31, kDwarfVectors = 64;

/// The allocator takes the lowest numbers first, so its last eight vectors are v8 to v15, which
/// have to be saved.
uint8_t physical(Reg reg) {
  if (reg == kNoReg) return kZero;
  const int number = number_of(reg);
  if (bank_of(reg) == Bank::General || number < 8) return number;
  return number < 24 ? number + 8 : number - 16;
}

bool is_vector(Reg reg) { return bank_of(reg) == Bank::Vector; }

class Arm64Writer final : public Writer {
 public:
  Arm64Writer(const Unit& unit, Assembly& out, Reach reach)
      : unit_(unit), out_(out), encoder_(out, reach), saved_(unit.frame.saved) {
    for (int number = 24; number < kBankSize; ++number) {
      const Reg reg = make_reg(Bank::Vector, number);
      if ((unit.allocation.written[Bank::Vector] & bit_of(reg)) != 0) saved_.push_back(reg);
    }
    if (unit.frame.makes_calls || unit.frame.bytes > 0 || !saved_.empty())
      record_bytes_ = round_up(saved_offset(saved_.size()), kStackAlignment);
  }

  /// From the top: the saved registers, the frame record that x29 points to, and the rest.
  void write_prologue() override {
    if (record_bytes_ == 0) return;
    put({Form::PushFrame, 8, {}, -record_bytes_});
    out_.describe(Unwind::frame_at(kDwarfSp, record_bytes_));
    out_.describe(Unwind::saved(kFramePointer, -record_bytes_));
    out_.describe(Unwind::saved(kLink, 8 - record_bytes_));
    encoder_.add_immediate(kFramePointer, kSp, 0);
    out_.describe(Unwind::frame_at(kFramePointer, record_bytes_));
    move_saved(Form::Str, Form::VStr);
    for (size_t i = 0; i < saved_.size(); ++i) {
      const int number = physical(saved_[i]) + (is_vector(saved_[i]) ? kDwarfVectors : 0);
      out_.describe(Unwind::saved(number, saved_offset(i) - record_bytes_));
    }
    const int alignment = std::max(unit_.frame.alignment, kStackAlignment);
    if (alignment > kStackAlignment) put({Form::AndImm, 8, {kSp, kFramePointer}, -alignment});
    grow_stack(round_up(unit_.frame.bytes, alignment));
  }

  void write_move(const Move& move) override {
    const bool in_vector = move.bank == Bank::Vector;
    if (move.from.kind == Place::Kind::Recipe) {
      materialise(physical(move.to.reg()), unit_.code.virtuals[move.from.index]);
    } else if (!move.to.is_register()) {
      access_slot(in_vector ? Form::VStr : Form::Str, move.bytes, move.from.reg(), move.to);
    } else if (!move.from.is_register()) {
      access_slot(in_vector ? Form::VLdr : Form::Ldr, move.bytes, move.to.reg(), move.from);
    } else {
      put({in_vector ? Form::VMov : Form::Mov,
           in_vector ? 1 : 8,
           {physical(move.to.reg()), physical(move.from.reg())}});
    }
  }

  BranchCondition write(const Instr& instr) override {
    if (instr.effect == Effect::Call) {
      write_call(instr);
    } else if (instr.effect == Effect::Return) {
      write_return(instr);
    } else if (is_branch_on_zero(instr)) {
      return if_zero(physical(instr.regs[0]), instr.size) ^ instr.condition;
    } else {
      write_pattern(instr);
    }
    return instr.condition;
  }

 private:
  void put(const Instruction& instruction) { encoder_.encode(instruction); }

  // ---- Frames and calls ----

  static int64_t saved_offset(size_t index) { return 16 + 8 * static_cast<int64_t>(index); }

  /// A vector's low half is all that a caller may count on.
  void move_saved(Form general, Form vector) {
    for (size_t i = 0; i < saved_.size(); ++i)
      encoder_.access(is_vector(saved_[i]) ? vector : general, 8, physical(saved_[i]), kSp,
                      saved_offset(i));
  }

  void grow_stack(int64_t bytes) {
    if (bytes > kProbeBytes) {
      encoder_.move_immediate(kScratch, bytes / kProbeBytes);
      const Label again = out_.new_label();
      out_.bind(again);
      encoder_.add_immediate(kSp, kSp, -kProbeBytes);
      encoder_.access(Form::Str, 8, kZero, kSp, 0);
      put({Form::SubsImm, 8, {kScratch, kScratch}, 1});
      out_.branch(NotEqual, again);
      bytes %= kProbeBytes;
    }
    encoder_.add_immediate(kSp, kSp, -bytes);
  }

  void write_call(const Instr& instr) {
    if (!instr.in.back()) return encoder_.call(unit_.functions.at(instr.imm));
    put({Form::Blr, 8, {physical(instr.regs.back())}});
  }

  void write_return(const Instr& instr) {
    if (physical(instr.regs[0]) != 0) put({Form::Mov, 8, {0, physical(instr.regs[0])}});
    if (record_bytes_ == 0) return put({Form::Ret});
    if (unit_.frame.bytes > 0) encoder_.add_immediate(kSp, kFramePointer, 0);
    move_saved(Form::Ldr, Form::VLdr);
    out_.describe(Unwind::remember());
    put({Form::PopFrame, 8, {}, record_bytes_});
    out_.describe(Unwind::frame_at(kDwarfSp, 0));
    put({Form::Ret});
    out_.describe(Unwind::recall());
  }

  // ---- Moves ----

  void access_slot(Form form, int bytes, Reg reg, Place slot) {
    encoder_.access(form, bytes, physical(reg), kSp, unit_.allocation.slot_offsets[slot.index]);
  }

  void materialise(uint8_t to, const Virtual& value) {
    switch (value.recipe) {
      case Recipe::Table: return encoder_.move_vector_bytes(to, unit_.code.tables[value.imm]);
      case Recipe::FrameAddress:
        return encoder_.add_immediate(to, kSp, unit_.frame.own_offset + value.imm);
      case Recipe::DataAddress: return encoder_.move_address(to, unit_.data.at(value.imm));
      case Recipe::FunctionAddress: return encoder_.move_address(to, unit_.functions.at(value.imm));
      default:
        if (value.bank == Bank::Vector) return encoder_.move_vector_bits(to, value.imm);
        return encoder_.move_immediate(to, value.imm);
    }
  }

  // ---- Patterns ----

  static bool is_branch_on_zero(const Instr& instr) {
    return instr.effect == Effect::Branch && static_cast<Form>(instr.opcode) == Form::CmpImm &&
           instr.imm == 0 && instr.condition <= NotEqual;
  }

  void write_access(const Instr& instr) {
    const auto form = static_cast<Form>(instr.opcode);
    const uint8_t data = physical(instr.result ? instr.result_reg : instr.regs[0]);
    const uint8_t base = physical(instr.regs[Instr::kBase]);
    if (instr.fixed_base) {
      const int64_t offset = unit_.frame.own_offset + unit_.code[instr.fixed_base].imm;
      return encoder_.access(form, instr.size, data, kSp, offset + instr.displacement);
    }
    if (!instr.in[Instr::kIndex])
      return encoder_.access(form, instr.size, data, base, instr.displacement);
    put({form,
         instr.size,
         {data, base, physical(instr.regs[Instr::kIndex])},
         instr.imm,
         instr.modifiers});
  }

  void write_blend(uint8_t to, uint8_t mask, uint8_t if_set, uint8_t if_clear) {
    if (to == mask) return put({Form::VBsl, 1, {to, if_set, if_clear}});
    if (to == if_clear) return put({Form::VBit, 1, {to, if_set, mask}});
    put({Form::VBif, 1, {to, if_clear, mask}});
  }

  void write_pattern(const Instr& instr) {
    const auto pattern = static_cast<Pattern>(instr.pattern);
    const uint8_t to = physical(instr.result_reg);
    const std::array in{physical(instr.regs[0]), physical(instr.regs[1]), physical(instr.regs[2]),
                        physical(instr.regs[3])};
    if (pattern == Pattern::Access) return write_access(instr);
    if (pattern == Pattern::Blend) return write_blend(to, in[0], in[1], in[2]);
    Instruction out{static_cast<Form>(instr.opcode), instr.size, in, immediate_of(instr),
                    instr.modifiers};
    if (pattern == Pattern::Plain && instr.tied == 0) out.regs = {to, in[0], in[1], in[2]};
    put(out);
    if (pattern == Pattern::Set) put({Form::Cset, 4, {to}, 0, instr.condition});
    if (pattern == Pattern::Choose)
      put({is_vector(instr.result_reg) ? Form::Fcsel : Form::Csel,
           8,
           {to, in[2], in[3]},
           0,
           instr.condition});
  }

  const Unit& unit_;
  Assembly& out_;
  Encoder encoder_;
  std::vector<Reg> saved_;
  /// Of the frame record and the saved registers. A leaf that needs no stack has none.
  int64_t record_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const Unit& unit, Assembly& out, Reach reach) {
  return std::make_unique<Arm64Writer>(unit, out, reach);
}

}  // namespace kera::arm64
