#include "device/recorder.hpp"

#include <utility>

namespace zipflow::detail {
namespace {

// Beyond these, finished spans give their events back during the call.
constexpr std::size_t most_queued_spans = 4096;

thread_local Recorder* current_recorder = nullptr;

template <class Key>
u32 track_of(std::vector<Key>& known, Key key) {
  const std::size_t track = std::ranges::find(known, key) - known.begin();
  if (track == known.size()) known.push_back(key);
  return track;
}

template <class Action>
void unless_it_fails(const Action& action) noexcept {
  try {
    action();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a trace with a gap is better than a call that fails for it
  }
}

}  // namespace

Recorder::Recorder(const char* name, const std::shared_ptr<Trace>& trace)
    : range_(name),
      outer_(current_recorder),
      timeline_(trace && trace->timeline_->take_room() ? trace->timeline_ : nullptr) {
  if (timeline_) {
    threads_.push_back(std::this_thread::get_id());
    call_ = {.name = name, .slot = timeline_->take_slot()};
    call_.start = timeline_->now();  // after the end of the slot's last call
  }
  current_recorder = timeline_ ? this : nullptr;
}

Recorder::~Recorder() {
  current_recorder = outer_;
  if (!timeline_) return;
  call_.end = filled_at_.value_or(timeline_->now());
  call_.failed = std::uncaught_exceptions() > exceptions_;
  if (card_) unless_it_fails([&] { settle_all(); });
  unless_it_fails([&] {
    for (const TimedSpan& span : on_card_clock_) {
      call_.spans.push_back({span.activity, span.track, earliest_origin_ + span.start,
                             earliest_origin_ + span.end, span.bytes});
    }
    call_.spans.shrink_to_fit();
  });
  unless_it_fails([&] { timeline_->add(std::move(call_)); });
}

Recorder* Recorder::current() noexcept { return current_recorder; }

// Room is taken when a span opens, so a call that fills the trace is whole up to that time, and ends there.
bool Recorder::take_room() {
  if (timeline_->take_room()) return true;
  const std::lock_guard lock(mutex_);
  if (!filled_at_) filled_at_ = timeline_->now();
  return false;
}

void Recorder::add(Activity activity, double start, u64 bytes) {
  const double end = timeline_->now();
  const std::lock_guard lock(mutex_);
  call_.spans.push_back({activity, track_of(threads_, std::this_thread::get_id()), start,
                         std::max(start, filled_at_.value_or(end)), bytes});
}

void Recorder::add(Card& card, Queued span) {
  const std::lock_guard lock(mutex_);
  if (!card_) card_ = card.shared_from_this();
  queued_.push_back(std::move(span));
  while (queued_.size() > most_queued_spans && card.gpu().is_complete(queued_.front().end.get()))
    settle_oldest();
}

double Recorder::read_clock(const OwnedEvent& moment, double queued_at) {
  if (!origin_) origin_ = moment;
  const double time = card_->gpu().seconds_between(origin_.get(), moment.get());
  earliest_origin_ = std::max(earliest_origin_, queued_at - time);
  return time;
}

void Recorder::settle_oldest() {
  const Queued span = std::move(queued_.front());
  queued_.pop_front();
  card_->gpu().finish_event(span.end.get());
  const double start = read_clock(span.start, span.queued_at);
  const double length = card_->gpu().seconds_between(span.start.get(), span.end.get());
  on_card_clock_.push_back(
      {span.activity, track_of(streams_, span.stream), start, start + length, span.bytes});
}

// A moment on an idle stream comes as soon as it is queued, which ties the clocks to within microseconds.
void Recorder::settle_all() {
  while (!queued_.empty()) settle_oldest();
  const OwnedStream idle = card_->borrow_stream();
  const double queued_at = timeline_->now();
  const OwnedEvent moment = card_->gpu().record_moment(idle.get());
  card_->gpu().finish_event(moment.get());
  read_clock(moment, queued_at);
}

HostSpan::HostSpan(Activity activity, u64 bytes, Recorder* recorder)
    : range_(info_of(activity).name),
      recorder_(recorder != nullptr && recorder->take_room() ? recorder : nullptr),
      activity_(activity),
      bytes_(bytes),
      start_(recorder_ != nullptr ? recorder_->timeline_->now() : 0) {}

HostSpan::~HostSpan() {
  if (recorder_ != nullptr) unless_it_fails([&] { recorder_->add(activity_, start_, bytes_); });
}

StreamSpan::StreamSpan(Card& card, Stream stream, Activity activity, u64 bytes, Recorder* recorder)
    : card_(card),
      recorder_(recorder != nullptr && recorder->take_room() ? recorder : nullptr),
      span_{activity, bytes, stream} {
  if (recorder_ == nullptr) return;
  span_.queued_at = recorder_->timeline_->now();
  span_.start = card.gpu().record_moment(stream);
}

StreamSpan::~StreamSpan() {
  if (recorder_ == nullptr) return;
  unless_it_fails([&] {
    span_.end = card_.gpu().record_moment(span_.stream);
    recorder_->add(card_, std::move(span_));
  });
}

}  // namespace zipflow::detail
