#include "gpu.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

namespace kera::ptxsim {

std::string module_text(const std::string& contents, int target, const std::string& version) {
  return fmt::format(".version {}\n.target sm_{}\n.address_size 64\n{}", version, target, contents);
}

std::string kernel_text(const std::string& body, const std::string& name) {
  return ".visible .entry " + name +
         "(.param .u64 in, .param .u64 out) {"
         " .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<16>, %t, %b, %slot;"
         " .reg .b64 %d<4>, %in, %out, %mine; .shared .align 16 .b8 tile[1024];"
         " ld.param.u64 %in, [in]; ld.param.u64 %out, [out];"
         " mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;"
         " { .reg .b32 %i; mov.u32 %i, %ntid.x; mad.lo.u32 %i, %i, %b, %t;"
         "   mad.wide.u32 %mine, %i, 4, %out; mov.u32 %i, tile; mad.lo.u32 %slot, %t, 4, %i; }\n" +
         body + "\n}\n";
}

std::string assembler_complaint(const std::string& text) {
  const char* assembler = std::getenv("KERA_PTXAS");
  if (!assembler || access(assembler, X_OK) != 0) {
    throw std::runtime_error("KERA_PTXAS does not name ptxas: run the tests with scripts/test");
  }
  const int source = memfd_create("ptx", 0);
  if (write(source, text.data(), text.size()) < 0) throw std::runtime_error("no room for the PTX");
  const std::string command = fmt::format("'{}' -O0 -arch {} -o /dev/null /dev/fd/{} 2>&1",
                                          assembler, text.substr(text.find("sm_"), 5), source);
  FILE* output = popen(command.c_str(), "r");
  std::string said = "ptxas: ";
  for (int c = 0; (c = std::fgetc(output)) != EOF;) said += static_cast<char>(c);
  close(source);
  return pclose(output) == 0 ? "" : said;
}

void Gpu::SetUp() {
  cuda::Context context = nullptr;
  must(driver.init(0));
  must(driver.retain_context(&context, 0));
  must(driver.push_context(context));
  reset_counters();
}

void Gpu::TearDown() {
  must(driver.pop_context(nullptr));
  must(driver.release_context(0));
  set_device_model({});
}

void Gpu::restart(const DeviceModel& model) {
  TearDown();
  set_device_model(model);
  SetUp();
}

std::string Gpu::text_of(Result result) const {
  const char* text = "";
  if (result != Result::Success) driver.error_text(result, &text);
  return text;
}

void Gpu::must(Result result) const {
  if (result != Result::Success) throw std::runtime_error(text_of(result));
}

Result Gpu::try_load(const std::string& text, cuda::Module& module) const {
  return driver.load_module(&module, text.c_str(), 0, nullptr, nullptr);
}

cuda::Module Gpu::load(const std::string& text) const {
  EXPECT_EQ(assembler_complaint(text), "") << text.substr(0, 2000);
  cuda::Module module = nullptr;
  must(try_load(text, module));
  return module;
}

cuda::Function Gpu::function(cuda::Module module, const std::string& name) const {
  cuda::Function kernel = nullptr;
  must(driver.get_function(&kernel, module, name.c_str()));
  return kernel;
}

cuda::Function Gpu::compile(const std::string& body) const {
  return function(load(module_text(kernel_text(body))));
}

Result Gpu::start(cuda::Function kernel, Shape shape, std::vector<uint64_t> arguments,
                  cuda::Stream stream) const {
  std::vector<void*> pointers;
  for (uint64_t& argument : arguments) pointers.push_back(&argument);
  return driver.launch(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, stream,
                       pointers.data(), nullptr);
}

Result Gpu::run(cuda::Function kernel, Shape shape, const std::vector<uint64_t>& arguments) const {
  const Result result = start(kernel, shape, arguments);
  return result == Result::Success ? driver.finish_stream(nullptr) : result;
}

Address Gpu::allocate(size_t bytes) const {
  Address address = 0;
  must(driver.allocate(&address, bytes));
  return address;
}

}  // namespace kera::ptxsim
