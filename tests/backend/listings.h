// Tests of code that need not run it: sample loops, their instructions, and GNU as as a witness.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "../support/scratch_folder.h"
#include "backend/harness.h"

namespace kera::backend_tests {

inline constexpr machine::Options kListed{.listing = true, .check_allocation = true};

/// The listing of `main` in a program's source, compiled at -O2 with its sizes open.
std::string listing_of(const std::string& source, const Processor& processor);

/// An innermost loop of a listing, up to its branch back.
class HotLoop {
 public:
  /// The first of those in which most instructions contain `busy`; without it, the first of all.
  explicit HotLoop(std::string listing, std::string_view busy = {});

  /// How many of its instructions contain the text.
  int count(std::string_view text) const;
  int size() const { return static_cast<int>(lines_.size()); }
  const std::string& listing() const { return listing_; }

 private:
  std::string listing_;
  std::vector<std::string> lines_;
};

Value real(KernelWriter& out, Type type, float value);
Value polynomial(KernelWriter& out, Value x, int degree);
/// x[i] = f(x[i]) for f32, over `lanes` at a time.
ir::Program map_loop(int lanes, const std::function<Value(KernelWriter&, Value)>& f);
/// The inner loop of an f32 matrix product.
ir::Program matrix_tile(int rows, int columns);

/// Runs a shell command there, and throws if it fails.
void run_in(const ScratchFolder& folder, const std::string& command);

/// The bytes that GNU binutils make of a listing. `tools` is their prefix, like
/// "aarch64-linux-gnu-".
std::vector<uint8_t> assemble(const std::string& listing, const std::string& tools,
                              const std::string& options = "");

}  // namespace kera::backend_tests
