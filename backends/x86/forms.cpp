#include "x86/forms.h"

#include <algorithm>

namespace kera::x86 {
namespace {

using Immediate = FormInfo::Immediate;

template <typename Visit>
constexpr void for_each_word(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const size_t end = std::min(text.find(' '), text.size());
    visit(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

constexpr int hex_digit(char c) { return c <= '9' ? c - '0' : c - 'A' + 10; }

template <size_t kCount>
constexpr uint8_t position_in(const std::string_view (&words)[kCount], std::string_view word) {
  const auto* found = std::find(words, words + kCount, word);
  return found == words + kCount ? 0 : static_cast<uint8_t>(found - words + 1);
}

constexpr void read_opcode_word(std::string_view word, FormInfo& form) {
  const uint8_t prefix = form.map == 0 ? position_in({"66", "F3", "F2"}, word) : 0;
  const uint8_t map = position_in({"0F", "0F38", "0F3A"}, word);
  const uint8_t immediate = position_in({"ib", "id", "i*", "cl", "cc"}, word);
  if (prefix != 0) {
    form.prefix = prefix;
  } else if (map != 0) {
    form.map = map;
  } else if (immediate != 0) {
    form.immediate = static_cast<Immediate>(immediate);
  } else if (word[0] == 'W') {
    form.w = word == "W1";
    form.evex_w = true;
  } else if (word[0] == '/') {
    form.digit = hex_digit(word[1]);
  } else if (word == "L1") {
    form.vex_l = true;
  } else {
    form.opcode = 16 * hex_digit(word[0]) + hex_digit(word[1]);
  }
}

constexpr void read_encoding_word(std::string_view word, FormInfo& form) {
  form.is_general |= word == "G" || word == "B";
  form.has_legacy |= word == "G" || word == "L";
  form.has_vex |= word == "B" || word == "V";
  form.has_evex |= word == "E";
  if (word[0] == 'b') form.broadcast_bytes = hex_digit(word[1]);
  if (word[0] == 'i') form.index_type = word[1];
  if (word[0] == 'w') form.least_size = word == "wide" ? 32 : 64;
}

constexpr FormInfo read_form(std::string_view mnemonic, std::string_view opcode,
                             std::string_view operands, std::string_view encodings) {
  FormInfo form;
  const size_t bar = mnemonic.find('|');
  form.mnemonic = mnemonic.substr(0, bar);
  if (bar != std::string_view::npos) form.evex_mnemonic = mnemonic.substr(bar + 1);
  for_each_word(opcode, [&](std::string_view word) { read_opcode_word(word, form); });
  for_each_word(operands, [&](std::string_view word) {
    form.operands[form.operand_count++] = {word[0], word[1]};
  });
  for_each_word(encodings, [&](std::string_view word) { read_encoding_word(word, form); });
  return form;
}

// One constant each, which keeps every evaluation within the compilers' limits.
#define KERA_X86_FORM(name, mnemonic, opcode, operands, encodings) \
  constexpr FormInfo k##name = read_form(mnemonic, opcode, operands, encodings);
#include "x86/forms.def"
#undef KERA_X86_FORM

constexpr FormInfo kForms[] = {
#define KERA_X86_FORM(name, mnemonic, opcode, operands, encodings) k##name,
#include "x86/forms.def"
#undef KERA_X86_FORM
    {}};

}  // namespace

int OperandSpec::bytes(int size) const {
  switch (type) {
    case 'x':
    case 'g': return size;
    case 'h': return size / 2;
    case 'q': return size / 4;
    case 'o': return size / 8;
    case 'y': return 32;
    case 's': return 16;
    case 'l':
    case 'k': return 8;
    case 'd': return 4;
    case 'w': return 2;
    case 'b': return 1;
    default: return type - '0';
  }
}

int FormInfo::memory_operand() const {
  for (int i = 0; i < operand_count; ++i) {
    if (operands[i].takes_memory()) return i;
  }
  return -1;
}

bool FormInfo::has_field(char field) const {
  return std::ranges::any_of(operands, [&](OperandSpec spec) { return spec.field == field; });
}

const FormInfo& info(Form form) { return kForms[static_cast<int>(form)]; }

bool exists_in(Form form, Isa isa) {
  const FormInfo& found = info(form);
  return isa == Isa::Sse2 ? found.has_legacy : isa == Isa::Avx2 ? found.has_vex : found.has_evex;
}

}  // namespace kera::x86
