// What is on its way across the link: the ring's pieces, and the plain copies that fill the gaps between
// them.
//
// The driver is several times faster when its calls come from one core, so the thread that made this tends
// the link between short spells of coding. Another steps in only if that one has been kept from it.
#pragma once

#include <deque>

#include "live/agenda.hpp"
#include "live/direction.hpp"

namespace zipflow::detail::live {

// Any number of threads may call at once.
class Traffic {
 public:
  Traffic(Card& card, Direction& direction, Agenda& agenda, const Settings& settings, unsigned threads,
          const TransferOptions& options);

  // One that has arrived or is new; it waits if the ring is full. These give null once the agenda is
  // abandoned.
  Piece* take_piece() { return take(true); }
  // One that has arrived. Null if none is left on its way.
  Piece* take_arrival() { return take(false); }
  void send(Piece& piece);

  // Launches the pieces that were sent, and queues copies if the link would run dry soon.
  void tend() { tend(false); }
  bool is_tender() const { return std::this_thread::get_id() == tender_; }
  bool is_hungry() const { return queued_bytes_ < reserve_; }

  // Before any other thread has joined.
  void copy(const Stretch& part);
  // For the last thread. Copies all that is left on the agenda, waits for every copy, and returns their
  // bytes.
  u64 finish_copies();

 private:
  struct Flight {
    OwnedEvent arrival;
    u64 bytes = 0;
    std::vector<Piece*> pieces;
  };

  Piece* take(bool may_be_new);
  void tend(bool waits);
  Flight take_sent();
  void launch_pieces();
  void land_first(std::deque<Flight>& flights);
  u64 wanted_bytes() const;
  void keep_reserve(bool ran_dry);
  bool queue_copy(u64 most);

  Card& card_;
  Direction& direction_;
  Agenda& agenda_;
  const Settings& settings_;
  const TransferOptions& options_;
  Recorder* const recorder_ = Recorder::current();
  const std::thread::id tender_ = std::this_thread::get_id();
  const std::size_t ring_size_;

  BriefLock ring_lock_;
  std::deque<std::optional<Piece>> ring_;
  std::deque<Piece*> sent_;
  std::deque<Piece*> arrived_;
  std::size_t away_ = 0;  // sent, and not yet arrived

  BriefLock driver_lock_;
  // Each in the order of its arrivals, or near enough.
  std::deque<Flight> launches_;
  std::deque<Flight> copies_;
  u64 launch_count_ = 0;
  u64 copied_bytes_ = 0;
  // These drain before the ring goes. None is the caller's, since `cudaStreamPerThread` would name another
  // stream on each thread that steps in.
  OwnedStream copying_;
  std::array<OwnedStream, piece_lanes> lanes_;

  std::atomic<Clock::time_point> tended_at_ = Clock::now();
  std::atomic<u64> queued_bytes_ = 0;
  std::atomic<u64> reserve_;  // what should be queued at any time
};

}  // namespace zipflow::detail::live
