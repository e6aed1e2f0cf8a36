// What linking needs: branches of every reach, padding, and references. A conditional branch
// reaches 4 KB. Beyond that its opposite skips a jump, which reaches 1 MB, or else 2 GB through
// the scratch register.
#include "machine/bytes.h"
#include "riscv/encoder.h"

namespace kera::riscv {
namespace {

using machine::BranchCondition;
using machine::kAlways;
using machine::merge_bits;

constexpr int kFarJumpBytes = 8;

int comparison_of(BranchCondition condition) { return condition & 7; }
int left_of(BranchCondition condition) { return condition >> 3 & 31; }
int right_of(BranchCondition condition) { return condition >> 8; }

/// The size of the branch when its target is near.
int least_size(BranchCondition condition) {
  const bool tests_zero = comparison_of(condition) <= NotEqual && right_of(condition) == kZero;
  return condition == kAlways || (tests_zero && is_popular(left_of(condition))) ? 2 : 4;
}

int branch_size(BranchCondition condition, int64_t distance) {
  if (condition == kAlways)
    return fits_signed(distance, 12) ? 2 : fits_signed(distance, 21) ? 4 : kFarJumpBytes;
  const int least = least_size(condition);
  if (fits_signed(distance, 13)) return fits_signed(distance, 9) ? least : 4;
  return least + (fits_signed(distance - least, 21) ? 4 : kFarJumpBytes);
}

/// Completes an auipc and the instruction after it, which adds 12 signed bits.
void write_reference(uint8_t* at, int64_t distance) {
  merge_bits(at, 4, slice(distance + 0x800, 31, 12, 12));
  merge_bits(at + 4, 4, slice(distance, 11, 0, 20));
}

uint32_t jump_bits(int size, int64_t d) {
  if (size == 4) {
    return 0x6F | slice(d, 20, 20, 31) | slice(d, 10, 1, 21) | slice(d, 11, 11, 20) |
           slice(d, 19, 12, 12);
  }
  return 0xA001 | slice(d, 11, 11, 12) | slice(d, 4, 4, 11) | slice(d, 9, 8, 9) |
         slice(d, 10, 10, 8) | slice(d, 6, 6, 7) | slice(d, 7, 7, 6) | slice(d, 3, 1, 3) |
         slice(d, 5, 5, 2);
}

uint32_t conditional_bits(int size, BranchCondition condition, int64_t d) {
  if (size == 4) {
    return 0x63 | comparison_of(condition) << 12 | left_of(condition) << 15 |
           right_of(condition) << 20 | slice(d, 12, 12, 31) | slice(d, 10, 5, 25) |
           slice(d, 4, 1, 8) | slice(d, 11, 11, 7);
  }
  return 0xC001 | comparison_of(condition) << 13 | slice(left_of(condition), 2, 0, 7) |
         slice(d, 8, 8, 12) | slice(d, 4, 3, 10) | slice(d, 7, 6, 5) | slice(d, 2, 1, 3) |
         slice(d, 5, 5, 2);
}

void write_branch(uint8_t* at, int size, BranchCondition condition, int64_t distance) {
  if (size <= 4) {
    return merge_bits(at, size,
                      condition == kAlways ? jump_bits(size, distance)
                                           : conditional_bits(size, condition, distance));
  }
  if (condition != kAlways) {
    const int least = least_size(condition);
    write_branch(at, least, condition ^ 1, size);
    return write_branch(at + least, size - least, kAlways, distance - least);
  }
  merge_bits(at, 4, 0x17 | kScratch << 7);
  merge_bits(at + 4, 4, 0x67 | kScratch << 15);
  write_reference(at, distance);
}

/// GNU as lengthens a branch by itself, but only as far as a plain jump reaches.
std::string branch_text(BranchCondition condition, int size, const std::string& label) {
  constexpr const char* kNames[] = {"beq", "bne", "", "", "blt", "bge", "bltu", "bgeu"};
  if (condition == kAlways)
    return size < kFarJumpBytes ? "j " + label : "jump " + label + ", " + general_name(kScratch);
  if (size > kFarJumpBytes) {
    return branch_text(condition ^ 1, 4, "1f") + "\n  " +
           branch_text(kAlways, kFarJumpBytes, label) + "\n1:";
  }
  const std::string name = kNames[comparison_of(condition)];
  const std::string left = general_name(left_of(condition));
  if (least_size(condition) == 2) return name + "z " + left + ", " + label;
  return name + " " + left + ", " + general_name(right_of(condition)) + ", " + label;
}

void write_padding(uint8_t* at, int size) {
  constexpr uint8_t kShortNop = 0x01;
  constexpr uint8_t kNop = 0x13;
  if (size % 4 >= 2) at[size % 2] = kShortNop;
  for (int i = size % 4; i < size; i += 4) at[i] = kNop;
}

}  // namespace

const machine::Linkage& linkage() {
  static constexpr machine::Linkage kLinkage{16,          branch_size,   write_branch,
                                             branch_text, write_padding, write_reference};
  return kLinkage;
}

}  // namespace kera::riscv
