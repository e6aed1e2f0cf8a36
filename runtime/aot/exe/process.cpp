#include "runtime/aot/exe/process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace kera::aot {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr int64_t kHugePageBytes = 2 << 20;
/// A block of up to two to this is kept once it is released.
constexpr int kLargestKept = 28;
constexpr int64_t kStackBytes = 8 << 20;
/// Waking a thread takes longer than most kernels, so it first looks for work this many times.
constexpr int kLooksBeforeSleep = 1 << 17;
constexpr int kLooksPerYield = 1 << 10;

/// Zero if the system refuses.
Word map(Word bytes) {
  const Word start = system_call(
      elf::kMmap, {0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0});
  when(start > 0 && bytes >= kHugePageBytes,
       [&] { system_call(elf::kMadvise, {start, bytes, MADV_HUGEPAGE}); });
  return max(start, 0);
}

/// Now and then it lets another thread have the core.
void spin_while(const std::function<Flag(Word looks)>& test) {
  const Cell looks = variable(0);
  repeat_while([&] { return test(looks); },
               [&] {
                 looks += 1;
                 when((looks & (kLooksPerYield - 1)) == 0, [] { system_call(elf::kSchedYield); });
               });
}

/// A read that nothing later moves ahead of.
Word ordered(const Cell& cell) { return atomic_add(cell, 0); }

// ---- The heap ----

Word size_class(Word bytes) { return 64 - apply(ir::Op::Clz, {max(bytes, kPageBytes) - 1}); }

void with_spare_blocks(Process process, Word bytes, const std::function<void(const Cell&)>& steps) {
  const Word ticket = atomic_add(process.next_ticket, 1);
  spin_while([&](Word) { return ordered(process.served_ticket) != ticket; });
  steps(word_at(process.spare_blocks.address(), size_class(bytes)));
  atomic_add(process.served_ticket, 1);
}

Function allocate_block() {
  return function("kera.host_allocate", [](Process process, Word bytes) {
    when(size_class(bytes) > kLargestKept, [&] { leave_if(bytes > 0, map(bytes)); });
    const Cell block = variable(0);
    with_spare_blocks(process, bytes, [&](const Cell& first) {
      block = first;
      when(block != 0, [&] { first = word_at(block); });
    });
    when(block == 0, [&] { block = map(Word(1) << size_class(bytes)); });
    return Word(block);
  });
}

Function release_block() {
  return function("kera.host_release", [](Process process, Word block, Word bytes) {
    leave_if(size_class(bytes) > kLargestKept, 0,
             [&] { system_call(elf::kMunmap, {block, bytes}); });
    with_spare_blocks(process, bytes, [&](const Cell& first) {
      word_at(block) = first;
      first = block;
    });
  });
}

// ---- Threads ----

Function worker() {
  return function("kera.run_worker", [](Process process) {
    const Cell seen = variable(0);
    const auto waits_for_change = [&] {
      spin_while([&](Word looks) { return process.epoch == seen && looks < kLooksBeforeSleep; });
      when(process.epoch == seen, [&] {
        atomic_add(process.sleepers, 1);
        system_call(elf::kFutex,
                    {process.epoch.address(), FUTEX_WAIT_PRIVATE, seen & UINT32_MAX, 0});
        atomic_add(process.sleepers, -1);
      });
      return seen >= 0;
    };
    repeat_while(waits_for_change, [&] {
      const Word epoch = process.epoch;
      when(epoch != seen && (epoch & 1) != 0, [&] {
        // The caller closes a job and then waits for its helpers, so one of us sees the other.
        atomic_add(process.helpers, 1);
        when(ordered(process.epoch) == epoch, [&] { call_at(process.work, {process.job}); });
        atomic_add(process.helpers, -1);
      });
      seen = epoch;
    });
  });
}

