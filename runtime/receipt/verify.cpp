#include "runtime/receipt/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.h"
#include "graph/fingerprint.h"
#include "runtime/data/input_error.h"
#include "runtime/data/stream.h"
#include "runtime/data/text.h"
#include "runtime/receipt/findings.h"
#include "runtime/receipt/hex.h"
#include "runtime/receipt/inputs.h"
#include "runtime/receipt/record.h"
#include "runtime/receipt/result_files.h"
#include "runtime/security/audit_log.h"

namespace kera::receipt {
namespace {

using data::counted;

std::optional<std::string> argument_difference(const Datum& found, const Datum& recorded) {
  std::optional<std::string> how = difference(found, recorded);
  if (!how || !found.literal || !recorded.literal || found.literal == recorded.literal) return how;
  return fmt::format("is {}, not {}", data::excerpt(*found.literal),
                     data::excerpt(*recorded.literal));
}

/// Whether a log that still has its first events begins with just these grants.
bool has_grants(const security::AuditTrail& trail, const std::vector<std::string>& capabilities) {
  security::AuditLog granted(1);
  for (const std::string& text : capabilities) {
    const size_t equals = std::min(text.find('='), text.size());
    granted.record(
        {"grant", text.substr(0, equals), text.substr(std::min(equals + 1, text.size()))});
  }
  const size_t count = std::ranges::count(trail.entries, "grant",
                                          [](const auto& entry) { return entry.event.kind; });
  return count == capabilities.size() &&
         (count == 0 || trail.entries[count - 1].hash == granted.trail().entries[0].hash);
}

class Verifier {
 public:
  Verifier(const Document& document, const Evidence& evidence)
      : document_(document),
        receipt_(document.receipt),
        call_(receipt_.call),
        evidence_(evidence) {}

  Verdict run() {
    verdict_[Link::Signature] = check_signature();
    if (verdict_.broken()) return verdict_;
    // A log that cannot be read is refused before a long replay, though its link is the last.
    const Finding log = check_log();
    verdict_[Link::Program] = check_program();
    if (!verdict_.broken()) verdict_[Link::Input] = check_inputs();
    if (!evidence_.result_files.empty())
      verdict_[Link::Result] = check_result_files(receipt_, evidence_.result_files);
    if (!verdict_.broken() && invocation_ != nullptr && evidence_.replay) replay();
    if (!verdict_.broken() && verdict_[Link::Result].state == State::Unchecked) {
      verdict_[Link::Result].detail = "nothing was run, and no result file was given";
    }
    verdict_[Link::Log] = log;
    return verdict_;
  }

 private:
  Finding check_signature() const {
    const std::optional<Seal>& signature = document_.signature;
    if (evidence_.keys.empty()) {
      return {State::Unchecked, signature ? "no key was given" : "the receipt is not signed"};
    }
    if (!signature) return {State::Broken, "the receipt is not signed"};
    const auto key = std::ranges::find(evidence_.keys, signature->key, &PublicKey::hex);
    if (key == evidence_.keys.end()) {
      return finding(State::Broken, "the receipt names another key, {}", brief(signature->key));
    }
    if (!key->has_signed(document_.canonical_bytes, from_hex(signature->value).value())) {
      return {State::Broken, "the receipt is not what this key signed"};
    }
    return finding(State::Holds, "signed by the key {}", brief(signature->key));
  }

