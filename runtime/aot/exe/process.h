// What an executable has in place of a C library: a host over Linux's system calls, files, and a
// way to give up.
#pragma once

#include "base/error.h"
#include "runtime/aot/support/text.h"

namespace kera::aot {

/// It is its own host's `user`.
struct Process : HostRecord {
  using HostRecord::HostRecord;
  // The heap: a ticket lock, and for each power of two a list of spare blocks.
  Cell next_ticket = field();
  Cell served_ticket = field();
  Cell spare_blocks = field(64);
  // The threads. The epoch is odd while a job is open.
  Cell threads = field();
  Cell workers = field();
  Cell epoch = field();
  Cell sleepers = field();
  Cell helpers = field();
  Cell work = field();
  Cell job = field();
  // The main thread's Context, a Text for errors, and the argument that they are about, if any.
  Cell main_context = field();
  Cell error_text = field();
  Cell subject = field();

  Context context() const { return Context(main_context); }
  Text message() const { return Text(error_text); }
};

/// C strings, as the command line has them.
struct WordList : Record {
  using Record::Record;
  Cell items = field();
  Cell count = field();

  Word item(Word number) const { return word_at(items, number); }
};

/// In the frame, with one thread until `threads` is set.
Process open_process();
/// Those that this process may use.
Word available_cores(Process process);

/// Exits with the status and a message if the condition holds.
void give_up_if(Process process, Flag condition, const std::function<void(Text)>& say_why,
                ExitStatus status = ExitStatus::BadInput);
/// Zeroed. Exits if there is no room.
Word obtain(Process process, Word bytes);
/// Exits if memory has been refused, so that some text is incomplete.
void require_memory(Process process);

/// Signals wait until `steps` are done. A thread that they start never takes one.
void without_signals(const std::function<void()>& steps);

// These give 0, or minus the error's number.
Word write_all(Word descriptor, Slice bytes);
/// A zero byte follows the contents.
Word read_whole_file(Word path, Text contents);

/// Exits if `result` is an error's, saying that it cannot `verb` the C string `path`.
void require_success(Process process, Word result, std::string_view verb, Word path,
                     ExitStatus status);
void write_output(Process process, Slice bytes);

}  // namespace kera::aot