/// A thread that the system refuses only leaves its share to the others.
void start_worker(Process process) {
  const Word stack = map(kStackBytes);
  when(stack != 0, [&] {
    system_call(elf::kMadvise, {stack, kStackBytes, MADV_NOHUGEPAGE});
    system_call(elf::kMprotect, {stack, kPageBytes, PROT_NONE});
    without_signals([&] {
      intrinsic(machine::Intrinsic::StartThread,
                {stack + kStackBytes, worker().address(), process});
    });
  });
}

Function run_in_parallel() {
  return function("kera.host_parallel", [](Process process, Word work, Word job, Word most) {
    each(process.workers, min(process.threads, most) - 1, [&](Word) {
      start_worker(process);
      process.workers += 1;
    });
    process.work = work;
    process.job = job;
    atomic_add(process.epoch, 1);
    when(ordered(process.sleepers) > 0, [&] {
      system_call(elf::kFutex, {process.epoch.address(), FUTEX_WAKE_PRIVATE, INT32_MAX});
    });
    call_at(work, {job});
    atomic_add(process.epoch, 1);
    spin_while([&](Word) { return ordered(process.helpers) > 0; });
  });
}

Function print_line() {
  return function("kera.host_print", [](Process process, Word line, Word size) {
    // Its terminator becomes the line's end, so that one write takes both.
    byte_at(line, size) = '\n';
    write_output(process, {line, size + 1});
  });
}

Word number_at(const Cell& cursor) {
  const Cell number = variable(0);
  repeat_while([&] { return is_below(byte_at(cursor) - '0', 10); },
               [&] {
                 number = number * 10 + byte_at(cursor) - '0';
                 cursor += 1;
               });
  return number;
}

}  // namespace

void without_signals(const std::function<void()>& steps) {
  const Word all = local_bytes(kWordBytes);
  const Word before = local_bytes(kWordBytes);
  word_at(all) = -1;
  system_call(elf::kSigprocmask, {SIG_BLOCK, all, before, kWordBytes});
  steps();
  system_call(elf::kSigprocmask, {SIG_SETMASK, before, 0, kWordBytes});
}

Process open_process() {
  constexpr int64_t kErrorRoom = 1024;
  const auto process = zeroed<Process>();
  process.user = process;
  process.allocate = allocate_block().address();
  process.release = release_block().address();
  process.parallel = run_in_parallel().address();
  process.print = print_line().address();
  process.main_context = open_context(process);
  // Now, so that running out of memory can be reported.
  process.error_text = Text::growing(process.context());
  process.message().reserve(kErrorRoom);
  return process;
}

Word available_cores(Process process) {
  constexpr int64_t kMaskWords = 16;
  const Word mask = zeroed_words(kMaskWords);
  system_call(elf::kSchedGetaffinity, {0, kMaskWords * kWordBytes, mask});
  const Cell cores = variable(0);
  each(0, kMaskWords, [&](Word k) { cores += apply(ir::Op::Popcount, {word_at(mask, k)}); });
  const Text limit = Text::growing(process.context());
  when(read_whole_file(constant_bytes("/sys/fs/cgroup/cpu.max"), limit) == 0, [&] {
    const Cell cursor = variable(limit.data);
    const Word quota = number_at(cursor);
    cursor += as_word(quota > 0);
    const Word period = number_at(cursor);
    when(period > 0, [&] { cores = min(cores, (quota + period - 1) / period); });
  });
  return max(cores, 1);
}

void give_up_if(Process process, Flag condition, const std::function<void(Text)>& say_why,
                ExitStatus status) {
  when(condition, [&] {
    function("kera.begin_error", [](Process process) {
      process.message().size = 0;
      process.message() << "error: ";
      when(process.subject != 0, [&] {
        process.message() << "argument `" << Slice::of_c_string(process.subject) << "`: ";
      });
    })(process);
    say_why(process.message());
    function("kera.give_up", [](Process process, Word status) {
      write_all(STDERR_FILENO, (process.message() << "\n").slice());
      system_call(elf::kExitGroup, {status});
    })(process, status);
  });
}

