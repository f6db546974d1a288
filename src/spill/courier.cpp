#include "spill/courier.hpp"

namespace zipflow::detail {
namespace {

// A thread fills one while the link empties the other. So there is always one to borrow.
constexpr u64 bounces_per_thread = 2;

}  // namespace

Courier::Courier(Backend& backend, u64 bounce_bytes, unsigned threads)
    : backend_(backend),
      memory_(backend.allocate_pinned(threads * bounces_per_thread * bounce_bytes)),
      bounces_(threads * bounces_per_thread),
      stream_(make_stream(backend)),
      threads_(threads) {
  for (Bounce& bounce : bounces_) {
    bounce.data = memory_.get() + idle_.size() * bounce_bytes;
    idle_.push_back(&bounce);
  }
  threads_.run(threads, [](std::size_t) {});  // starts them
}

Memory Courier::allocate_pinned(u64 bytes) {
  const Memory block = backend_.allocate_pinned(bytes);
  return {block.get(), [this, block](u8*) { drain(backend_, stream()); }};
}

std::shared_ptr<Courier::Bounce> Courier::borrow_bounce() {
  std::unique_lock lock(mutex_);
  Bounce* oldest = idle_.front();
  idle_.pop_front();
  lock.unlock();
  return {oldest, [this](Bounce* bounce) {
            const std::lock_guard returning(mutex_);
            idle_.push_back(bounce);
          }};
}

template <class Direct, class Bounced>
void Courier::carry(std::span<const Parcel> parcels, const Direct& direct, const Bounced& bounced) {
  std::vector<std::pair<u8*, Extent*>> tasks;
  for (const Parcel& parcel : parcels) {
    u8* place = parcel.place;
    for (Extent& extent : *parcel.extents) {
      if (extent.tier() == Tier::pinned) {
        direct(place, extent);
      } else {
        tasks.emplace_back(place, &extent);
      }
      place += extent.bytes;
    }
  }
  threads_.run(tasks.size(),
               [&](std::size_t task) { bounced(tasks[task].first, *tasks[task].second, *borrow_bounce()); });
}

void Courier::send(std::span<const Parcel> parcels) try {
  carry(
      parcels,
      [&](const u8* place, Extent& extent) { backend_.copy(extent.data, place, extent.bytes, stream()); },
      [&](const u8* place, Extent& extent, Bounce& bounce) {
        backend_.copy(bounce.data, place, extent.bytes, stream());
        backend_.finish_event(record_event(backend_, stream()).get());
        extent.write(bounce.data);
      });
} catch (...) {
  drain(backend_, stream());  // a bounce buffer may have a copy on its way
  throw;
}

void Courier::fetch(Parcel parcel) {
  carry(
      {&parcel, 1},
      [&](u8* place, Extent& extent) { backend_.copy(place, extent.data, extent.bytes, stream()); },
      [&](u8* place, Extent& extent, Bounce& bounce) {
        finish(backend_, bounce.fences);
        extent.read(bounce.data);
        backend_.copy(place, bounce.data, extent.bytes, stream());
        bounce.fences = fence_after(backend_, stream());
      });
}

void Courier::forward(const Extent& from, Extents& to) {
  backend_.finish_stream(stream());
  std::vector<const u8*> sources{from.data};
  for (const Extent& extent : to) sources.push_back(sources.back() + extent.bytes);
  threads_.run(to.size(), [&](std::size_t task) { to[task].write(sources[task]); });
}

}  // namespace zipflow::detail
