// Small things that many parts ask of Linux. Failures throw UserError (MachineFailure).
#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/descriptor.h"

namespace kera {

/// Says "cannot", the action, and the message of `cause`.
[[noreturn]] void machine_failed(std::string_view action, int cause = errno);

/// Another descriptor of the same open file, above the standard ones.
Descriptor duplicate(int descriptor);
/// The two ends of a channel to a new process. `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::array<Descriptor, 2> connected_pair(int type);
uint64_t system_entropy();

/// `step` is given how many bytes are done, and does some more, as `read` or `write` does. False if
/// it stops short.
template <typename Step>
bool transfer_all(size_t bytes, const Step& step) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(step(done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace kera