  Finding check_program() {
    const std::string expected = evidence_.expected ? evidence_.expected->hex() : "";
    if (evidence_.expected && expected != call_.module && expected != call_.function) {
      return finding(State::Broken,
                     "the receipt is of the module {} and the function {}, not of {}",
                     brief(call_.module), brief(call_.function), brief(expected));
    }
    if (evidence_.program == nullptr) {
      if (evidence_.entry && evidence_.entry != call_.entry) {
        return finding(State::Broken, "the receipt is of `{}`, not of `{}`", call_.entry,
                       *evidence_.entry);
      }
      if (!evidence_.expected) return {State::Unchecked, "no program was given"};
      return finding(State::Holds, "the receipt names `{}` and the expected fingerprint {}",
                     call_.entry, brief(expected));
    }
    const std::string& path = evidence_.program->path();
    const Module& module = evidence_.program->module();
    entry_ = evidence_.entry ? &evidence_.program->entry(*evidence_.entry)
                             : module.find_export(call_.entry);
    if (entry_ == nullptr) return finding(State::Broken, "{} has no `{}`", path, call_.entry);
    const std::string function = fingerprint(module.graph, entry_->function).hex();
    if (function != call_.function) {
      return finding(State::Broken, "`{}` of {} has the fingerprint {}, not {}", entry_->name, path,
                     brief(function), brief(call_.function));
    }
    // Only the module itself shows that a fingerprint which is expected of it covers this function.
    const bool needs_module = !evidence_.entry || (evidence_.expected && expected != function);
    if (const std::string whole = fingerprint(module).hex();
        needs_module && whole != call_.module) {
      return finding(State::Broken, "{} has the fingerprint {}, not {}, though `{}` is the same{}",
                     path, brief(whole), brief(call_.module), entry_->name,
                     evidence_.entry ? "" : "; name it as the entry to accept it from any module");
    }
    if (call_.types.size() != entry_->type_names.size() ||
        call_.sizes.size() != entry_->size_names.size() ||
        call_.arguments.size() != entry_->parameter_names.size()) {
      return finding(State::Broken, "the receipt's call does not fit `{}`", entry_->name);
    }
    return finding(State::Holds, "`{}` of {} has the fingerprint {}", entry_->name, path,
                   brief(function));
  }

  Finding check_inputs() {
    if (entry_ == nullptr || !evidence_.checks_inputs) return {State::Unchecked, "none were given"};
    Module& module = evidence_.program->module();
    if (evidence_.invocation != nullptr) {
      invocation_ = evidence_.invocation;
      return compare_call(describe_call(module, *entry_, *invocation_));
    }
    const ArgumentWords words = words_for(call_, module, *entry_, evidence_);
    const Finding found = bind(words);
    // A reader of the receipt will believe its literals, so they must have its digests too.
    ArgumentWords recorded = words;
    for (size_t k = 0; k < call_.arguments.size(); ++k) {
      recorded.arguments[k] = call_.arguments[k].literal.value_or(words.arguments[k]);
    }
    return found.state == State::Broken || recorded.arguments == words.arguments ? found
                                                                                 : bind(recorded);
  }

  Finding bind(const ArgumentWords& words) {
    Module& module = evidence_.program->module();
    bound_ = {};
    const auto attempt = [&] {
      bound_ = call_.samples ? bind_stream(module, *entry_, words, call_.samples)
                             : Stream{bind_arguments(module, *entry_, words)};
    };
    if (const auto why = refusal_of(attempt)) {
      return finding(State::Broken, "with the receipt's sizes and types, {}", *why);
    }
    invocation_ = &bound_.first;
    return compare_call(describe_call(module, *entry_, *invocation_, words.arguments, stream()));
  }

  const Stream* stream() const { return bound_.samples > 0 ? &bound_ : nullptr; }

  Finding compare_call(const Call& found) const {
    if (found.samples != call_.samples)
      return {State::Broken, "the receipt is of a stream, and these arguments are of one call"};
    for (const auto list : {&Call::types, &Call::sizes}) {
      for (size_t k = 0; k < (found.*list).size(); ++k) {
        const auto& [name, value] = (found.*list)[k];
        const std::string& recorded = (call_.*list)[k].value;
        if (value != recorded)
          return finding(State::Broken, "{} is {}, not {}", name, value, recorded);
      }
    }
    for (size_t k = 0; k < found.arguments.size(); ++k) {
      const Datum& argument = found.arguments[k];
      if (const auto how = argument_difference(argument, call_.arguments[k])) {
        return finding(State::Broken, "`{}`{} {}", argument.name,
                       argument.file ? " (" + *argument.file + ")" : "", *how);
      }
    }
    return {State::Holds, counted(found.arguments.size(), "argument")};
  }

  size_t count_of(std::string_view action) const {
    return std::ranges::count(receipt_.observed, action, &security::Observation::action);
  }

