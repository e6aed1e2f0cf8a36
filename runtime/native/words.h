// Generated code deals in words and site numbers (kernel/abi.h), wherever it runs. This turns
// arguments into words, words into values, and sites into traps and effects.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/native/code.h"
#include "runtime/remote_memory.h"

namespace kera {

/// That of an export, or "test".
std::string entry_name(const Module& module, RegionId function);

/// Serves one call at a time.
class CallWords {
 public:
  using Word = uint64_t;
  /// Where a site is in the source, then each call that led to it.
  using Tracer = std::function<std::vector<Position>(int64_t site)>;
  /// Gives the address at which the code can read an argument's elements.
  using Lend = std::function<Word(const Array& tensor)>;
  /// Gives the tensor at an address of the code's.
  using Fetch = std::function<Array(ScalarKind kind, Shape shape, Word address)>;

  /// `code` must outlive it. `result_types` are the code's, in the caller's table.
  CallWords(const NativeCode& code, std::vector<TypeId> result_types, Tracer tracer,
            std::string name = "function");
  /// For code that was generated from `function` of this very module. Both must outlive it.
  CallWords(const GeneratedCode& generated, Module& module, RegionId function);

  const NativeCode& code() const { return code_; }

  /// The function's, for debuggers and profilers.
  const std::string& name() const { return name_; }

  /// Starts a call, which `invocation` must outlive.
  std::vector<Word> inputs(const Invocation& invocation, const Lend& lend);
  size_t output_count() const { return output_count_; }
  std::vector<Value> results(const Word* outputs, const Fetch& fetch) const;

  /// Has `host` perform the effect at `site`, and gives the code the answer.
  void perform(int64_t site, const Word* words, Host& host) const;

  // The same two for code in another process, where the words are too.
  std::vector<Value> results(Word outputs, RemoteMemory& memory) const;
  void perform(int64_t site, Word words, Host& host, RemoteMemory& memory) const;

  /// Finding positions may wait for the program's lock, so call this once the code has returned.
  Trap trap(int64_t site, const std::array<int64_t, 3>& details) const;

 private:
  /// `remote` is null if the code runs here.
  void serve(const Callout& effect, const Word* words, Host& host, RemoteMemory* remote) const;
  size_t count_words(const std::vector<TypeId>& types) const;
  std::vector<Value> read(const std::vector<TypeId>& types, const Word* words,
                          const Fetch& fetch) const;
  std::string_view text(int64_t handle) const;

  const NativeCode& code_;
  std::vector<TypeId> result_types_;
  Tracer tracer_;
  std::string name_;
  size_t output_count_;
  std::vector<std::string_view> text_arguments_;
};

/// A Fetch for code that runs in this process. The array does not own its memory.
Array borrowed_array(ScalarKind kind, Shape shape, CallWords::Word address);
/// What the service Allocate is asked for, saturating. A count is negative only ahead of the check
/// that will trap on it.
int64_t requested_bytes(int64_t count, int64_t size);

}  // namespace kera
