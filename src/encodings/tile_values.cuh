// A tile on its way into a GPU encoder. It passes through shared memory, so that loads are coalesced and each
// thread still gets adjacent values. Encoders then work on it in registers.
#pragma once

#include "simt/bytes.cuh"
#include "simt/scan.cuh"

namespace zf {

constexpr u32 own_values = tile_size / block_threads;
static_assert(own_values == 16, "a thread's marks and codes fill half a word and a word");

ZF_INLINE u32 own_start() { return thread_index() * own_values; }

// The values past `count` are padding, so that encoders need not test each one.
template <class T>
struct Values {
  T own[own_values];
  T first;  // of the tile
  u32 count;

  ZF_INLINE bool has_any() const { return own_start() < count; }
  // A bit for each that is not padding.
  ZF_INLINE u32 real() const { return low_mask(lesser(count - lesser(own_start(), count), own_values)); }

  ZF_INLINE void pad(T value) {
    if (count == tile_size) return;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) own[k] = own_start() + k < count ? own[k] : value;
  }
};

// A view of shared memory. A spare unit after every eight keeps the threads' reads in different banks.
class TileStore {
 public:
  static constexpr u32 row_units = 8;
  template <class T>
  static constexpr u32 own_units = own_values * sizeof(T) / unit_bytes;
  // That a tile of T takes.
  template <class T>
  static constexpr u32 units = block_threads* own_units<T> / row_units*(row_units + 1);

  ZF_INLINE explicit TileStore(Unit* memory) : units_(memory) {}

  // Only starts the copies, and only of a whole tile that is aligned.
  template <class T>
  ZF_INLINE bool start_fill(const u8* elements, u32 count) {
    if (count < tile_size || misalignment(elements, unit_bytes) != 0) return false;
    Unit* to = &unit(thread_index());
    const Unit* from = reinterpret_cast<const Unit*>(elements) + thread_index();
    ZF_UNROLL
    for (u32 k = 0; k < own_units<T>; ++k)
      start_copy(to + k * (block_threads + block_threads / row_units), from + k * block_threads);
    return true;
  }

  // Elements of `width` bytes at any address, sign-extended to T. Ends with a barrier.
  template <class T>
  ZF_INLINE void fill(const u8* elements, u32 width, u32 count) {
    if (width == sizeof(T) && start_fill<T>(elements, count)) {
      finish_copies();
    } else if (misalignment(elements, width) != 0) {
      ZF_NO_UNROLL
      for (u32 i = thread_index(); i < count; i += block_threads)
        at<T>(i) = assemble(elements + i * width, width);
    } else if (width == sizeof(T)) {
      widen<T, T>(elements, count);
    } else if constexpr (sizeof(T) == 4) {
      width == 1 ? widen<T, signed char>(elements, count) : widen<T, short>(elements, count);
    }
    barrier();
  }

  template <class T>
  ZF_INLINE T& at(u32 index) {
    constexpr u32 per_unit = unit_bytes / sizeof(T);
    return reinterpret_cast<T*>(units_)[index + index / (row_units * per_unit) * per_unit];
  }

  // Padded with the first value.
  template <class T>
  ZF_INLINE Values<T> read(u32 count) {
    Values<T> values;
    const Unit* first = &unit(thread_index() * own_units<T>);
    ZF_UNROLL
    for (u32 k = 0; k < own_units<T>; ++k) {
      const Unit bytes = first[k];
      ZF_UNROLL
      for (u32 j = 0; j < unit_bytes / sizeof(T); ++j)
        values.own[k * unit_bytes / sizeof(T) + j] = word_in<T>(bytes, j);
    }
    values.first = at<T>(0);
    values.count = count;
    values.pad(values.first);
    return values;
  }

  // The value ahead of this thread's; for the first thread, its own first.
  template <class T>
  ZF_INLINE T before_own() {
    return at<T>(greater(own_start(), 1U) - 1);
  }

  ZF_INLINE Unit& unit(u32 index) { return units_[index + index / row_units]; }
  // Once every thread has read its values, this has room for them encoded.
  ZF_INLINE Unit* staging() { return units_; }

 private:
  template <class T>
  ZF_INLINE static T word_in(const Unit& unit, u32 index) {
    if constexpr (sizeof(T) == 4) {
      return unit.words[index];
    } else {
      return unit.words[2 * index] | u64{unit.words[2 * index + 1]} << 32;
    }
  }

  ZF_INLINE static u64 assemble(const u8* bytes, u32 width) {
    u64 value = static_cast<signed char>(load(bytes + width - 1));
    ZF_NO_UNROLL
    for (u32 k = width - 1; k-- > 0;) value = value << 8 | load(bytes + k);
    return value;
  }

  template <class T, class Element>
  ZF_INLINE void widen(const u8* elements, u32 count) {
    ZF_UNROLL_BY(8)
    for (u32 k = 0; k < own_values; ++k) {
      const u32 i = k * block_threads + thread_index();
      at<T>(i) = load(reinterpret_cast<const Element*>(elements) + lesser(i, count - 1));
    }
  }

  Unit* units_;
};

}  // namespace zf