  void replay() {
    if (count_of("ffi") > 0) {
      throw UserError(ExitStatus::Rejected,
                      "the run called foreign code, which no fingerprint covers, so it cannot be "
                      "replayed; the other links can be checked without a replay");
    }
    security::RunRequest request{*evidence_.program, *entry_, *invocation_};
    prepare(request);
    request.stream = stream();
    request.replay = &receipt_.observed;
    verdict_.was_replayed = true;
    try {
      const security::RunReport report = evidence_.replay(request);
      verdict_[Link::Result] = compare_outcome(request, report);
    } catch (const security::ReplayDiverged& diverged) {
      verdict_[diverged.is_input() ? Link::Input : Link::Result] =
          finding(State::Broken, "{}", diverged.what());
      return;
    } catch (const UserError& error) {
      if (error.status() != ExitStatus::Denied) throw;
      throw UserError(error.status(),
                      fmt::format("{}. A receipt grants nothing; this one says that the run had {}",
                                  printable(error.what()), data::list_of(receipt_.capabilities)));
    }
    if (count_of("load") > 0) {
      verdict_[Link::Input].detail += " and " + counted(count_of("load"), "file read");
    }
  }

  Finding compare_outcome(const security::RunRequest& request,
                          const security::RunReport& report) const {
    const std::string on = "on " + request.compile.target;
    if (report.trap.has_value() != receipt_.trapped) {
      return finding(State::Broken, "{} the run {}, and the receipt says that it did{}", on,
                     report.trap ? "traps (" + report.trap->message + ")" : "does not trap",
                     report.trap ? " not" : "");
    }
    const std::vector<ValueSummary>& results = report.results;
    if (results.size() != receipt_.results.size()) {
      return finding(State::Broken, "{} the run has {}, not {}", on,
                     counted(results.size(), "result"), receipt_.results.size());
    }
    for (size_t k = 0; k < results.size(); ++k) {
      if (const auto how = difference(results[k], receipt_.results[k])) {
        return finding(State::Broken, "{} result {} {}", on, k + 1, *how);
      }
    }
    if (report.digest != receipt_.digest) {
      return finding(State::Broken, "{} the run has the digest {}, not {}", on,
                     brief(report.digest), brief(receipt_.digest));
    }
    if (report.observed != receipt_.observed) {
      return finding(State::Broken, "{} the run does not have the receipt's effects", on);
    }
    return finding(State::Holds, "replayed {}: {} digest {}", on,
                   report.trap ? "it traps too, with the" : "the same", brief(report.digest));
  }

  Finding check_log() const {
    if (!evidence_.log) return {State::Unchecked, "no log was given"};
    security::AuditTrail trail;
    try {
      trail = security::verify_trail(*evidence_.log);
    } catch (const UserError& error) {
      // Another kind of file, or a later version, is no sign that a log was changed.
      if (error.status() == ExitStatus::BadInput) data::bad_input("--audit-log: {}", error.what());
      return finding(State::Broken, "{}", error.what());
    }
    if (const std::string head = trail.head().hex(); head != receipt_.log) {
      return finding(State::Broken, "the log has the head {}, not {}", brief(head),
                     brief(receipt_.log));
    }
    if (trail.count == trail.entries.size() && !has_grants(trail, receipt_.capabilities))
      return {State::Broken, "the log has other grants than the receipt's capabilities"};
    return {State::Holds, counted(trail.count, "event")};
  }

  const Document& document_;
  const Receipt& receipt_;
  const Call& call_;
  const Evidence& evidence_;
  Verdict verdict_;
  const Export* entry_ = nullptr;
  Stream bound_;
  const Invocation* invocation_ = nullptr;
};

}  // namespace

std::string_view name_of(Link link) {
  constexpr std::array kNames{"signature", "program", "input", "result", "log"};
  return kNames.at(static_cast<size_t>(link));
}

std::string_view name_of(State state) {
  constexpr std::array kNames{"unchecked", "holds", "broken"};
  return kNames.at(static_cast<size_t>(state));
}

std::optional<Link> Verdict::broken() const {
  const auto first = std::ranges::find(findings, State::Broken, &Finding::state);
  if (first == findings.end()) return std::nullopt;
  return static_cast<Link>(first - findings.begin());
}

bool Verdict::is_verified() const {
  return !broken() && (was_replayed || (*this)[Link::Signature].state == State::Holds);
}

Verdict verify(const Document& document, const Evidence& evidence) {
  Verdict verdict = Verifier(document, evidence).run();
  for (Finding& each : verdict.findings) {
    if (each.detail.empty()) each.detail = "an earlier link is broken";
  }
  return verdict;
}

}  // namespace kera::receipt
