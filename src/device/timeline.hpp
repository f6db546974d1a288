// What a trace holds: calls, and the spans of work within each. Times are seconds since the trace was made.
// Every name is the library's own, so none needs escaping.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace zipflow::detail {

enum class Activity : u8 {
  // On the thread that called.
  lay_out,
  lower,
  allocate,
  survey,
  queue,
  compile,
  tune,
  input,  // the caller's stream of batches is making one
  // On any thread.
  read,   // from a file, with its check
  stage,  // a copy between pageable and pinned memory
  encode,
  decode,
  wait,
  // On a stream.
  copy_raw,
  copy_encoded,
  encode_over_link,  // these two are kernels that write or read pinned memory, and go at the link's pace
  decode_over_link,
  gpu_encode,
  gpu_decode,
};

// What an activity keeps busy.
enum class Resource : u8 { link, gpu, cpu, set_up, compiler, tuner, input, none };

struct ActivityInfo {
  const char* name;
  Resource resource;
  const char* doing = nullptr;  // for the CPU and the GPU, which are named by what they do

  bool is_on_stream() const { return resource == Resource::link || resource == Resource::gpu; }
};

ActivityInfo info_of(Activity activity);

// On one thread, spans nest or lie apart.
struct TimedSpan {
  Activity activity;
  u32 track;  // its call's threads and streams are each numbered from 0, and thread 0 made the call
  double start;
  double end;
  u64 bytes = 0;
};

struct TimedCall {
  const char* name = nullptr;
  double start = 0;
  double end = 0;
  std::vector<TimedSpan> spans;
  u32 slot = 0;  // the lowest that no other running call had
  bool failed = false;
};

// Names the resource that was busy for the largest part of the calls' time.
std::string name_bottleneck(std::span<const TimedCall> calls);

// Any number of threads may use one at once.
class Timeline {
 public:
  static constexpr i64 most_spans = i64{1} << 20;

  double now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }
  // For one more span or call. False from the time that it is full.
  bool take_room() { return room_.fetch_sub(1, std::memory_order_relaxed) > 0; }
  bool is_full() const { return room_ < 0; }

  // A running call holds its slot until it is added.
  u32 take_slot();
  void add(TimedCall call);

  template <class Reader>
  auto read(const Reader& reader) const {
    const std::lock_guard lock(mutex_);
    return reader(std::span<const TimedCall>(calls_));
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Clock::time_point origin_ = Clock::now();
  std::atomic<i64> room_ = most_spans;
  mutable std::mutex mutex_;
  std::vector<bool> taken_slots_;
  std::vector<TimedCall> calls_;
};

}  // namespace zipflow::detail
