// A GPU in software: it runs PTX text on the CPU, behind the driver's own interface.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda_api/driver.h"

namespace kera::ptxsim {

/// After a fault, `error_text` says what went wrong, in which kernel, thread and line. As on a GPU,
/// a fault shows at the next wait, and then in every call until the context's last release.
const cuda::Driver& simulated_driver();

struct DeviceModel {
  /// Ten times the compute capability, as in `sm_90`.
  int capability = 90;
  size_t memory_bytes = size_t{8} << 30;
};

/// Applies to all later calls.
void set_device_model(const DeviceModel& model);

/// Totals since the process started or `reset_counters`.
struct Counters {
  uint64_t launches = 0;
  uint64_t bytes_uploaded = 0;
  uint64_t bytes_downloaded = 0;
  /// Of device, unified and pinned memory.
  uint64_t allocations = 0;
  uint64_t releases = 0;
  /// These three count once for a warp, and only when the kernel has run.
  uint64_t instructions = 0;
  uint64_t mma_instructions = 0;
  /// `.v2`, `.v4` and `cp.async` accesses to global memory.
  uint64_t vector_accesses = 0;
};

Counters counters();
void reset_counters();

}  // namespace kera::ptxsim
