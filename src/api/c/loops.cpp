// The C functions that the compiler pass calls. They leave `errno` as it was.
#include <cerrno>

#include "loops/loop.hpp"
#include "zipflow/zipflow.h"

struct zipflow_loop : zipflow::detail::loops::Loop {};

namespace {

using zipflow::detail::loops::Range;

class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace

int32_t zipflow_loop_step(zipflow_loop** loop, int32_t may_start_cuda) {
  const KeptErrno kept;
  if (*loop == nullptr) *loop = new (std::nothrow) zipflow_loop;
  return *loop != nullptr && (*loop)->wants_list(may_start_cuda != 0) ? 1 : 0;
}

int32_t zipflow_loop_can_read(zipflow_loop* loop, const void* address, uint64_t bytes) {
  const KeptErrno kept;
  return loop->can_read(Range::of(address, bytes)) ? 1 : 0;
}

int64_t zipflow_loop_list(zipflow_loop* loop, zipflow_codec codec, const void* input, uint64_t input_bytes,
                          uint64_t capacity) {
  const KeptErrno kept;
  const std::span bytes(static_cast<const uint8_t*>(input), std::min<uint64_t>(input_bytes, PTRDIFF_MAX));
  const std::optional<uint64_t> size = loop->list(static_cast<zipflow::Codec>(codec), bytes, capacity);
  return size ? static_cast<int64_t>(*size) : -1;
}

int64_t zipflow_loop_decode(zipflow_loop* loop, zipflow_codec codec, void (*decoder)(void), const void* input,
                            uint64_t input_bytes, void* output, uint64_t* output_bytes) {
  const KeptErrno kept;
  const zipflow::detail::loops::Call call{static_cast<zipflow::Codec>(codec), decoder,
                                          static_cast<const uint8_t*>(input), input_bytes,
                                          static_cast<uint8_t*>(output),      *output_bytes};
  const zipflow::detail::loops::Answer answer = loop != nullptr ? loop->decode(call) : call.run();
  *output_bytes = answer.size;
  return answer.returned;
}

void zipflow_loop_note(zipflow_loop* loop, zipflow_loop_event event, const void* address, uint64_t bytes) {
  if (loop == nullptr) return;
  const KeptErrno kept;
  switch (event) {
    case ZIPFLOW_LOOP_LISTED:
      return loop->decode_listed();
    case ZIPFLOW_LOOP_WRITES_ELSEWHERE:
      return loop->forget_list();
    case ZIPFLOW_LOOP_LEAVES:
      return loop->leave();
    default:
      return loop->write(Range::of(address, bytes), event == ZIPFLOW_LOOP_WRITES);
  }
}

int32_t zipflow_loop_copy(zipflow_loop* loop, zipflow_loop_copier copier, void* to, const void* from,
                          uint64_t bytes, int32_t kind, zipflow_stream stream) {
  const KeptErrno kept;
  const zipflow::detail::loops::CopyCall call{copier, to, from, bytes, kind, stream};
  return loop != nullptr ? loop->copy(call) : call.run();
}

void zipflow_loop_end(zipflow_loop** loop) {
  const KeptErrno kept;
  delete std::exchange(*loop, nullptr);
}
