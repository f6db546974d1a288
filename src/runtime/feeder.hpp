// Moves a load's pieces into the ring, in order, on a stream of its own.
#pragma once

#include "base/thread_pool.hpp"
#include "device/recorder.hpp"
#include "runtime/pieces.hpp"

namespace zipflow::detail {

class Feeder {
 public:
  Feeder(const Source& source, std::span<const Fetch> fetches, const Pieces& pieces, Card& card, u8* ring,
         const LoadOptions& options);

  Stream stream() const { return stream_.get(); }
  std::size_t sent() const { return copied_.size(); }
  Event copied(std::size_t piece) const { return copied_[piece].get(); }
  u64 sent_bytes() const { return sent_bytes_; }
  void send_next();
  // Once all pieces are sent, and nothing is left to wait for one.
  void forget_sent() { copied_.clear(); }

 private:
  const u8* host_address(std::size_t task) const;
  void start_next_read();
  void read(std::size_t task) const;
  void wait_for_copy(std::size_t piece) const;

  const Source& source_;
  std::span<const Fetch> fetches_;
  const Pieces& pieces_;
  Card& card_;
  Gpu& gpu_;
  const std::stop_token stop_;
  Recorder* const recorder_ = Recorder::current();
  u8* ring_;
  Memory staging_;  // pinned, and laid out like the ring
  OwnedStream stream_;
  std::vector<OwnedEvent> copied_;
  std::vector<std::shared_ptr<ThreadPool::Job>> reads_;
  u64 sent_bytes_ = 0;
  ThreadPool pool_;
};

}  // namespace zipflow::detail
