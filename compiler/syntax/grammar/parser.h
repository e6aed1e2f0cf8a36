// The cursor that grammar rules read tokens from and write events to.
//
// When a rule cannot go on, the parser *fails*: it reports once, and from then on shows only End,
// so every rule returns without a word. A rule that knows a safe place to continue (a list, a
// block, the file) then resumes there. One mistake therefore gives one error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "syntax/event.h"
#include "syntax/grammar/input.h"

namespace kera::syntax {

/// The Start event of a node.
struct Marker {
  uint32_t event = 0;
};

class Parser {
 public:
  /// Bounds the recursion of the parser, and of whatever reads its tree.
  static constexpr int kMaxDepth = 256;

  Parser(std::string_view text, std::vector<InputToken> input, FileId file,
         Diagnostics& diagnostics);
  std::vector<Event> take_events() { return std::move(events_); }

  Kind peek(size_t ahead = 0) const { return failed_ ? Kind::End : token(position_ + ahead).kind; }
  bool at(Kind kind) const { return peek() == kind; }
  /// At a name that is spelt `word`.
  bool at_word(std::string_view word) const { return at(Kind::Identifier) && text() == word; }
  /// Whether nothing lies between the token `ahead` and the one before it.
  bool is_joined(size_t ahead) const {
    return token(position_ + ahead - 1).end == token(position_ + ahead).begin;
  }

  /// These see the real tokens, even after a failure.
  size_t position() const { return position_; }
  const InputToken& token(size_t index) const { return input_[std::min(index, input_.size() - 1)]; }
  const InputToken& current() const { return input_[position_]; }
  std::string_view text_at(size_t index) const;
  std::string_view text() const { return text_at(position_); }
  /// Of `count` tokens from `index`.
  Span span_at(size_t index, size_t count = 1) const;
  Span span(size_t count = 1) const { return span_at(position_, count); }
  /// The empty span just after the last token taken.
  Span gap() const;

  void bump() { bump_as(current().kind); }
  void bump_as(Kind kind, uint32_t count = 1);
  bool eat(Kind kind);
  bool eat_contextual(Kind keyword);
  /// Takes the token or fails.
  bool expect(Kind kind);

  Marker start();
  Marker finish(Marker marker, Kind kind);
  /// Starts a node whose first child is the finished node `child`.
  Marker precede(Marker child);
  Kind kind_of(Marker finished) const { return events_[finished.event].kind; }

  /// Reports a mistake that leaves no doubt how to go on.
  Diagnostic& report(Code code, Span span, std::string message);
  Diagnostic& fail(Code code, Span span, std::string message);
  /// Fails at the current token, which should have been `what`.
  Diagnostic& unexpected(std::string_view what);
  /// The same, but at the end of the line before if that seems to have been cut short.
  Diagnostic& expected(std::string_view what);
  /// Fails without a report, for a mistake that has had one.
  void fail_silently();
  bool failed() const { return failed_; }
  /// Grows with every mistake, reported or not.
  size_t mistakes() const { return mistakes_; }

  /// The first token from here on that `stops`, or is a boundary; bracket pairs are passed whole.
  size_t search(const std::function<bool(size_t)>& stops) const;
  /// Ends a failure, and puts the tokens before `index` in a Skipped node.
  void resume_at(size_t index);
  /// Whether a mistake already met may be why the bracket at `opener` has no partner.
  bool is_excused(size_t opener) const;
  /// Marks the current token as such a mistake.
  void lose_track() { lost_track_at_ = position_ + 1; }
  void begin_item() { lost_track_at_ = 0; }

  /// Held by each rule that can recur. Fails the parser beyond kMaxDepth.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    ~Nesting() { --parser_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Parser& parser_;
  };

 private:
  Diagnostic& mismatch(std::string_view what, bool at_gap);
  void record_mistake();
  /// Whether a failure here is more likely an effect of the last mistake than a new one.
  bool is_echo() const;

  std::string_view text_;
  std::vector<InputToken> input_;
  FileId file_;
  Diagnostics& diagnostics_;
  std::vector<Event> events_;
  size_t position_ = 0;
  size_t mistakes_ = 0;
  size_t last_mistake_ = 0;
  /// One past the token; zero if all is well in this item.
  size_t lost_track_at_ = 0;
  int depth_ = 0;
  bool failed_ = false;
  bool was_too_deep_ = false;
  /// Takes the labels and fixes of a report that is not made.
  Diagnostic unreported_;
};

}  // namespace kera::syntax
