#include "runtime/gpu/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <exception>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/interruption.h"
#include "gpu/services.h"
#include "kernel/abi.h"
#include "runtime/gpu/buffers.h"
#include "runtime/jit/mapped_code.h"

namespace kera::gpu {
namespace {

using Word = CallWords::Word;

/// A host loop that never reads the device's results must still notice a trap, and Ctrl-C.
constexpr int kMostLaunchesAhead = 1024;

/// All that needs the device's context to be made and destroyed.
struct Session {
  Session(const Device& its_device, Pool& pool, const NativeCode& code)
      : device(its_device),
        streams(device),
        buffers(pool, streams, code),
        flag(pool.obtain(Space::Device, sizeof(TrapFlag))) {
    streams.clear(*flag, sizeof(TrapFlag));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    if (module != nullptr) device.driver.unload_module(module);
  }

  cuda::Function kernel(const char* module_text, size_t number);

  const Device& device;
  Streams streams;
  Buffers buffers;
  std::shared_ptr<Block> flag;
  cuda::Module module = nullptr;
  std::vector<cuda::Function> kernels;
};

cuda::Function Session::kernel(const char* module_text, size_t number) {
  if (module == nullptr) {
    std::array<char, 4096> log{};
    std::array options{cuda::JitOption::ErrorLog, cuda::JitOption::ErrorLogBytes};
    std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
    const cuda::Result result = device.driver.load_module(&module, module_text, options.size(),
                                                          options.data(), values.data());
    device.check(result, log[0] == '\0' ? std::string("load the kernels")
                                        : "load the kernels (" + std::string(log.data()) + ")");
  }
  if (number >= kernels.size()) kernels.resize(number + 1);
  if (kernels[number] == nullptr) {
    device.check(device.driver.get_function(&kernels[number], module, kernel_name(number).c_str()),
                 "find a kernel");
  }
  return kernels[number];
}

class Runner final : public Executable {
 public:
  Runner(const Kind& kind, CallWords words)
      : words_(std::move(words)),
        mapped_(words_.code().image),
        device_(std::make_shared<Device>(kind)),
        pool_(std::make_shared<Pool>(device_)) {
    const Device::Entered entered(*device_);
    session_ = std::make_unique<Session>(*device_, *pool_, words_.code());
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() override {
    const Device::Entered entered(*device_);
    session_.reset();
  }

  Outcome call(const Invocation& invocation, Host& host) override;
  void leave_data_on_device() override { leaves_data_ = true; }

 private:
  template <size_t kCount>
  struct Table {
    std::array<const void*, kCount> services;
    Runner* runner;
  };
  using Context = Table<ir::kServiceCount>;
  using Services = Table<kServiceCount>;

  /// What generated code calls for a member. No exception may pass through that code, so one is
  /// kept until it has returned.
  template <typename Caller, auto kMember, typename... Arguments>
  static int64_t serve(Caller* caller, Arguments... arguments) {
    Runner& runner = *caller->runner;
    try {
      (runner.*kMember)(arguments...);
    } catch (...) {
      runner.error_ = std::current_exception();
    }
    return runner.error_ || runner.trapped_ ? 1 : 0;
  }
  template <typename Caller, auto kMember>
  static const void* service() {
    return []<typename... Arguments>(void (Runner::*)(Arguments...)) {
      return reinterpret_cast<const void*>(serve<Caller, kMember, Arguments...>);
    }(kMember);
  }

  void allocate(int64_t count, int64_t size, std::byte** result) {
    *result = session_->buffers.allocate(requested_bytes(count, size));
  }
  void release(const std::byte* start) { session_->buffers.release(start); }
  void trap(int64_t site, int64_t a, int64_t b, int64_t c) {
    look_for_trap();
    if (!trapped_) trapped_ = {0, site, {a, b, c}};
  }
  void print(int64_t site, const Word* words) {
    look_for_trap();
    if (!trapped_) words_.perform(site, words, *host_);
  }
  void launch(const char* module_text, const LaunchHeader* header, const Word* words,
              int64_t blocks);
  void access(const std::byte* pointer, int64_t bytes, int64_t writes) {
    if (session_->buffers.for_host(pointer, bytes, writes != 0)) look_for_trap();
  }
  void adopt(const std::byte* start, int64_t bytes) { session_->buffers.adopt(start, bytes); }
  void place(const std::byte* start, int64_t space, std::byte** result) {
    *result = session_->buffers.place(start, static_cast<Space>(space));
  }

  std::shared_ptr<Block> send_table(int count);
  void look_for_trap();
  std::vector<Value> take_results(const std::vector<Word>& outputs);

  CallWords words_;
  jit::MappedCode mapped_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Session> session_;
  Context context_{{service<Context, &Runner::allocate>(), service<Context, &Runner::release>(),
                    nullptr, service<Context, &Runner::trap>(), service<Context, &Runner::print>()},
                   this};
  Services services_{{service<Services, &Runner::launch>(), service<Services, &Runner::access>(),
                      service<Services, &Runner::adopt>(), service<Services, &Runner::place>()},
                     this};
  bool leaves_data_ = false;

  // Of the call in progress.
  Host* host_ = nullptr;
  std::vector<Word> parameters_;
  std::vector<void*> parameter_addresses_;
  bool may_have_trapped_ = false;
  int launches_ahead_ = 0;
  std::optional<TrapFlag> trapped_;
  std::exception_ptr error_;
};

/// Replaces the first `count` of a launch's own parameters by the address of a table of them.
std::shared_ptr<Block> Runner::send_table(int count) {
  const auto first = parameters_.begin() + kHiddenParameters;
  const int64_t bytes = int64_t{count} * ir::kWordBytes;
  std::shared_ptr<Block> table = pool_->obtain(Space::Device, bytes);
  session_->streams.upload(*table, 0, reinterpret_cast<const std::byte*>(&*first), bytes);
  *first = table->address;
  parameters_.erase(first + 1, first + count);
  return table;
}

void Runner::launch(const char* module_text, const LaunchHeader* header, const Word* words,
                    int64_t blocks) {
  Interruption::poll();
  Session& session = *session_;
  const cuda::Function kernel = session.kernel(module_text, header->kernel);
  const auto* uses = reinterpret_cast<const Use*>(header + 1);
  parameters_.assign(kHiddenParameters, 0);
  for (int k = 0; k < header->parameters; ++k) {
    parameters_.push_back(uses[k] == Use::Scalar ? words[k]
                                                 : session.buffers.for_kernel(
                                                       std::bit_cast<const std::byte*>(words[k]),
                                                       uses[k] == Use::Written));
  }
  const std::shared_ptr<Block> table = header->tabled > 0 ? send_table(header->tabled) : nullptr;
  const Ticket ticket = session.streams.take_ticket();
  if (table) table->last_use = ticket;
  parameters_[0] = session.flag->address;
  parameters_[1] = ticket;
  parameter_addresses_.clear();
  for (Word& parameter : parameters_) parameter_addresses_.push_back(&parameter);
  session.streams.launch(kernel, blocks, header->threads, parameter_addresses_.data());
  session.buffers.launched(ticket);
  may_have_trapped_ |= header->can_trap != 0;
  if (++launches_ahead_ < kMostLaunchesAhead) return;
  launches_ahead_ = 0;
  look_for_trap();
  session.streams.finish();
}

/// Comes before the host shows anything, or uses what a kernel made.
void Runner::look_for_trap() {
  if (!std::exchange(may_have_trapped_, false)) return;
  TrapFlag flag;
  session_->streams.download(reinterpret_cast<std::byte*>(&flag), *session_->flag, 0, sizeof flag,
                             0);
  if (flag.launch == 0) return;
  trapped_ = flag;
  session_->streams.clear(*session_->flag, sizeof flag);
}

/// An early result is on its way while the kernels after it run.
std::vector<Value> Runner::take_results(const std::vector<Word>& outputs) {
  Buffers& buffers = session_->buffers;
  return words_.results(outputs.data(), [&](ScalarKind kind, Shape shape, Word address) {
    const auto* start = std::bit_cast<const std::byte*>(address);
    buffers.for_host(start, kWholeBuffer, false);
    return Array(kind, std::move(shape), buffers.detach(start));
  });
}

Outcome Runner::call(const Invocation& invocation, Host& host) {
  const DefaultFloatMode float_mode;
  const Device::Entered entered(*device_);
  Buffers& buffers = session_->buffers;
  buffers.begin_call();
  std::vector<Word> inputs = words_.inputs(invocation, [&](const Array& tensor) {
    buffers.adopt(tensor.data(), static_cast<int64_t>(tensor.size_in_bytes()));
    return std::bit_cast<Word>(tensor.data());
  });
  inputs.push_back(std::bit_cast<Word>(&services_));
  std::vector<Word> outputs(words_.output_count());
  host_ = &host;
  launches_ahead_ = 0;
  const int64_t status = mapped_.entry<int64_t(Context*, const Word*, Word*)>()(
      &context_, inputs.data(), outputs.data());

  Outcome outcome{.peak_bytes = static_cast<uint64_t>(buffers.peak_bytes())};
  try {
    if (status == 0 && !leaves_data_) outcome.results = take_results(outputs);
    look_for_trap();
    session_->streams.finish();
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  buffers.end_call(leaves_data_);
  outcome.allocations = buffers.take_count();
  const std::exception_ptr error = std::exchange(error_, nullptr);
  if (const std::optional<TrapFlag> flag = std::exchange(trapped_, std::nullopt)) {
    outcome.results.clear();
    outcome.trap = words_.trap(flag->site, flag->details);
  } else if (error) {
    std::rethrow_exception(error);
  }
  return outcome;
}

}  // namespace

std::unique_ptr<Executable> load_runner(const Kind& kind, CallWords words) {
  return std::make_unique<Runner>(kind, std::move(words));
}

}  // namespace kera::gpu
