// The part of NVIDIA's driver API that Kera calls, as a table. The real driver and the simulator
// each fill one, so the same host code runs on both. Names, types and numbers are NVIDIA's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kera::cuda {

/// CUresult. The driver may return others.
enum class Result : int32_t {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
};

using Device = int32_t;
using Address = uint64_t;
using Context = struct ContextTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;
using Stream = struct StreamTag*;
using Event = struct EventTag*;

enum class DeviceAttribute : int32_t { CapabilityMajor = 75, CapabilityMinor = 76 };
enum class JitOption : int32_t { ErrorLog = 5, ErrorLogBytes = 6 };

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kAttachGlobal = 1;

struct Driver {
#define KERA_CUDA_CALL(name, symbol, parameters) Result(*name) parameters = nullptr;  // NOLINT
#include "cuda_api/calls.def"
#undef KERA_CUDA_CALL
};

}  // namespace kera::cuda
