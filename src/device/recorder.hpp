// Notes what a public call does, for its trace. With no trace, a span costs a branch and an NVTX range.
// Recording never waits for the GPU before the call is over, and a span that cannot be ended is left out.
#pragma once

#include <deque>
#include <exception>
#include <limits>
#include <optional>
#include <thread>

#include "device/card.hpp"
#include "device/nvtx.hpp"
#include "device/timeline.hpp"
#include "zipflow/trace.hpp"

namespace zipflow::detail {

// Make one first thing in a call, so that it goes last. It is its thread's current recorder meanwhile.
class Recorder {
 public:
  // The name is a literal, and the trace may be null.
  Recorder(const char* name, const std::shared_ptr<Trace>& trace);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Null with no trace, and on other threads: hand it to those.
  static Recorder* current() noexcept;

 private:
  friend class HostSpan;
  friend class StreamSpan;

  struct Queued {
    Activity activity;
    u64 bytes;
    Stream stream;
    double queued_at;
    OwnedEvent start;
    OwnedEvent end;
  };

  bool take_room();
  void add(Activity activity, double start, u64 bytes);
  void add(Card& card, Queued span);
  // When `moment` came on the card's clock. It cannot have come before it was queued.
  double read_clock(const OwnedEvent& moment, double queued_at);
  void settle_oldest();
  void settle_all();

  const NvtxRange range_;
  Recorder* const outer_;
  const std::shared_ptr<Timeline> timeline_;
  const int exceptions_ = std::uncaught_exceptions();

  std::mutex mutex_;
  TimedCall call_{};
  std::optional<double> filled_at_;
  std::vector<std::thread::id> threads_;
  std::vector<Stream> streams_;
  std::shared_ptr<Card> card_;
  std::deque<Queued> queued_;
  std::vector<TimedSpan> on_card_clock_;
  OwnedEvent origin_;  // of the card's clock
  double earliest_origin_ = std::numeric_limits<double>::lowest();
};

// The work of this thread while it lives.
class HostSpan {
 public:
  explicit HostSpan(Activity activity, u64 bytes = 0, Recorder* recorder = Recorder::current());
  ~HostSpan();

 private:
  const NvtxRange range_;
  Recorder* const recorder_;
  const Activity activity_;
  const u64 bytes_;
  const double start_;
};

// The work that is queued on a stream while it lives. Open it after the stream's waits, or they count as
// work. A call's spans are all on one card.
class StreamSpan {
 public:
  StreamSpan(Card& card, Stream stream, Activity activity, u64 bytes = 0,
             Recorder* recorder = Recorder::current());
  ~StreamSpan();
  StreamSpan(const StreamSpan&) = delete;
  StreamSpan& operator=(const StreamSpan&) = delete;

  void add_bytes(u64 bytes) { span_.bytes += bytes; }

 private:
  Card& card_;
  Recorder* const recorder_;
  Recorder::Queued span_;
};

template <class Work>
decltype(auto) in_span(Activity activity, const Work& work) {
  const HostSpan span(activity);
  return work();
}

}  // namespace zipflow::detail
