// A tile on its way out of a GPU encoder. Its bits are put together in shared memory while one atomic claims
// their place, so tiles lie in the order in which they finish and none waits for another.
#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
constexpr u32 units_for(u32 count) {
  return units_for_bits(count * 8 * sizeof(T));
}

// Memory that tiles claim parts of. No part starts at 0, which stands for "no room".
struct Heap {
  u8* base;
  u32* claimed;
  u32 capacity;

  // For the first lane of a warp. Its `lanes_below` is 0, but keeps the compiler from sharing the atomic
  // among lanes, which would wait for the answer here.
  ZF_INLINE u32 ask(u32 units) const { return atomic_add(claimed + lanes_below(), units * unit_bytes); }

  // From the answer, the position in units. Once a claim has failed, `claimed` stays above the capacity, but
  // never by much.
  ZF_INLINE u32 settle(u32 answer, u32 units) const {
    const u32 bytes = units * unit_bytes;
    if (answer > capacity) atomic_add(claimed, 0 - bytes);
    return answer + bytes <= capacity ? answer / unit_bytes : 0;
  }

  // For the whole block. The position passes through `shared` and a barrier.
  ZF_INLINE u32 claim(u32 units, u32& shared) const {
    if (thread_index() == 0) shared = settle(ask(units), units);
    barrier();
    return shared;
  }

  template <class T>
  ZF_INLINE T* at(u32 position) const {
    return reinterpret_cast<T*>(reinterpret_cast<Unit*>(base) + position);
  }

  // The block pads a list of `count` values to whole units.
  template <class T>
  ZF_INLINE T* list_at(u32 position, u32 count) const {
    const u32 index = count + thread_index();
    if (index * sizeof(T) < units_for<T>(count) * unit_bytes) store(at<T>(position) + index, T{0});
    return at<T>(position);
  }
};

// A thread's run of bits in shared memory. Whoever completes a word stores it, and the threads that began it
// add their bits after a barrier, so the words need no clearing.
class BitWriter {
 public:
  ZF_INLINE BitWriter(Unit* staging, u32 bit) : words_(reinterpret_cast<u32*>(staging)), bit_(bit) {}

  // `value` has no more than `width` bits, which are at most 32.
  ZF_INLINE void push(u32 value, u32 width) {
    pending_ |= funnel_left(0, value, bit_);
    const u32 next = bit_ + width;
    if (((next ^ bit_) & 32) != 0) {
      words_[bit_ / 32] = pending_;
      pending_ = funnel_left(value, 0, bit_);
    }
    bit_ = next;
  }

  ZF_INLINE void push_word(u32 value) {
    words_[bit_ / 32] = pending_ | funnel_left(0, value, bit_);
    pending_ = funnel_left(value, 0, bit_);
    bit_ += 32;
  }

  ZF_INLINE void finish() {
    if (pending_ != 0) atomic_or(words_ + bit_ / 32, pending_);
  }

 private:
  u32* words_;
  u32 bit_;
  u32 pending_ = 0;
};

// The whole block makes one, once the staging memory is free, and then sends it.
class Shipment {
 public:
  // The threads' runs of bits end at `end_bit`, of which the first `units` are sent.
  ZF_INLINE Shipment(Heap heap, Unit* staging, u32 units, u32 end_bit)
      : heap_(heap), staging_(staging), units_(units) {
    if (thread_index() == 0) answer_ = heap.ask(units);
    if (thread_index() < unit_bytes / 4) reinterpret_cast<u32*>(staging)[end_bit / 32 + thread_index()] = 0;
  }

  // Returns the position in units, which passes through `shared`.
  ZF_INLINE u32 send(BitWriter& writer, u32& shared) {
    barrier();
    writer.finish();
    if (thread_index() == 0) shared = heap_.settle(answer_, units_);
    barrier();
    const u32 position = shared;
    if (position == 0) return 0;
    ZF_NO_UNROLL
    for (u32 unit = thread_index(); unit < units_; unit += block_threads)
      store(heap_.at<Unit>(position) + unit, staging_[unit]);
    return position;
  }

 private:
  Heap heap_;
  Unit* staging_;
  u32 units_;
  u32 answer_ = 0;
};

// One tile's entries in the tables of a bitpack node.
struct PackedEntry {
  u8* width;
  u32* position;

  ZF_INLINE void set(u32 bits, u32 units) const {
    if (thread_index() != 0) return;
    store(width, static_cast<u8>(bits));
    store(position, units);
  }
};

}  // namespace zf
