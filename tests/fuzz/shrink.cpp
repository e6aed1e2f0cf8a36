#include "shrink.h"

#include <algorithm>
#include <set>

namespace kera::fuzz {
namespace {

/// How many of the things that could replace one span are tried.
constexpr size_t kMostReplacements = 8;

/// The plain text; the names of that type that come earlier; and the parts of that type.
std::vector<Code> replacements(const std::vector<CodeSpan>& spans, size_t chosen) {
  const CodeSpan& span = spans[chosen];
  const std::string text = without_spans(span.body);
  if (text == span.plain || text.empty()) return {};
  std::vector<Code> found{in_span(span.plain, span.plain)};
  std::set<std::string> seen{text, std::string(span.plain)};
  for (size_t k = spans.size(); k-- > 0;) {
    const CodeSpan& other = spans[k];
    if (other.plain != span.plain || other.begin >= span.end) continue;
    const std::string simpler = without_spans(other.body);
    const bool is_inside = k > chosen && simpler.size() < text.size();
    if ((is_inside || (is_name(simpler) && !is_name(text))) && seen.insert(simpler).second) {
      found.insert(is_inside ? found.begin() + 1 : found.end(), in_span(other.body, other.plain));
    }
  }
  found.resize(std::min(found.size(), kMostReplacements));
  return found;
}

class Shrinker {
 public:
  Shrinker(Sample sample, const FirstFailing& first_failing)
      : best_(std::move(sample)), first_failing_(first_failing) {}

  Sample run() {
    do {
      has_changed_ = false;
      shrink_outputs();
      drop_statements();
      shrink_sizes();
      for (size_t part = best_.items.size() + 1; part-- > 0;) shrink_spans(part);
      shrink_inputs();
    } while (has_changed_);
    return std::move(best_);
  }

 private:
  /// The items, and then the entry's body.
  static Code& code_of(Sample& sample, size_t part) {
    return part < sample.items.size() ? sample.items[part].code : sample.body;
  }

  bool accept_any(const std::vector<Sample>& candidates) {
    const std::optional<size_t> found =
        candidates.empty() ? std::nullopt : first_failing_(candidates);
    if (found) best_ = candidates[*found];
    has_changed_ = has_changed_ || found;
    return found.has_value();
  }

  /// Returns nothing, or only the earliest variable that shows the fault, or one fewer.
  void shrink_outputs() {
    const std::vector<Output> outputs = best_.outputs;
    const auto returned = std::ranges::count(outputs, true, &Output::is_returned);
    if (returned == 0) return;
    std::vector<Sample> candidates;
    Sample bare = best_;
    for (Output& output : bare.outputs) output.is_returned = false;
    candidates.push_back(bare);
    for (size_t k = 0; k < outputs.size() && (returned > 1 || !outputs[k].is_returned); ++k) {
      candidates.emplace_back(bare).outputs[k].is_returned = true;
    }
    for (size_t k = 0; k < outputs.size() && returned > 2; ++k) {
      if (outputs[k].is_returned) candidates.emplace_back(best_).outputs[k].is_returned = false;
    }
    accept_any(candidates);
  }

  /// From the last, since a binding can go only after its uses.
  void drop_statements() {
    for (size_t k = spans_of(best_.body).size(); k-- > 0;) {
      const CodeSpan span = spans_of(best_.body)[k];
      if (!span.plain.empty() || span.body.empty()) continue;
      Sample candidate = best_;
      candidate.body.erase(span.begin, span.end - span.begin);
      accept_any({candidate});
    }
  }

  void shrink_spans(size_t part) {
    if (part < best_.items.size() && !mentions(render(best_).source, best_.items[part].name))
      return;
    for (size_t k = 0;; ++k) {
      const Code code = code_of(best_, part);
      const std::vector<CodeSpan> spans = spans_of(code);
      if (k >= spans.size()) return;
      std::vector<Sample> candidates;
      for (const Code& simpler : replacements(spans, k)) {
        code_of(candidates.emplace_back(best_), part)
            .replace(spans[k].begin, spans[k].end - spans[k].begin, simpler);
      }
      accept_any(candidates);
    }
  }

  void shrink_sizes() {
    for (size_t k = 0; k < best_.sizes.size(); ++k) {
      const int64_t value = best_.sizes[k].value;
      std::vector<Sample> candidates;
      for (const int64_t less :
           std::set<int64_t>{1, 2, 3, 4, 8, 9, 17, value / 4, value / 2, value * 3 / 4}) {
        if (less < value) candidates.emplace_back(best_).sizes[k].value = less;
      }
      accept_any(candidates);
    }
  }

  void shrink_inputs() {
    for (size_t k = 0; k < best_.inputs.size(); ++k) {
      std::vector<Sample> candidates;
      if (best_.inputs[k].flavour != Flavour::Plain) {
        candidates.emplace_back(best_).inputs[k].flavour = Flavour::Plain;
      }
      if (best_.inputs[k].is_mutable) candidates.emplace_back(best_).inputs[k].is_mutable = false;
      accept_any(candidates);
    }
  }

  Sample best_;
  const FirstFailing& first_failing_;
  bool has_changed_ = false;
};

}  // namespace

Sample shrink(Sample sample, const FirstFailing& first_failing) {
  return Shrinker(std::move(sample), first_failing).run();
}

}  // namespace kera::fuzz
