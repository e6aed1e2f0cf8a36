#include "runtime/security/remote.h"

#include <sys/sendfile.h>

#include <bit>
#include <cstdio>

#include "runtime/process.h"

#include "base/printable.h"
#include "runtime/system.h"

namespace kera::security {
namespace {

/// These go into a receipt, which has to be readable whatever the worker says.
const std::string& digest_in(const Message& message, size_t index) {
  const std::string& word = message.word(index);
  if (!word.empty() && Digest::from_hex(word).value_or(Digest{}).hex() != word) broke_protocol();
  return word;
}

ValueSummary summary_in(const Message& message, size_t index) {
  if (printable(message.word(index)) != message.word(index)) broke_protocol();
  return {message.word(index), digest_in(message, index + 1)};
}

/// A report's words are its text, its two digests, the number of results, and a type and a digest
/// for each, then its clocks. After a trap come its kind, its message, and a file, a line and a
/// column for each position.
RunReport report_in(Message finished) {
  RunReport report{.digest = digest_in(finished, 1), .code_digest = digest_in(finished, 2)};
  report.text = std::move(finished.words[0]);
  size_t next = 4;
  for (const uint64_t count = finished.number(3); report.results.size() < count; next += 2)
    report.results.push_back(summary_in(finished, next));
  for (int64_t& count : report.clocks) count = static_cast<int64_t>(finished.number(next++));
  if (finished.words.size() == next) return report;
  if (finished.number(next) > static_cast<uint64_t>(TrapKind::UnsignedIndex)) broke_protocol();
  Trap trap{static_cast<TrapKind>(finished.number(next)), finished.word(next + 1)};
  for (size_t k = next + 2; k < finished.words.size(); k += 3) {
    trap.trace.push_back({finished.word(k), static_cast<uint32_t>(finished.number(k + 1)),
                          static_cast<uint32_t>(finished.number(k + 2))});
  }
  report.trap = std::move(trap);
  return report;
}

Descriptor copy_of(const Descriptor& file) {
  constexpr size_t kAtOnce = size_t{1} << 30;
  const MemoryFile copy;
  ssize_t count = 1;
  while (count > 0) count = sendfile(copy.descriptor(), file.get(), nullptr, kAtOnce);
  if (count < 0 || lseek(copy.descriptor(), 0, SEEK_SET) != 0)
    machine_failed("copy a file for the worker");
  return duplicate(copy.descriptor());
}

/// Nothing may come between the beginning of a load, a save or a checkpoint and its end.
class Turns {
 public:
  void take(Saying saying) {
    if ((last_ == Saying::BeginLoad) != (saying == Saying::EndLoad) ||
        (last_ == Saying::BeginSave) != (saying == Saying::EndSave) ||
        (last_ == Saying::BeginCheckpoint) != (saying == Saying::EndCheckpoint)) {
      broke_protocol();
    }
    last_ = saying;
  }

 private:
  Saying last_ = Saying::Confined;
};

}  // namespace

void RemoteWorld::tell(Saying saying, const std::vector<std::string_view>& words) {
  // What a C function printed comes before whatever follows it.
  std::fflush(stdout);
  if (!channel_.send(saying, words)) machine_failed("reach the supervisor");
}

Message RemoteWorld::ask(Saying saying, const std::vector<std::string_view>& words) {
  tell(saying, words);
  std::optional<Message> answer = channel_.receive();
  if (!answer) machine_failed("hear the supervisor");
  return std::move(*answer);
}

/// A fork has its parent's libraries at the same addresses. Only the first call of a function can
/// be denied, so the rest do not wait.
void* RemoteWorld::foreign(const std::string& name) {
  if (const auto known = functions_.find(name); known != functions_.end()) {
    tell(Saying::ForeignAgain, {name});
    return known->second;
  }
  return functions_[name] = std::bit_cast<void*>(ask(Saying::Foreign, {name}).number(0));
}

void RemoteWorld::show(const checkpoint::Progress& progress) {
  tell(Saying::Progress, {std::to_string(progress.loop), std::to_string(progress.done),
                          std::to_string(progress.total)});
}

void RemoteWorld::finish(const RunReport& report) {
  std::vector<std::string> rest{std::to_string(report.results.size())};
  for (const auto& [type, digest] : report.results) rest.insert(rest.end(), {type, digest});
  for (const int64_t count : report.clocks) rest.push_back(std::to_string(count));
  if (report.trap) {
    rest.insert(rest.end(),
                {std::to_string(static_cast<int>(report.trap->kind)), report.trap->message});
    for (const Position& at : report.trap->trace)
      rest.insert(rest.end(), {at.file, std::to_string(at.line), std::to_string(at.column)});
  }
  std::vector<std::string_view> words{report.text, report.digest, report.code_digest};
  words.insert(words.end(), rest.begin(), rest.end());
  tell(Saying::Finished, words);
}

RunReport serve(Worker& worker, World& world, const NextOutput& next_output,
                checkpoint::Store* store) {
  const auto checkpoints = [store]() -> checkpoint::Store& {
    if (store == nullptr) broke_protocol();
    return *store;
  };
  const auto give = [&](uint64_t number) { worker.answer({std::to_string(number)}); };
  for (Turns turns;;) {
    Message heard = worker.receive();
    turns.take(heard.saying);
    switch (heard.saying) {
      case Saying::Finished: return report_in(std::move(heard));
      case Saying::Print: world.print(heard.word(0)); break;
      case Saying::BeginLoad: {
        const Descriptor file = world.begin_load(heard.word(0));
        worker.answer({}, worker.can_reopen() ? copy_of(file).get() : file.get());
        break;
      }
      case Saying::BeginSave: worker.answer({}, world.begin_save(heard.word(0)).get()); break;
      case Saying::NextOutput: worker.answer({}, next_output().get()); break;
      case Saying::EndLoad:
        world.end_load(summary_in(heard, 0));
        worker.answer();
        break;
      case Saying::EndSave:
        world.end_save(summary_in(heard, 0));
        worker.answer();
        break;
      case Saying::Exists: give(world.exists(heard.word(0)) ? 1 : 0); break;
      case Saying::Now: give(static_cast<uint64_t>(world.now())); break;
      case Saying::Entropy: give(world.entropy()); break;
      case Saying::Foreign: give(std::bit_cast<uint64_t>(world.foreign(heard.word(0)))); break;
      case Saying::ForeignAgain: world.foreign(heard.word(0)); break;
      case Saying::BeginCheckpoint:
        worker.answer({}, checkpoints().begin_checkpoint().get());
        break;
      case Saying::EndCheckpoint:
        checkpoints().end_checkpoint();
        worker.answer();
        break;
      case Saying::Progress:
        checkpoints().show({heard.number(0), heard.number(1), heard.number(2)});
        break;
      default: broke_protocol();
    }
  }
}

}  // namespace kera::security
