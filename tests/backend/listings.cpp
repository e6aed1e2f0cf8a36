#include "backend/listings.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "kernel/pipeline.h"
#include "runtime/data/arguments.h"
#include "runtime/driver/program.h"

namespace kera::backend_tests {

using enum ScalarKind;

std::string listing_of(const std::string& source, const Processor& processor) {
  Program program("kernel.kera", source);
  KERA_CHECK(!program.is_rejected(), "a test's program is rejected");
  const Invocation call = bind_generics(program.module(), program.entry("main"), {}, kOpenSize);
  const Kernels kernels = lower_to_kernels(program.module(), program.builtins(), call,
                                           {PassSet::of_level(2), target_info_of(processor)});
  return compile_kernels(kernels.program, processor, kListed).listing;
}

HotLoop::HotLoop(std::string listing, std::string_view busy) : listing_(std::move(listing)) {
  std::istringstream lines(listing_);
  std::string label;
  std::vector<std::string> busiest;
  int most = -1;
  bool is_aligned = false;
  for (std::string line; std::getline(lines, line);) {
    // Only a function or an innermost loop is aligned, and nothing branches to a function.
    if (is_aligned && line.ends_with(':')) {
      label = line.substr(0, line.size() - 1);
      lines_.clear();
    }
    is_aligned = line.find(".balign") != std::string::npos;
    if (is_aligned || !line.starts_with("  ")) continue;
    lines_.push_back(line.substr(2));
    if (label.empty() || !line.ends_with(" " + label)) continue;
    if (const int found = busy.empty() ? 0 : count(busy); found > most) {
      most = found;
      busiest = lines_;
    }
  }
  KERA_CHECK(most >= 0, "the listing has no loop");
  lines_ = std::move(busiest);
}

int HotLoop::count(std::string_view text) const {
  return static_cast<int>(std::ranges::count_if(
      lines_, [&](const std::string& line) { return line.find(text) != std::string::npos; }));
}

Value real(KernelWriter& out, Type type, float value) {
  return out.constant(type, std::bit_cast<uint32_t>(value));
}

ir::Program matrix_tile(int rows, int columns) {
  KernelWriter out;
  const Type row = Type::of(F32, columns);
  const Value b = out.op(Op::Load, Type::pointer(), {out.memory(), out.index(0)});
  const Values sums = out.loop(
      out.index(0), out.argument(), 1, Values(rows, real(out, row, 0)), [&](const Values& in) {
        const Value across =
            out.op(Op::Load, row, {b, out.op(Op::Mul, {in[0], out.index(columns)})});
        Values next;
        for (int i = 0; i < rows; ++i) {
          const Value at =
              out.op(Op::Add, {out.op(Op::Mul, {in[0], out.index(rows)}), out.index(i)});
          const Value down =
              out.op(Op::Splat, row, {out.op(Op::Load, Type::of(F32), {out.memory(), at})});
          next.push_back(out.op(Op::Fma, {down, across, in[i + 1]}));
        }
        return next;
      });
  for (int i = 0; i < rows; ++i)
    out.effect(Op::Store, {b, out.index(int64_t{i} * columns), sums[i]});
  return {{out.finish(out.index(0))}};
}

ir::Program map_loop(int lanes, const std::function<Value(KernelWriter&, Value)>& f) {
  KernelWriter out;
  out.loop(out.index(0), out.argument(), lanes, {}, [&](const Values& in) {
    const Value x = out.op(Op::Load, Type::of(F32, lanes), {out.memory(), in[0]});
    out.effect(Op::Store, {out.memory(), in[0], f(out, x)});
    return Values{};
  });
  return {{out.finish(out.index(0))}};
}

Value polynomial(KernelWriter& out, Value x, int degree) {
  Value sum = x;
  for (int i = 0; i < degree; ++i) {
    sum = out.op(Op::Fma, {sum, x, real(out, out.type(x), static_cast<float>(i + 1))});
  }
  return sum;
}

void run_in(const ScratchFolder& folder, const std::string& command) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor)
  if (std::system(("cd '" + folder.path() + "' && " + command).c_str()) != 0)
    internal_error("this failed: " + command);
}

std::vector<uint8_t> assemble(const std::string& listing, const std::string& tools,
                              const std::string& options) {
  const ScratchFolder folder;
  std::ofstream(folder.file("code.s")) << listing;
  run_in(folder, tools + "as --fatal-warnings " + options + " code.s -o code.o && " + tools +
                     "ld -e 0 -Ttext=0x100000 code.o -o code && " + tools +
                     "objcopy -O binary -j .text code code.bin");
  std::ifstream bytes(folder.file("code.bin"), std::ios::binary);
  return {std::istreambuf_iterator<char>(bytes), {}};
}

}  // namespace kera::backend_tests
