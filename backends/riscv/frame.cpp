#include "riscv/frame.h"

#include <utility>

#include "machine/bytes.h"

namespace kera::riscv {
namespace {

using machine::Bank;
using machine::round_up;
using machine::Unwind;

constexpr int kStackAlignment = 16;
/// Half a page, and the most that one addi can subtract.
constexpr int kProbeStep = 2048;
/// A function leaves at most this much untouched, so that the next cannot step over a guard page.
constexpr int kLargestUntouched = 1024;

}  // namespace

void write_scalar_access(Encoder& encoder, Form form, int data, int base, int64_t offset) {
  const auto low = static_cast<int32_t>(sign_extended(offset, 12));
  if (low != offset) encoder.add_immediate(kScratch, std::exchange(base, kScratch), offset - low);
  encoder.encode({form, {data, low, base}});
}

FrameWriter::FrameWriter(const machine::Unit& unit, machine::Assembly& out)
    : out_(out),
      encoder_(out),
      saved_(unit.frame.saved),
      // A spilled vector needs only the alignment of a lane.
      is_realigned_(unit.code.frame_bytes > 0) {
  if (unit.frame.makes_calls) saved_.insert(saved_.begin(), kRa);
  upper_bytes_ = round_up(8 * std::ssize(saved_), kStackAlignment);
  lower_bytes_ = is_realigned_ ? round_up(unit.frame.bytes + 8, machine::kImageAlignment)
                               : round_up(unit.frame.bytes, kStackAlignment);
  if (!is_realigned_ && upper_bytes_ + lower_bytes_ <= kLargestUntouched)
    upper_bytes_ += std::exchange(lower_bytes_, 0);
}

void FrameWriter::frame_is_at(int base, int64_t offset) {
  out_.describe(Unwind::frame_at(base, offset));
}

void FrameWriter::write_saved(bool is_store) {
  constexpr int kFirstDwarfReal = 32;
  int64_t depth = 0;
  for (const machine::Reg reg : saved_) {
    const bool is_real = machine::bank_of(reg) == Bank::Real;
    const int number = machine::number_of(reg);
    const Form form =
        is_store ? (is_real ? Form::Fsd : Form::Sd) : (is_real ? Form::Fld : Form::Ld);
    depth += 8;
    write_scalar_access(encoder_, form, number, kSp, upper_bytes_ - depth);
    if (is_store) out_.describe(Unwind::saved(number + (is_real ? kFirstDwarfReal : 0), -depth));
  }
}

void FrameWriter::lower_stack() {
  const auto touch = [&] { encoder_.encode({Form::Sd, {kZero, 0, kSp}}); };
  if (const int64_t steps = lower_bytes_ / kProbeStep; steps > 0) {
    const machine::Label again = out_.new_label();
    encoder_.load_immediate(kT1, steps);
    out_.bind(again);
    encoder_.add_immediate(kSp, kSp, -kProbeStep);
    touch();
    encoder_.add_immediate(kT1, kT1, -1);
    out_.branch(branch_if(NotEqual, kT1, kZero), again);
  }
  encoder_.add_immediate(kSp, kSp, -(lower_bytes_ % kProbeStep));
  if (lower_bytes_ % kProbeStep > kLargestUntouched) touch();
}

void FrameWriter::write_prologue() {
  encoder_.add_immediate(kSp, kSp, -upper_bytes_);
  if (upper_bytes_ > 0) frame_is_at(kSp, upper_bytes_);
  write_saved(true);
  if (lower_bytes_ == 0) return;
  encoder_.move(kT0, kSp);
  frame_is_at(kT0, upper_bytes_);
  if (is_realigned_) encoder_.encode({Form::Andi, {kSp, kSp, -machine::kImageAlignment}});
  lower_stack();
  if (!is_realigned_) return frame_is_at(kSp, upper_bytes_ + lower_bytes_);
  write_scalar_access(encoder_, Form::Sd, kT0, kSp, lower_bytes_ - 8);
  out_.describe(Unwind::frame_behind(kSp, lower_bytes_ - 8, upper_bytes_));
}

void FrameWriter::write_return() {
  if (upper_bytes_ + lower_bytes_ == 0) return encoder_.encode({Form::Ret});
  out_.describe(Unwind::remember());
  if (is_realigned_) {
    write_scalar_access(encoder_, Form::Ld, kSp, kSp, lower_bytes_ - 8);
  } else {
    encoder_.add_immediate(kSp, kSp, lower_bytes_);
  }
  if (lower_bytes_ > 0) frame_is_at(kSp, upper_bytes_);
  write_saved(false);
  encoder_.add_immediate(kSp, kSp, upper_bytes_);
  frame_is_at(kSp, 0);
  encoder_.encode({Form::Ret});
  out_.describe(Unwind::recall());
}

}  // namespace kera::riscv
