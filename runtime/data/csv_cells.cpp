#include "runtime/data/csv_cells.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "runtime/data/quick_numbers.h"
#include "runtime/data/scalar_text.h"
#include "runtime/data/text.h"

namespace kera::data {
namespace {

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_capital(c) || (c >= 'a' && c <= 'z'); }

/// The length of the run at the start of `text`, which it removes.
template <typename Test>
size_t take_run(std::string_view& text, const Test& test) {
  const auto length = static_cast<size_t>(std::ranges::find_if_not(text, test) - text.begin());
  text.remove_prefix(length);
  return length;
}

/// `2024-01-31T09:30`, `31.1.24`, `31 Jan 2024`, `2024-01`, `2024Q1` and `09:30`, but neither
/// `1/2` nor `1.234.567`.
bool is_date(std::string_view text) {
  constexpr size_t kYear = 4;
  const size_t first = take_run(text, is_digit);
  if (first == 0 || first > kYear || text.size() < 2) return false;
  const char joint = text[0];
  text.remove_prefix(1);
  const size_t second = take_run(text, is_digit);
  if (joint == ':') return first <= 2 && second == 2;
  if (joint == 'Q' || joint == 'M' || joint == 'W') return first == kYear && second > 0;
  if (std::string_view("-/. ").find(joint) == std::string_view::npos) return false;
  const bool names_month = second == 0 && take_run(text, is_letter) > 0;
  if (text.empty()) {
    return (joint == '-' || joint == '/') && second > 0 && std::max(first, second) == kYear;
  }
  const bool has_month = names_month || (joint != ' ' && second >= 1 && second <= 2);
  if (!has_month || text[0] != joint) return false;
  text.remove_prefix(1);
  const size_t third = take_run(text, is_digit);
  return first == kYear ? third == 1 || third == 2 : third == 2 || third == kYear;
}

/// `EUR 5`, `USD1.50`, `R$ 5` and `Rs. 5`, but not a code such as `ABC123`.
bool is_amount(std::string_view text) {
  constexpr size_t kCurrencyCode = 3;
  constexpr std::array<std::string_view, 9> kCurrencies{"Fr", "Ft", "Kr",  "R", "RM",
                                                        "Rp", "Rs", "SFr", "kr"};
  std::string_view rest = text;
  const std::string_view word = text.substr(0, take_run(rest, is_letter));
  const bool is_code = word.size() <= kCurrencyCode && std::ranges::all_of(word, is_capital);
  const bool has_sign = is_code && rest.starts_with('$');
  const bool is_currency =
      (is_code && word.size() == kCurrencyCode) || std::ranges::count(kCurrencies, word) > 0;
  if (!has_sign && !is_currency) return false;
  const std::string_view amount = trimmed(rest.substr(has_sign || rest.starts_with('.') ? 1 : 0));
  const auto is_numeric = [](char c) {
    return is_digit(c) || c == '.' || c == ',' || c == '-' || c == '\'';
  };
  if (amount.empty() || !std::ranges::all_of(amount, is_numeric)) return false;
  return has_sign || amount.size() < rest.size() ||
         amount.find_first_of(".,") != std::string_view::npos;
}

/// A number as Python's `repr` shows it: `np.float64(1.5)`.
bool is_wrapped_number(std::string_view text) {
  constexpr std::array<std::string_view, 4> kOpenings{"np.", "array(", "tensor(", "Decimal("};
  return text.ends_with(')') &&
         std::ranges::any_of(kOpenings, [&](auto opening) { return text.starts_with(opening); });
}

/// Whether a letter comes before any digit, in any script. Signs and currencies are neither.
bool starts_with_letter(std::string_view text) {
  while (!text.empty()) {
    const auto [c, length] = decode_utf8(text);
    const bool is_ascii = c < 0x80;
    const bool is_arabic_digit = (c >= 0x660 && c <= 0x669) || (c >= 0x6F0 && c <= 0x6F9);
    if (is_digit(text[0]) || is_arabic_digit || (c >= 0xFF10 && c <= 0xFF19)) return false;
    const bool is_symbol = c < 0xC0 || (c >= 0x2000 && c < 0x2C00) || (c >= 0xFF00 && c < 0xFF21) ||
                           (c >= 0xFFE0 && c < 0xFFF0);
    if (is_ascii ? is_letter(text[0]) : !is_symbol) return true;
    text.remove_prefix(length);
  }
  return false;
}

/// In lower case. ASCII's signs and spaces part them, and so does a no-break space.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  while (!text.empty()) {
    const auto [c, length] = decode_utf8(text);
    if (c < 0x80 ? is_letter(text[0]) || is_digit(text[0]) : c != 0xA0 && c != 0x202F) {
      words.back() += lower_case(text.substr(0, length));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
    text.remove_prefix(length);
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

bool is_total(std::string_view word) { return word == "total" || word == "totals"; }

}  // namespace

bool is_label(std::string_view cell) {
  constexpr std::array<std::string_view, 5> kMissing{"na", "n/a", "#n/a", "null", "none"};
  const bool is_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return starts_with_letter(cell) && !is_error && !is_amount(cell) && !is_wrapped_number(cell) &&
         std::ranges::find(kMissing, lower_case(cell)) == kMissing.end();
}

bool names_total(std::string_view cell) {
  if (cell.find("otal") == std::string_view::npos && cell.find("OTAL") == std::string_view::npos)
    return false;
  constexpr std::array<std::string_view, 3> kLeads{"", "sub", "grand"};
  std::string label;
  for (const std::string& word : words_of(cell)) label += word;
  return std::ranges::any_of(kLeads, [&](std::string_view lead) {
    return label.starts_with(lead) && is_total(std::string_view(label).substr(lead.size()));
  });
}

bool names_statistic(std::string_view cell) {
  const std::vector<std::string> words = words_of(cell);
  return words.size() == 1 && (words[0] == "sum" || words[0] == "mean" || words[0] == "average");
}

bool begins_or_ends_with_total(std::string_view cell) {
  const std::vector<std::string> words = words_of(cell);
  return !words.empty() && (is_total(words.front()) || is_total(words.back()));
}

bool holds_years(std::span<const std::string_view> cells) {
  std::vector<int> years;
  for (const std::string_view cell : cells) {
    if (content_of(cell) != Content::Value) continue;
    int year = 0;
    if (!is_digit(cell[0]) || !read_quickly(cell, '.', year) || year < 1800 || year > 2200)
      return false;
    if (!years.empty() && std::abs(year - years.back()) != 1) return false;
    years.push_back(year);
  }
  return years.size() > 1;
}

Content content_of(std::string_view cell) {
  if (cell.empty()) return Content::Empty;
  if (is_date(cell)) return Content::Date;
  if (natural_kind(cell)) return Content::Value;
  // A ticker of an Asian exchange: `7203.T`.
  std::string_view rest = cell;
  const bool is_listing = take_run(rest, is_digit) >= 4 && rest.size() > 1 && rest[0] == '.' &&
                          std::ranges::all_of(rest.substr(1), is_capital);
  return is_listing || is_label(cell) ? Content::Name : Content::Doubtful;
}

}  // namespace kera::data
