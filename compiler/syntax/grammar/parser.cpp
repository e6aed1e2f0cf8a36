#include "syntax/grammar/parser.h"

#include <fmt/core.h>

#include <utility>

namespace kera::syntax {

Parser::Parser(std::string_view text, std::vector<InputToken> input, FileId file,
               Diagnostics& diagnostics)
    : text_(text), input_(std::move(input)), file_(file), diagnostics_(diagnostics) {
  events_.reserve(3 * input_.size());
}

std::string_view Parser::text_at(size_t index) const {
  return text_.substr(token(index).begin, token(index).end - token(index).begin);
}

Span Parser::span_at(size_t index, size_t count) const {
  return {file_, token(index).begin, token(index + count - 1).end};
}

Span Parser::gap() const {
  const uint32_t offset = position_ == 0 ? current().begin : token(position_ - 1).end;
  return {file_, offset, offset};
}

void Parser::bump_as(Kind kind, uint32_t count) {
  events_.push_back({Event::Type::Token, kind, count});
  position_ += count;
}

bool Parser::eat(Kind kind) {
  if (!at(kind)) return false;
  bump();
  return true;
}

bool Parser::eat_contextual(Kind keyword) {
  if (!at_word(spelling_of(keyword))) return false;
  bump_as(keyword);
  return true;
}

bool Parser::expect(Kind kind) {
  if (eat(kind)) return true;
  mismatch(describe(kind), current().starts_line);
  return false;
}

Marker Parser::start() {
  events_.push_back({Event::Type::Start});
  return {static_cast<uint32_t>(events_.size() - 1)};
}

Marker Parser::finish(Marker marker, Kind kind) {
  events_[marker.event].kind = kind;
  events_.push_back({Event::Type::Finish});
  return marker;
}

Marker Parser::precede(Marker child) {
  const Marker parent = start();
  events_[child.event].count = parent.event - child.event;
  return parent;
}

void Parser::record_mistake() {
  ++mistakes_;
  last_mistake_ = position_;
  events_.push_back({Event::Type::Error});
}

bool Parser::is_echo() const {
  constexpr size_t kTokensToSettle = 3;
  if (current().kind == Kind::Unknown) return true;
  if (!current().starts_line && token(position_ - 1).has_errors) return true;
  if (mistakes_ == 0 || token(last_mistake_).line != current().line) return false;
  // A mistake at the first token of a line was most likely about the end of the line before.
  if (token(last_mistake_).starts_line && !is_closer(token(last_mistake_).kind)) return false;
  return position_ < last_mistake_ + kTokensToSettle || current().is_amid_unbalanced;
}

Diagnostic& Parser::report(Code code, Span span, std::string message) {
  if (failed_) return unreported_ = {};
  record_mistake();
  return diagnostics_.error(code, span, std::move(message));
}

Diagnostic& Parser::fail(Code code, Span span, std::string message) {
  if (is_echo()) fail_silently();
  Diagnostic& diagnostic = report(code, span, std::move(message));
  failed_ = true;
  return diagnostic;
}

void Parser::fail_silently() {
  if (!std::exchange(failed_, true)) record_mistake();
}

Diagnostic& Parser::mismatch(std::string_view what, bool at_gap) {
  const Kind found = current().kind;
  std::string description = describe(found);
  if (is_word(found)) {
    description = fmt::format("{}`{}`", found > Kind::NonFinite ? "the keyword " : "", text());
  }
  return fail(Code::UnexpectedToken, at_gap ? gap() : span(),
              fmt::format("expected {}, found {}", what, description));
}

Diagnostic& Parser::unexpected(std::string_view what) {
  return mismatch(what, current().kind == Kind::End);
}

Diagnostic& Parser::expected(std::string_view what) {
  const InputToken& next = current();
  const bool moves_on = is_closer(next.kind) || next.starts_item || next.kind == Kind::End ||
                        next.kind == Kind::Let || next.kind == Kind::Var;
  return mismatch(what, next.starts_line && moves_on);
}

size_t Parser::search(const std::function<bool(size_t)>& stops) const {
  size_t index = position_;
  while (!input_[index].is_boundary() && !stops(index)) {
    const InputToken& passed = input_[index];
    index = 1 + (is_opener(passed.kind) && passed.is_matched() ? passed.partner : index);
  }
  return index;
}

void Parser::resume_at(size_t index) {
  failed_ = false;
  if (index == position_) return;
  const Marker skipped = start();
  while (position_ < index) {
    const Kind kind = current().kind;
    if (kind == Kind::Unknown || kind == Kind::LeftBrace || current().lacks_partner()) lose_track();
    bump();
  }
  finish(skipped, Kind::Skipped);
}

bool Parser::is_excused(size_t opener) const {
  // A lost brace shifts the pairs of all the blocks around it.
  if (token(opener).kind == Kind::LeftBrace) return lost_track_at_ > 0;
  return std::max(lost_track_at_, last_mistake_) > opener;
}

Parser::Nesting::Nesting(Parser& parser) : parser_(parser) {
  if (++parser.depth_ <= kMaxDepth || parser.failed_) return;
  if (std::exchange(parser.was_too_deep_, true)) parser.fail_silently();
  parser
      .fail(Code::NestingTooDeep, parser.span(),
            fmt::format("this is nested more than {} levels deep", kMaxDepth))
      .help("name some of the parts with `let`, or move them into functions");
}

}  // namespace kera::syntax