void require_memory(Process process) {
  const Word refused = process.context().shared().refused_bytes;
  give_up_if(
      process, refused != 0, [&](Text why) { put_refusal(why, refused); },
      ExitStatus::MachineFailure);
}

Word obtain(Process process, Word bytes) {
  return function("kera.obtain", [](Process process, Word bytes) {
    const Word block = allocate(process.context(), bytes);
    require_memory(process);
    clear_bytes(block, bytes);
    return block;
  })(process, bytes);
}

Word write_all(Word descriptor, Slice bytes) {
  return function("kera.write_all", [](Word descriptor, Word data, Word size) {
    const Cell done = variable(0);
    repeat_while([&] { return done < size; },
                 [&] {
                   const Word written =
                       system_call(elf::kWrite, {descriptor, data + done, size - done});
                   leave_if(written < 0 && written != -EINTR, written);
                   done += max(written, 0);
                 });
  })(descriptor, bytes.data, bytes.size);
}

Word read_whole_file(Word path, Text contents) {
  return function("kera.read_file", [](Word path, Text contents) {
    const Word file = system_call(elf::kOpenat, {AT_FDCWD, path, O_RDONLY});
    leave_if(file < 0, file);
    // The size is only a hint: a pipe has none, and a folder's is vast.
    const Cell result = variable(system_call(elf::kRead, {file, path, 0}));
    when(result == 0, [&] {
      contents.reserve(system_call(elf::kLseek, {file, 0, SEEK_END}) + kPageBytes);
      system_call(elf::kLseek, {file, 0, SEEK_SET});
    });
    const auto reads_more = [&] {
      when(
          contents.reserve(2),
          [&] {
            const Word room = contents.capacity - contents.size - 1;
            result = system_call(elf::kRead, {file, contents.data + contents.size, room});
          },
          [&] { result = -ENOMEM; });
      return result > 0 || result == -EINTR;
    };
    repeat_while(reads_more, [&] { contents.size += max(result, 0); });
    system_call(elf::kClose, {file});
    when(result == 0, [&] { byte_at(contents.data, contents.size) = 0; });
    return Word(result);
  })(path, contents);
}

void require_success(Process process, Word result, std::string_view verb, Word path,
                     ExitStatus status) {
  const Function put_reason = function("kera.put_reason", [](Text why, Word number) {
    // Not from strerror, so that the executable is the same wherever it is built.
    constexpr auto kReasons = std::to_array<std::pair<int, std::string_view>>({
        {ENOENT, "No such file or directory"},
        {EACCES, "Permission denied"},
        {EPERM, "Operation not permitted"},
        {EISDIR, "Is a directory"},
        {ENOTDIR, "Not a directory"},
        {ENAMETOOLONG, "File name too long"},
        {ELOOP, "Too many levels of symbolic links"},
        {EROFS, "Read-only file system"},
        {ENOSPC, "No space left on device"},
        {EDQUOT, "Disk quota exceeded"},
        {EFBIG, "File too large"},
        {EPIPE, "Broken pipe"},
        {EBADF, "Bad file descriptor"},
        {EIO, "Input/output error"},
        {ENOMEM, "Cannot allocate memory"},
    });
    for (const auto& [known, text] : kReasons)
      leave_if(number == known, 0, [&, reason = text] { why << reason; });
    why << "error number " << number;
  });
  const auto say_why = [&](Text why) {
    why << "cannot " + std::string(verb) + " '" << Slice::of_c_string(path) << "': ";
    put_reason(why, 0 - result);
  };
  give_up_if(process, result < 0, say_why, status);
}

void write_output(Process process, Slice bytes) {
  require_success(process, write_all(STDOUT_FILENO, bytes), "write to",
                  constant_bytes("standard output"), ExitStatus::MachineFailure);
}

}  // namespace kera::aot
