// Messages between a supervisor and its worker. Neither side trusts a length that it is told.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/descriptor.h"

namespace kera::security {

/// Each comment lists the words, then what the supervisor's Answer holds, if it sends one.
enum class Saying : uint8_t {
  // ---- From the worker ----
  /// a layer and its obstacle, which is empty if there was none, for each layer
  Confined,
  /// an exit status, a message
  Failed,
  /// the words of a report
  Finished,
  /// a line
  Print,
  /// a path; a file
  BeginLoad,
  /// a type and a digest; nothing
  EndLoad,
  /// as for a load
  BeginSave,
  EndSave,
  /// a path; 0 or 1
  Exists,
  /// none; a number
  Now,
  Entropy,
  /// a name; an address
  Foreign,
  /// a name that it has asked for before
  ForeignAgain,
  /// none; a file for the next `--out`
  NextOutput,
  /// none; a file
  BeginCheckpoint,
  /// none; nothing
  EndCheckpoint,
  /// a loop, the iterations done, and all of them
  Progress,

  // ---- From the supervisor ----
  Answer,
};

struct Message {
  Saying saying = Saying::Answer;
  std::vector<std::string> words;
  Descriptor file{-1};

  /// These throw UserError if there is no such word, or no such number.
  const std::string& word(size_t index) const;
  uint64_t number(size_t index) const;
};

[[noreturn]] void broke_protocol();

class Channel {
 public:
  /// `await` is called before each read. Only an end without one takes files.
  explicit Channel(Descriptor socket = Descriptor(), std::function<void()> await = {})
      : socket_(std::move(socket)), await_(std::move(await)) {}

  int descriptor() const { return socket_.get(); }
  /// False, or nothing, once the other side has gone.
  bool send(Saying saying, const std::vector<std::string_view>& words = {}, int file = -1);
  std::optional<Message> receive();

 private:
  bool send_bytes(std::string_view bytes, int file);
  /// Appends the next `count` bytes.
  bool take(uint64_t count, std::string& bytes);
  std::optional<uint64_t> take_number();
  bool refill();

  Descriptor socket_;
  std::function<void()> await_;
  std::vector<char> buffer_;
  std::string_view unread_;
  Descriptor file_;
};

}  // namespace kera::security
