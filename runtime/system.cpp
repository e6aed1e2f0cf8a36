#include "runtime/system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <system_error>

#include "base/error.h"

namespace kera {

void machine_failed(std::string_view action, int cause) {
  throw UserError(ExitStatus::MachineFailure,
                  fmt::format("cannot {}: {}", action, std::generic_category().message(cause)));
}

std::array<Descriptor, 2> connected_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    machine_failed("open a channel to a new process");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor duplicate(int descriptor) {
  Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (copy.get() < 0) machine_failed("open another file");
  return copy;
}

uint64_t system_entropy() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) machine_failed("get entropy from the system");
  return bits;
}

}  // namespace kera
