// The CPU's body for src/simt/simt.cuh. With this folder first on the include path, generated source compiles
// unchanged into a library that the emulator runs, a fiber for each thread and one block at a time.
#pragma once

#include "simt/types.cuh"
#include "support/emulator_calls.hpp"

#define ZF_KERNEL extern "C" __attribute__((visibility("default")))
#define ZF_KERNEL_OF(blocks) ZF_KERNEL
#define ZF_PARAMETERS(Type) const Type&
#define ZF_SHARED static
#define ZF_INLINE inline
#define ZF_UNROLL
#define ZF_UNROLL_BY(count)
#define ZF_NO_UNROLL

namespace zf {

inline u32 thread_index() { return zf_emulator_place()->thread; }
inline u32 lane_index() { return thread_index() % warp_size; }
inline u32 lanes_below() { return (1U << lane_index()) - 1; }
inline u32 block_column() { return zf_emulator_place()->column; }
inline u32 block_row() { return zf_emulator_place()->row; }

inline void assume(bool holds) {
  if (!holds) __builtin_trap();
}

inline void barrier() { zf_emulator_barrier(false); }
inline bool barrier_any(bool vote) { return zf_emulator_barrier(vote); }

inline u32 ballot(bool vote) {
  const u64* votes = zf_emulator_exchange(vote ? 1 : 0);
  u32 bits = 0;
  for (u32 lane = 0; lane < warp_size; ++lane) bits |= votes[lane] << lane;
  return bits;
}
inline bool warp_any(bool vote) { return ballot(vote) != 0; }

template <class T>
T shuffle_up(T value, u32 lanes) {
  const u64* values = zf_emulator_exchange(value);
  const u32 lane = thread_index() % warp_size;
  return lane >= lanes ? static_cast<T>(values[lane - lanes]) : value;
}

template <class T>
T shuffle(T value, u32 lane) {
  return zf_emulator_exchange(value)[lane % warp_size];
}

template <class Combine>
u32 warp_reduce(u32 value, const Combine& combine) {
  const u64* values = zf_emulator_exchange(value);
  u32 result = values[0];
  for (u32 lane = 1; lane < warp_size; ++lane) result = combine(result, values[lane]);
  return result;
}
inline u32 warp_sum(u32 value) {
  return warp_reduce(value, [](u32 a, u32 b) { return a + b; });
}
inline u32 warp_least(u32 value) { return warp_reduce(value, lesser<u32>); }
inline u32 warp_greatest(u32 value) { return warp_reduce(value, greater<u32>); }
inline u32 warp_or(u32 bits) {
  return warp_reduce(bits, [](u32 a, u32 b) { return a | b; });
}
inline u32 lanes_matching(u32 value) {
  const u64* values = zf_emulator_exchange(value);
  u32 lanes = 0;
  for (u32 lane = 0; lane < warp_size; ++lane) lanes |= (values[lane] == value ? 1U : 0U) << lane;
  return lanes;
}
inline void warp_barrier() { zf_emulator_exchange(0); }

inline u32 warp_index() { return thread_index() / warp_size; }

inline void atomic_increment(u32* address) { ++*address; }
template <class T>
T atomic_add(T* address, T value) {
  return (*address += value) - value;
}
template <class T>
T atomic_replace(T* address, u64 expected, u64 value) {
  const T found = *address;
  if (found == expected) *address = value;
  return found;
}
inline void atomic_or(u32* address, u32 bits) { *address |= bits; }
inline void atomic_raise(u64* address, u64 value) { *address = greater(*address, value); }
template <class T>
T* in_global_memory(T* address) {
  return address;
}
inline void publish_writes() {}

// The sanitizers check bounds and alignment.
template <class T>
T load(const T* address) {
  return *address;
}
template <class T>
T load_stored(const T* address) {
  return *address;
}
template <class T>
void store(T* address, T value) {
  *address = value;
}
inline void store_low_byte(u8* address, u32 word) { *address = word; }
// A copy arrives only when its thread waits for it. Until then its place holds junk.
struct PendingCopies {
  Unit* to[16];
  const Unit* from[16];
  u32 count;
};
static PendingCopies pending_copies[block_threads];

inline void start_copy(Unit* to, const Unit* from) {
  PendingCopies& own = pending_copies[thread_index()];
  own.to[own.count] = to;
  own.from[own.count++] = from;
  *to = {{~0U, ~0U, ~0U, ~0U}};
}
inline void finish_copies() {
  for (PendingCopies& own = pending_copies[thread_index()]; own.count != 0; --own.count)
    *own.to[own.count - 1] = *own.from[own.count - 1];
}
inline void prefetch(const void* address) { static_cast<void>(*static_cast<const volatile u8*>(address)); }

inline void prefetch_far(const void* address) { prefetch(address); }
template <class T>
T pinned(T value) {
  return value;
}

inline u32 funnel_right(u32 low, u32 high, u32 bits) { return (u64{high} << 32 | low) >> bits % 32; }
inline u32 funnel_left(u32 low, u32 high, u32 bits) { return (u64{high} << 32 | low) << bits % 32 >> 32; }
inline u32 low_mask(u32 bits) { return bits >= 32 ? ~0U : (1U << bits) - 1; }
inline u32 multiply_high(u32 a, u32 b) { return u64{a} * b >> 32; }
inline u64 multiply_high(u64 a, u64 b) { return static_cast<unsigned __int128>(a) * b >> 64; }
inline u32 count_ones(u32 bits) { return __builtin_popcount(bits); }
inline u32 bit_width(u64 bits) { return bits == 0 ? 0 : 64 - __builtin_clzll(bits); }
inline u32 bit_width(u32 bits) { return bit_width(u64{bits}); }
inline u32 trailing_zeros(u32 bits) { return __builtin_ctz(bits); }
inline u32 reverse_bits(u32 bits) {
  u32 reversed = 0;
  for (u32 k = 0; k < 32; ++k) reversed |= (bits >> k & 1) << (31 - k);
  return reversed;
}
inline u32 pick_bytes(u32 low, u32 high, u32 picks) {
  u32 picked = 0;
  for (u32 k = 0; k < 4; ++k) picked |= ((u64{high} << 32 | low) >> 8 * (picks >> 4 * k & 7) & 0xff) << 8 * k;
  return picked;
}
inline u32 dot_bytes(u32 a, u32 b) {
  u32 sum = 0;
  for (u32 k = 0; k < 32; k += 8) sum += (a >> k & 0xff) * (b >> k & 0xff);
  return sum;
}
inline float rough_log2(float value) { return __builtin_log2f(value); }

inline double divide(double dividend, double divisor) { return dividend / divisor; }
inline u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }
inline u32 bits_of(float value) { return __builtin_bit_cast(u32, value); }
inline double double_of(u64 bits) { return __builtin_bit_cast(double, bits); }

}  // namespace zf
