// Moving bytes at any alignment with whole-word loads and whole-unit stores.
#pragma once

#include "simt/simt.cuh"

namespace zf {

template <class T>
ZF_INLINE u32 misalignment(const T* address, u32 alignment) {
  return static_cast<u32>(reinterpret_cast<u64>(address)) % alignment;
}

// Past the first cache, for what another block may have written.
template <class T>
ZF_INLINE T load_fresh(const T* address) {
  return *static_cast<const volatile T*>(address);
}

// A cursor into shared memory that counts bytes saves a step one instruction.
ZF_INLINE u32& word_at(u32* words, u32 byte) {
  return *reinterpret_cast<u32*>(reinterpret_cast<u8*>(words) + byte);
}

// The bytes of word `word` of a unit that lie before byte `limit`.
ZF_INLINE u32 bytes_before(u32 limit, u32 word) {
  return low_mask(8 * (greater(limit, 4 * word) - 4 * word));
}

// A unit whose bytes [from, to) are copied from `source`, and whose others are zero. It loads only aligned
// words that hold a wanted byte, and buffers are padded to whole words.
ZF_INLINE Unit load_bytes(const u8* source, u32 from, u32 to) {
  const u64 origin = reinterpret_cast<u64>(source) - from;
  const u32 skew = static_cast<u32>(origin) % 4;
  const auto* aligned = reinterpret_cast<const u32*>(origin - skew);
  u32 words[5];
  ZF_UNROLL
  for (u32 k = 0; k < 5; ++k) words[k] = 4 * k < to + skew && 4 * k + 4 > from + skew ? load(aligned + k) : 0;
  Unit unit;
  ZF_UNROLL
  for (u32 k = 0; k < 4; ++k) {
    unit.words[k] =
        funnel_right(words[k], words[k + 1], 8 * skew) & bytes_before(to, k) & ~bytes_before(from, k);
  }
  return unit;
}

// The block writes `size` bytes. produce(unit, offset, from, to) gives the `unit`-th aligned unit that they
// touch: its bytes [from, to) go to out[offset] and on.
template <class Produce>
ZF_INLINE void write_bytes(u8* out, u32 size, const Produce& produce) {
  const u32 skew = misalignment(out, unit_bytes);
  const u32 end = size == 0 ? 0 : skew + size;
  ZF_NO_UNROLL
  for (u32 first = thread_index() * unit_bytes; first < end; first += block_threads * unit_bytes) {
    const u32 from = first == 0 ? skew : 0;
    const u32 to = lesser(end - first, unit_bytes);
    const Unit unit = produce(first / unit_bytes, first + from - skew, from, to);
    u8* target = out - skew + first;
    if (to - from == unit_bytes) {
      store(reinterpret_cast<Unit*>(target), unit);
      continue;
    }
    ZF_UNROLL
    for (u32 k = 0; k < unit_bytes; ++k) {
      if (from <= k && k < to) store(target + k, static_cast<u8>(unit.words[k / 4] >> 8 * (k % 4)));
    }
  }
}

}  // namespace zf
