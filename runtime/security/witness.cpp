#include "runtime/security/witness.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/printable.h"
#include "runtime/system.h"

namespace kera::security {
namespace {

std::string describe(std::string_view action, const std::string& subject) {
  return subject.empty() ? fmt::format("`{}`", action)
                         : fmt::format("`{}` of '{}'", action, subject);
}

std::string key_of(const std::string& path) {
  return std::filesystem::path(path).lexically_normal().string();
}

[[noreturn]] void refuse_ffi(const std::string& name) {
  throw UserError(ExitStatus::Rejected,
                  fmt::format("a run that called the C function `{}` cannot be replayed", name));
}

[[noreturn]] void refuse_value(std::string_view action, const std::string& value) {
  throw UserError(ExitStatus::BadInput,
                  fmt::format("`{}` cannot have given '{}'", action, printable(value)));
}

}  // namespace

Witness::Witness(World& world, const Observations* replay, Purpose purpose)
    : world_(world), replay_(replay), is_rehearsal_(purpose == Purpose::Rehearsal) {
  if (replay == nullptr) return;
  const auto call = std::ranges::find(*replay, "ffi", &Observation::action);
  if (call != replay->end()) refuse_ffi(call->subject);
}

const std::string& Witness::expect(std::string_view action, const std::string& subject) const {
  const Observation* next =
      observed_.size() < replay_->size() ? &(*replay_)[observed_.size()] : nullptr;
  if (next != nullptr && next->action == action && next->subject == subject) return next->value;
  throw ReplayDiverged(
      fmt::format("the replay came to {} where the run {}", describe(action, subject),
                  next != nullptr ? "came to " + describe(next->action, next->subject) : "ended"),
      false);
}

void Witness::begin_file(std::string_view action, const std::string& path) {
  KERA_CHECK(!pending_, "a file was begun before the last was ended");
  pending_ = {std::string(action), path, replay_ != nullptr ? expect(action, path) : ""};
}

void Witness::end_file(std::string_view action, const ValueSummary& value) {
  KERA_CHECK(pending_ && pending_->action == action, "a file was ended that had not been begun");
  if (replay_ != nullptr && value.digest != pending_->value) {
    const bool is_input = action == "load";
    throw ReplayDiverged(
        fmt::format(fmt::runtime(is_input ? "'{}' no longer holds the value that was read"
                                          : "the replay would save another value in '{}'"),
                    pending_->subject),
        is_input);
  }
  pending_->value = value.digest;
  pending_->type = value.type;
  observed_.push_back(*std::exchange(pending_, std::nullopt));
}

Descriptor Witness::begin_load(const std::string& path) {
  begin_file("load", path);
  const auto saved = saved_.find(key_of(path));
  if (saved == saved_.end()) {
    Descriptor file = world_.begin_load(path);
    is_reading_ = true;
    return file;
  }
  lseek(saved->second.descriptor(), 0, SEEK_SET);
  return duplicate(saved->second.descriptor());
}

void Witness::end_load(const ValueSummary& value) {
  is_reading_ = false;
  end_file("load", value);
  world_.end_load(value);
}

Descriptor Witness::begin_save(const std::string& path) {
  begin_file("save", path);
  if (replay_ == nullptr) {
    Descriptor file = world_.begin_save(path);
    if (!is_rehearsal_) return file;
  }
  return duplicate(saved_.insert_or_assign(key_of(path), MemoryFile()).first->second.descriptor());
}

void Witness::end_save(const ValueSummary& value) {
  end_file("save", value);
  if (replay_ == nullptr && !is_rehearsal_) world_.end_save(value);
}

bool Witness::exists(const std::string& path) {
  const std::string answer =
      replay_ != nullptr ? expect("exists", path)
                         : fmt::to_string(world_.exists(path) || saved_.contains(key_of(path)));
  if (answer != "true" && answer != "false") refuse_value("exists", answer);
  observed_.push_back({"exists", path, answer});
  return answer == "true";
}

template <typename Number>
Number Witness::reading(std::string_view action, Number (World::*read)()) {
  const std::string text =
      replay_ != nullptr ? expect(action, "") : std::to_string((world_.*read)());
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (std::to_string(number) != text) refuse_value(action, text);
  observed_.push_back({std::string(action), "", text});
  return number;
}

int64_t Witness::now() { return reading("now", &World::now); }
uint64_t Witness::entropy() { return reading("entropy", &World::entropy); }

void* Witness::foreign(const std::string& name) {
  if (is_rehearsal_) return world_.foreign(name);
  if (replay_ != nullptr) refuse_ffi(name);
  void* address = world_.foreign(name);
  if (called_.insert(name).second) observed_.push_back({"ffi", name});
  return address;
}

Observations Witness::finish() {
  KERA_CHECK(!pending_, "a file was begun and never ended");
  if (replay_ != nullptr && observed_.size() < replay_->size()) {
    const Observation& next = (*replay_)[observed_.size()];
    throw ReplayDiverged(
        "the replay ended where the run came to " + describe(next.action, next.subject), false);
  }
  return std::move(observed_);
}

}  // namespace kera::security
