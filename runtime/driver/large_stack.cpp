#include "runtime/driver/large_stack.h"

#include <pthread.h>

#include <exception>
#include <system_error>

#include "base/error.h"

namespace kera {
namespace {

/// Address space only: a page costs memory once it is touched.
constexpr size_t kStackBytes = size_t{256} << 20;

struct Job {
  const std::function<void()>* work;
  std::exception_ptr failure;
};

void* run_job(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  try {
    (*job.work)();
  } catch (...) {
    job.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_on_large_stack(const std::function<void()>& work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  Job job{&work};
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_job, &job);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    throw UserError(ExitStatus::MachineFailure, "cannot start a thread with a 256 MiB stack: " +
                                                    std::generic_category().message(error));
  }
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace kera
