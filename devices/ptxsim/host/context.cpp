// The context's streams and events.
#include "ptxsim/host/context.h"

namespace kera::ptxsim {

uintptr_t new_handle_number() {
  // The real driver gives the lowest numbers to its default streams.
  static uintptr_t last = 0x1000;
  return ++last;
}

size_t Context::stream_number(cuda::Stream stream) {
  return stream ? streams_[stream] : Timeline::kDefaultStream;
}

Clock Context::enqueue(cuda::Stream stream, std::string name, Timeline::Work work) {
  return timeline_.enqueue(stream_number(stream), std::move(name), std::move(work));
}

cuda::Stream Context::create_stream(bool is_blocking) {
  return streams_.add(timeline_.open_stream(is_blocking));
}

void Context::destroy_stream(cuda::Stream stream) {
  timeline_.close_stream(streams_.remove(stream));
}

void Context::finish_stream(cuda::Stream stream) { timeline_.finish_stream(stream_number(stream)); }

void Context::wait_for_event(cuda::Stream stream, cuda::Event event) {
  timeline_.make_wait(stream_number(stream), events_[event]);
}

void Context::record_event(cuda::Event event, cuda::Stream stream) {
  Clock& point = events_[event];
  point = enqueue(stream, "an event", [] { return std::vector<Footprint>(); });
}

}  // namespace kera::ptxsim
