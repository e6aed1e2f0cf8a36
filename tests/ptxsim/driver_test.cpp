// The driver's calls: contexts, memory, limits, streams and events.
#include <cstring>

#include "gpu.h"

namespace kera::ptxsim {
namespace {

constexpr const char* kIncrement =
    "mad.wide.u32 %d0, %t, 4, %in; ld.global.u32 %r0, [%d0]; add.u32 %r0, %r0, 1;"
    "st.global.u32 [%mine], %r0;";
constexpr size_t kBytes = 128;
constexpr uint32_t kPoisoned = 0xCDCDCDCD;
using Words = std::vector<uint32_t>;

class Driver : public Gpu {
 protected:
  cuda::Stream new_stream(unsigned flags = cuda::kStreamNonBlocking) const {
    cuda::Stream stream = nullptr;
    must(driver.create_stream(&stream, flags));
    return stream;
  }
  cuda::Event recorded(cuda::Stream stream) const {
    cuda::Event event = nullptr;
    must(driver.create_event(&event, cuda::kEventWithoutTiming));
    must(driver.record_event(event, stream));
    return event;
  }
  uint32_t* pinned() const {
    void* start = nullptr;
    must(driver.allocate_pinned(&start, kBytes, 0));
    return static_cast<uint32_t*>(start);
  }
};

TEST_F(Driver, NeedsACurrentContext) {
  cuda::Context context = nullptr;
  Address address = 0;
  must(driver.pop_context(&context));
  EXPECT_EQ(driver.allocate(&address, 4), Result::InvalidContext);
  EXPECT_EQ(driver.finish_stream(nullptr), Result::InvalidContext);
  EXPECT_EQ(driver.pop_context(nullptr), Result::InvalidContext);
  EXPECT_EQ(driver.retain_context(&context, 1), Result::InvalidDevice);
  must(driver.push_context(context));
  EXPECT_EQ(driver.allocate(&address, 4), Result::Success);
}

TEST_F(Driver, FollowsTheDeviceModel) {
  restart({.capability = 70, .memory_bytes = 1000});
  const auto attribute = [&](cuda::DeviceAttribute which) {
    int value = 0;
    must(driver.device_attribute(&value, which, 0));
    return value;
  };
  EXPECT_EQ(attribute(cuda::DeviceAttribute::CapabilityMajor), 7);
  EXPECT_EQ(attribute(cuda::DeviceAttribute::CapabilityMinor), 0);
  cuda::Module module = nullptr;
  EXPECT_MENTIONS(text_of(try_load(module_text("", 80), module)), "newer than the device");
  EXPECT_EQ(run(function(load(module_text(kernel_text(""), 70, "6.0"))), {}, {0, 0}),
            Result::Success);

  const Address first = allocate(600);
  Address second = 0;
  EXPECT_EQ(driver.allocate(&second, 600), Result::OutOfMemory);
  must(driver.release(first));
  EXPECT_EQ(driver.allocate(&second, 600), Result::Success);
  size_t free = 0;
  size_t total = 0;
  must(driver.memory_info(&free, &total));
  EXPECT_EQ(std::pair(free, total), std::pair(size_t{400}, size_t{1000}));
}

TEST_F(Driver, ChecksCopiesAndHandles) {
  const Address buffer = allocate(kBytes);
  EXPECT_EQ(download<uint32_t>(buffer, 1)[0], kPoisoned);
  Words host(64);
  EXPECT_MENTIONS(text_of(driver.upload(buffer + 4, host.data(), kBytes, nullptr)),
                  "out of bounds");
  must(driver.fill(buffer, 7, 4, nullptr));
  EXPECT_EQ(download<uint32_t>(buffer, 2), (Words{0x07070707, kPoisoned}));
  EXPECT_EQ(driver.release(buffer + 4), Result::InvalidValue);
  must(driver.release(buffer));
  EXPECT_EQ(driver.release(buffer), Result::InvalidValue);
  EXPECT_MENTIONS(text_of(driver.fill(buffer, 0, 4, nullptr)), "use after free");

  const cuda::Module module = load(module_text(kernel_text("")));
  cuda::Function kernel = function(module);
  EXPECT_EQ(driver.get_function(&kernel, module, "absent"), Result::NotFound);
  must(driver.unload_module(module));
  EXPECT_EQ(start(kernel, {}, {0, 0}), Result::InvalidHandle);
}

TEST_F(Driver, AFaultNamesItsPlaceAndLastsAsLongAsTheContext) {
  const Address freed = allocate(kBytes);
  must(driver.release(freed));
  const cuda::Function kernel =
      compile("mad.lo.u32 %r0, %b, 64, %t; setp.eq.u32 %p0, %r0, 101;\n@%p0 ld.u8 %r0, [%in];");
  EXPECT_EQ(start(kernel, {64, 2}, {freed, 0}), Result::Success);
  EXPECT_EQ(driver.finish_stream(nullptr), Result::IllegalAddress);
  Address address = 0;
  const std::string text = text_of(driver.allocate(&address, 4));
  EXPECT_MENTIONS(text, "use after free");
  EXPECT_MENTIONS(text, "(kernel `test`, block (1, 0, 0), thread (37, 0, 0), PTX line 6)");
  restart();
  EXPECT_EQ(driver.allocate(&address, 4), Result::Success);
}

TEST_F(Driver, FillsTheErrorLog) {
  char log[24];
  cuda::JitOption options[] = {cuda::JitOption::ErrorLog, cuda::JitOption::ErrorLogBytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  cuda::Module module = nullptr;
  EXPECT_EQ(driver.load_module(&module, module_text(".tex").c_str(), 2, options, values),
            Result::InvalidPtx);
  EXPECT_STREQ(log, "PTX line 4: the simulat");
  EXPECT_EQ(try_load(module_text("", 90, "9.9"), module), Result::UnsupportedPtxVersion);
}

TEST_F(Driver, EnforcesLaunchLimits) {
  const cuda::Module module =
      load(module_text(kernel_text("") + ".visible .entry few() .maxntid 64, 1, 1 {}"
                                         ".visible .entry exact() .reqntid 64 .minnctapersm 2 {}"));
  const cuda::Function kernel = function(module);
  EXPECT_MENTIONS(text_of(run(kernel, {1025}, {0, 0})), "block's x");
  EXPECT_MENTIONS(text_of(run(kernel, {32, 0}, {0, 0})), "grid's x");
  const cuda::Function few = function(module, "few");
  EXPECT_MENTIONS(text_of(driver.launch(few, 1, 65536, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr)),
                  "grid's y");
  EXPECT_MENTIONS(text_of(driver.launch(few, 1, 1, 1, 64, 32, 1, 0, nullptr, nullptr, nullptr)),
                  "too many");
  EXPECT_MENTIONS(text_of(run(few, {65}, {})), ".maxntid");
  EXPECT_MENTIONS(text_of(run(function(module, "exact"), {32}, {})), ".reqntid");
  EXPECT_EQ(run(function(module, "exact"), {64}, {}), Result::Success);

  // The kernel has 1 KiB of static shared memory.
  EXPECT_EQ(run(kernel, {1024, 1, 47 << 10}, {0, 0}), Result::Success);
  EXPECT_MENTIONS(text_of(run(kernel, {32, 1, 48 << 10}, {0, 0})), "above its limit");
}

TEST_F(Driver, PinnedCopiesHappenOnlyWhenTheHostWaits) {
  const cuda::Stream stream = new_stream();
  const Address buffer = allocate(kBytes);
  uint32_t* from = pinned();
  uint32_t* to = pinned();
  from[0] = 1;
  must(driver.upload(buffer, from, 4, stream));
  must(driver.download(to, buffer, 4, stream));
  from[0] = 2;
  must(driver.finish_stream(new_stream()));
  must(driver.finish_stream(nullptr));
  EXPECT_EQ(to[0], kPoisoned);
  must(driver.finish_stream(stream));
  EXPECT_EQ(to[0], 2U);
}

TEST_F(Driver, PageableMemoryIsStaged) {
  const Address buffer = allocate(kBytes);
  must(driver.fill(buffer, 0, kBytes, nullptr));
  uint32_t value = 1;
  must(driver.upload(buffer, &value, 4, nullptr));
  value = 2;
  EXPECT_EQ(download<uint32_t>(buffer, 2), (Words{1, 0}));
}

TEST_F(Driver, KernelsReachPinnedAndUnifiedMemory) {
  uint32_t* from = pinned();
  std::memset(from, 1, kBytes);
  Address unified = 0;
  must(driver.allocate_unified(&unified, kBytes, cuda::kAttachGlobal));
  const cuda::Function kernel = compile(kIncrement);
  must(run(kernel, {}, {reinterpret_cast<Address>(from), unified}));
  EXPECT_EQ(reinterpret_cast<uint32_t*>(unified)[31], 0x01010102U);
  Words pageable(32);
  EXPECT_EQ(run(kernel, {}, {reinterpret_cast<Address>(pageable.data()), unified}),
            Result::IllegalAddress);
}

TEST_F(Driver, StreamsRaceUnlessSomethingOrdersThem) {
  enum Order : uint8_t { None, EventTooEarly, Event, Host, DefaultStream };
  for (const Order order : {None, EventTooEarly, Event, Host, DefaultStream}) {
    restart();
    const cuda::Stream first = order == DefaultStream ? nullptr : new_stream();
    const cuda::Stream second = new_stream(order == DefaultStream ? 0 : cuda::kStreamNonBlocking);
    const Address in = allocate(kBytes);
    const Address out = allocate(kBytes);
    if (order == EventTooEarly) must(driver.wait_for_event(second, recorded(first), 0));
    must(driver.fill(in, 0, kBytes, first));
    if (order == Event) must(driver.wait_for_event(second, recorded(first), 0));
    if (order == Host) must(driver.finish_stream(first));
    must(start(compile(kIncrement), {}, {in, out}, second));
    // In this order, the data would be right by luck.
    must(driver.finish_stream(first));
    const Result result = driver.finish_stream(second);
    if (order < Event) {
      EXPECT_MENTIONS(text_of(result), "a fill writes it and kernel `test` reads it");
    } else {
      EXPECT_EQ(download<uint32_t>(out, 32), Words(32, 1));
    }
  }
}

TEST_F(Driver, StreamsMayShareAnAllocationButNotOverwriteWhatIsRead) {
  const Address in = upload(Words(64, 5));
  const Address out = allocate(kBytes);
  must(driver.finish_stream(nullptr));
  const cuda::Stream reader = new_stream();
  const cuda::Stream writer = new_stream();
  must(start(compile(kIncrement), {}, {in, out}, reader));
  must(driver.fill(in + kBytes, 0, kBytes, writer));
  must(driver.finish_stream(writer));
  must(driver.fill(in + kBytes - 1, 0, 1, writer));
  must(driver.finish_stream(reader));
  EXPECT_MENTIONS(text_of(driver.finish_stream(writer)), "race between streams at offset 127");
}

TEST_F(Driver, Counts) {
  const Address in = upload(Words(32, 5));
  must(run(compile("ld.global.v2.u32 {%r0, %r1}, [%in];"), {64}, {in, 0}));
  download<uint32_t>(in, 3);
  must(driver.release(in));
  const Counters counted = counters();
  EXPECT_EQ(counted.launches, 1U);
  EXPECT_EQ(counted.bytes_uploaded, kBytes);
  EXPECT_EQ(counted.bytes_downloaded, 12U);
  EXPECT_EQ(counted.allocations, 1U);
  EXPECT_EQ(counted.releases, 1U);
  EXPECT_EQ(counted.vector_accesses, 2U);
}

}  // namespace
}  // namespace kera::ptxsim
