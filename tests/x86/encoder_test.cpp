// Our bytes against those that GNU as makes of our listing. The two may choose different encodings
// of one instruction, so both are disassembled and the texts compared.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "backend/listings.h"
#include "x86/encoder.h"

namespace kera::x86 {
namespace {

using namespace backend_tests;  // NOLINT(google-build-using-namespace)
using Immediate = FormInfo::Immediate;

class Encoding : public ::testing::Test {
 protected:
  void SetUp() override {
    if (subjects().empty()) GTEST_SKIP() << "this host's binutils are not for x86-64";
  }

  static void expect_binutils_to_agree(const machine::Image& image) {
    std::istringstream ours(disassemble(image.bytes));
    std::istringstream theirs(
        disassemble(assemble(".intel_syntax noprefix\n" + image.listing, "")));
    std::istringstream listing(image.listing);
    for (std::string line; std::getline(listing, line);) {
      if (line.starts_with(".L")) continue;
      const std::string expected = next_instruction(theirs);
      ASSERT_NE(expected, "") << line;
      ASSERT_EQ(next_instruction(ours), expected) << line;
    }
  }

 private:
  static std::string disassemble(const std::vector<uint8_t>& bytes) {
    const ScratchFolder folder;
    std::ofstream(folder.file("code.bin"), std::ios::binary)
        << std::string(bytes.begin(), bytes.end());
    run_in(folder,
           "objdump -D -b binary -m i386:x86-64 -M intel --no-show-raw-insn code.bin | "
           "tail -n +8 > code.txt");
    return (std::ostringstream() << std::ifstream(folder.file("code.txt")).rdbuf()).str();
  }

  static std::string next_instruction(std::istream& in) {
    std::string line;
    std::getline(in, line);
    return line.substr(line.find('\t') + 1);
  }
};

class Sampler {
 public:
  explicit Sampler(Isa isa) : isa_(isa) {}

  Instruction sample(Form form) {
    const FormInfo& spec = info(form);
    is_evex_ = isa_ == Isa::Avx512 && spec.has_evex;
    Instruction out{form, size_for(spec)};
    // A gather faults unless its registers differ, so each operand has its own residue.
    for (int i = 0; i < spec.operand_count; ++i) out.operands[i] = operand(spec, i);
    if (spec.has_field('v') && (spec.is_general ? spec.has_legacy : isa_ == Isa::Sse2)) {
      out.operands[1] = out.operands[0];
    }
    out.imm = spec.immediate == Immediate::Condition ? below(16)
              : spec.immediate == Immediate::Byte    ? 2 + below(6)
                                                     : displacement();
    const bool can_mask =
        is_evex_ && (spec.broadcast_bytes != 0 || spec.mnemonic.starts_with("movdqu"));
    if ((is_evex_ && spec.index_type != 0) || (can_mask && below(2) == 0)) out.mask = 1 + below(7);
    out.zeroes = can_mask && out.mask != 0 && spec.operands[0].type == 'x' &&
                 !out.operands[0].is_memory && below(2) == 0;
    return out;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  int size_for(const FormInfo& spec) {
    if (spec.is_general) return 4 << below(2);
    if (std::ranges::none_of(spec.operands,
                             [](OperandSpec s) { return s.type == 'x' || s.type == 'h'; }))
      return 16;
    return std::max<int>(spec.least_size, 16 << below(is_evex_ ? 3 : isa_ == Isa::Sse2 ? 1 : 2));
  }

  int32_t displacement() {
    constexpr int32_t kEdges[] = {0,    1,   -1,  4,    64,   127,   128,   -128,
                                  -129, 508, 512, 8128, 8192, -8192, -8256, 1 << 30};
    return kEdges[below(std::size(kEdges))];
  }

  int vector_register(int residue) { return 4 * below(is_evex_ ? 8 : 4) + residue; }

  Operand operand(const FormInfo& form, int position) {
    const OperandSpec spec = form.operands[position];
    if (spec.field != 'p' && (spec.field != 'm' || below(2) == 0)) {
      if (spec.type == 'k') return Operand::reg(below(8));
      if (spec.is_general()) return Operand::reg(below(16));
      return Operand::reg(vector_register(form.index_type != 0 ? position : below(4)));
    }
    Operand memory = Operand::at(below(16), displacement());
    const int index = form.index_type != 0 ? vector_register(3) : below(24);
    if (form.index_type != 0 || (index < 16 && index != kRsp)) {
      memory.index = index;
      memory.scale = 1 << below(4);
    }
    memory.is_broadcast = is_evex_ && form.broadcast_bytes != 0 && below(3) == 0;
    return memory;
  }

  Isa isa_;
  bool is_evex_ = false;
  Random random_{1};
};

TEST_F(Encoding, EveryFormInEveryEncoding) {
  constexpr int kSamples = 40;
  for (const Isa isa : {Isa::Sse2, Isa::Avx2, Isa::Avx512}) {
    machine::Assembly out(linkage(), true);
    const machine::Label start = out.new_label();
    out.bind(start);
    Encoder encoder(out, isa);
    Sampler sampler(isa);
    for (Form form{}; form != Form::None; form = form + 1) {
      for (int i = 0; exists_in(form, isa) && i < kSamples; ++i)
        encoder.encode(sampler.sample(form));
    }
    for (int reg = 0; reg < 16; ++reg) {
      encoder.push(reg);
      encoder.pop(reg);
    }
    expect_binutils_to_agree(out.finish(start));
  }
}

TEST_F(Encoding, BranchesAtTheEdgeOfTheirRange) {
  machine::Assembly out(linkage(), true);
  Encoder encoder(out, Isa::Sse2);
  const machine::Label start = out.new_label();
  out.bind(start);
  for (int gap = 115; gap < 135; ++gap) {
    const machine::Label top = out.new_label();
    const machine::Label bottom = out.new_label();
    out.branch(gap % 16, bottom);
    out.bind(top);
    for (int i = 0; i < gap; ++i) encoder.ret();
    out.branch(gap % 2 == 0 ? machine::kAlways : machine::BranchCondition{kLess}, top);
    out.bind(bottom);
    encoder.call(start);
    encoder.encode({Form::CmpImm, 8, {Operand::at(top)}, gap});
  }
  expect_binutils_to_agree(out.finish(start));
}

}  // namespace
}  // namespace kera::x86
