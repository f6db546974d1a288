// Carries bytes between the device and the stores, for one caller at a time. Pinned extents are copied
// directly. The others pass through bounce buffers, each handled by a thread of its own from end to end, so
// the link stays busy while the threads copy or write.
//
// All copies are on one stream, so a pinned extent may be given back while one is still queued.
#pragma once

#include <deque>

#include "base/thread_pool.hpp"
#include "spill/store.hpp"

namespace zipflow::detail {

// Extents, and the place on the device of the bytes that they hold end to end.
struct Parcel {
  u8* place = nullptr;
  Extents* extents = nullptr;
};

class Courier {
 public:
  // No extent that is not pinned may be larger than a bounce buffer.
  Courier(Backend& backend, u64 bounce_bytes, unsigned threads);

  Stream stream() const { return stream_.get(); }
  // Pinned memory that outlasts the copies that are queued when it is dropped.
  Memory allocate_pinned(u64 bytes);

  // Returns when the extents hold the bytes, or for pinned ones when that is queued.
  void send(std::span<const Parcel> parcels);
  // Returns when all is queued.
  void fetch(Parcel parcel);
  // From host memory to a further tier.
  void forward(const Extent& from, Extents& to);

 private:
  struct Bounce {
    u8* data = nullptr;
    Fences fences;  // of the last copy out of it
  };

  template <class Direct, class Bounced>
  void carry(std::span<const Parcel> parcels, const Direct& direct, const Bounced& bounced);
  std::shared_ptr<Bounce> borrow_bounce();

  Backend& backend_;
  Memory memory_;
  std::vector<Bounce> bounces_;
  std::mutex mutex_;
  std::deque<Bounce*> idle_;
  OwnedStream stream_;
  ThreadPool threads_;
};

}  // namespace zipflow::detail
