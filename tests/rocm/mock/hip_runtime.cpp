// AMD's own headers declare all that is defined here, so the arguments and numbers are theirs.
#include "hip_runtime.h"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <bit>
#include <cstring>
#include <string_view>

namespace cuda = kera::cuda;
using kera::mock_hip::state;

kera::mock_hip::State& kera::mock_hip::state() {
  static State only;
  return only;
}

namespace {

constexpr bool is_same(cuda::Result ours, hipError_t theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
static_assert(is_same(cuda::Result::OutOfMemory, hipErrorOutOfMemory) &&
              is_same(cuda::Result::NoDevice, hipErrorNoDevice) &&
              is_same(cuda::Result::InvalidDevice, hipErrorInvalidDevice) &&
              is_same(cuda::Result::IllegalAddress, hipErrorIllegalAddress) &&
              is_same(cuda::Result::LaunchFailed, hipErrorLaunchFailure));
static_assert(cuda::kStreamNonBlocking == hipStreamNonBlocking &&
              cuda::kEventWithoutTiming == hipEventDisableTiming &&
              cuda::kAttachGlobal == hipMemAttachGlobal);

using cuda::Driver;

/// Compiles only if the table's call has as many arguments as AMD's, each of the same size.
template <typename... Parameters, typename... Arguments>
hipError_t pass(cuda::Result (*Driver::*call)(Parameters...), Arguments... arguments) {
  return static_cast<hipError_t>(
      (state().simulator->*call)(std::bit_cast<Parameters>(arguments)...));
}

/// A program is its "code": a line that names the model, and then the source.
std::string& code_of(hiprtcProgram program) { return *reinterpret_cast<std::string*>(program); }

hiprtcResult give_size(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return HIPRTC_SUCCESS;
}

hiprtcResult give_text(const std::string& text, char* to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return HIPRTC_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

hipError_t hipGetDeviceCount(int* count) { return pass(&Driver::device_count, count); }
hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return pass(&Driver::get_device, device, ordinal);
}
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  return pass(&Driver::device_name, name, length, device);
}
hipError_t hipModuleUnload(hipModule_t module) { return pass(&Driver::unload_module, module); }
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return pass(&Driver::get_function, function, module, name);
}
hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return pass(&Driver::memory_info, free, total);
}
hipError_t hipMalloc(void** start, size_t bytes) { return pass(&Driver::allocate, start, bytes); }
hipError_t hipMallocManaged(void** start, size_t bytes, unsigned flags) {
  return pass(&Driver::allocate_unified, start, bytes, flags);
}
hipError_t hipFree(void* start) { return pass(&Driver::release, start); }
hipError_t hipHostMalloc(void** start, size_t bytes, unsigned flags) {
  return pass(&Driver::allocate_pinned, start, bytes, flags);
}
hipError_t hipHostFree(void* start) { return pass(&Driver::release_pinned, start); }
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void* from, size_t bytes, hipStream_t stream) {
  return pass(&Driver::upload, to, from, bytes, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
  return pass(&Driver::download, to, from, bytes, stream);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char byte, size_t count,
                            hipStream_t stream) {
  return pass(&Driver::fill, to, byte, count, stream);
}
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return pass(&Driver::create_stream, stream, flags);
}
hipError_t hipStreamDestroy(hipStream_t stream) { return pass(&Driver::destroy_stream, stream); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return pass(&Driver::finish_stream, stream); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return pass(&Driver::wait_for_event, stream, event, flags);
}
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return pass(&Driver::create_event, event, flags);
}
hipError_t hipEventDestroy(hipEvent_t event) { return pass(&Driver::destroy_event, event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return pass(&Driver::record_event, event, stream);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** parameters, void** extra) {
  return pass(&Driver::launch, function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
              shared_bytes, stream, parameters, extra);
}

hipError_t hipInit(unsigned /*flags*/) { return state().has_gpu ? hipSuccess : hipErrorNoDevice; }
const char* hipGetErrorString(hipError_t /*error*/) { return "the mock's error"; }
hipError_t hipGetDevice(int* device) { return hipDeviceGet(device, 0); }
hipError_t hipSetDevice(int device) { return device == 0 ? hipSuccess : hipErrorInvalidDevice; }

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  const std::string_view code = static_cast<const char*>(image);
  if (!code.starts_with("// " + state().model + "\n")) return hipErrorNoBinaryForGpu;
  void** none = nullptr;
  return pass(&Driver::load_module, module, image, 0U, none, none);
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* /*name*/,
                                 int /*headers*/, const char** /*texts*/, const char** /*names*/) {
  *program =
      reinterpret_cast<hiprtcProgram>(new std::string("// " + state().model + "\n" + source));
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram /*program*/, int count, const char** options) {
  ++state().compilations;
  state().flags.clear();
  for (int k = 0; k < count; ++k) state().flags.append(options[k]).append(" ");
  return state().complaint.empty() ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  delete &code_of(*program);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size) {
  return give_size(code_of(program), size);
}
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* to) {
  return give_text(code_of(program), to);
}
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram /*program*/, size_t* size) {
  return give_size(state().complaint, size);
}
hiprtcResult hiprtcGetProgramLog(hiprtcProgram /*program*/, char* to) {
  return give_text(state().complaint, to);
}
const char* hiprtcGetErrorString(hiprtcResult /*result*/) { return "the mock's error"; }

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
