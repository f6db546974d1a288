// All that device code knows of the GPU. The tests give this one header a second body that runs on the CPU.
#pragma once

#include "simt/types.cuh"

#define ZF_KERNEL extern "C" __global__ __launch_bounds__(zf::block_threads)
#define ZF_KERNEL_OF(blocks) extern "C" __global__ __launch_bounds__(zf::block_threads, blocks)
#define ZF_PARAMETERS(Type) const __grid_constant__ Type
#define ZF_SHARED __shared__
#define ZF_INLINE __forceinline__
#define ZF_UNROLL _Pragma("unroll")
#define ZF_PRAGMA(text) _Pragma(#text)
#define ZF_UNROLL_BY(count) ZF_PRAGMA(unroll count)
#define ZF_NO_UNROLL _Pragma("unroll 1")

namespace zf {

constexpr u32 whole_warp = 0xffffffff;

ZF_INLINE u32 thread_index() {
  __builtin_assume(threadIdx.x < block_threads);
  return threadIdx.x;
}
ZF_INLINE u32 lane_index() { return thread_index() % warp_size; }
ZF_INLINE u32 lanes_below() {
  u32 mask;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}
ZF_INLINE u32 block_column() { return blockIdx.x; }
ZF_INLINE u32 block_row() { return blockIdx.y; }

// Every thread of the block, or of the warp, must reach these.
ZF_INLINE void barrier() { __syncthreads(); }
ZF_INLINE bool barrier_any(bool vote) { return __syncthreads_or(vote) != 0; }
ZF_INLINE u32 ballot(bool vote) { return __ballot_sync(whole_warp, vote); }
ZF_INLINE bool warp_any(bool vote) { return __any_sync(whole_warp, vote) != 0; }
template <class T>
ZF_INLINE T shuffle_up(T value, u32 lanes) {
  return __shfl_up_sync(whole_warp, value, lanes);
}

template <class T>
ZF_INLINE T shuffle(T value, u32 lane) {
  return __shfl_sync(whole_warp, value, lane);
}
ZF_INLINE u32 warp_sum(u32 value) { return __reduce_add_sync(whole_warp, value); }
ZF_INLINE u32 warp_least(u32 value) { return __reduce_min_sync(whole_warp, value); }
ZF_INLINE u32 warp_greatest(u32 value) { return __reduce_max_sync(whole_warp, value); }
ZF_INLINE u32 warp_or(u32 bits) { return __reduce_or_sync(whole_warp, bits); }
// The lanes that have this lane's value.
ZF_INLINE u32 lanes_matching(u32 value) { return __match_any_sync(whole_warp, value); }
// It also orders the warp's accesses to any memory.
ZF_INLINE void warp_barrier() { __syncwarp(); }

// The shuffle tells the compiler that a warp's lanes agree on this, and so stay together where they branch on
// it.
ZF_INLINE u32 warp_index() { return shuffle(thread_index() / warp_size, 0); }

ZF_INLINE void atomic_increment(u32* address) { atomicAdd(address, 1); }
template <class T>
ZF_INLINE T atomic_add(T* address, T value) {
  return atomicAdd(address, value);
}
// Returns what was there, and replaces it only if that was `expected`.
ZF_INLINE u64 atomic_replace(u64* address, u64 expected, u64 value) {
  return atomicCAS(address, expected, value);
}
ZF_INLINE u32 atomic_replace(u32* address, u32 expected, u32 value) {
  return atomicCAS(address, expected, value);
}
ZF_INLINE void atomic_or(u32* address, u32 bits) { atomicOr(address, bits); }
ZF_INLINE void atomic_raise(u64* address, u64 value) { atomicMax(address, value); }
// An atomic on an address that may be of any memory has a path for each, and waits for its result.
template <class T>
ZF_INLINE T* in_global_memory(T* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}
// Any thread that sees one of this thread's later writes can also see its earlier ones, if it reads them as
// volatile.
ZF_INLINE void publish_writes() { __threadfence(); }

// Global memory, naturally aligned. A kernel never loads what it stores, except with `load_stored`.
template <class T>
ZF_INLINE T load(const T* address) {
  return __ldg(address);
}
ZF_INLINE Unit load(const Unit* address) {
  const uint4 value = __ldg(reinterpret_cast<const uint4*>(address));
  return {{value.x, value.y, value.z, value.w}};
}
// Global memory that this block may have stored, before a barrier.
template <class T>
ZF_INLINE T load_stored(const T* address) {
  return *in_global_memory(address);
}
template <class T>
ZF_INLINE void store(T* address, T value) {
  __stwb(address, value);
}
ZF_INLINE void store(Unit* address, Unit value) {
  __stwb(reinterpret_cast<uint4*>(address),
         uint4{value.words[0], value.words[1], value.words[2], value.words[3]});
}
ZF_INLINE void store_low_byte(u8* address, u32 word) {
  asm volatile("st.global.u8 [%0], %1;" ::"l"(address), "r"(word));
}
// From global to shared memory, past the registers. The thread waits for all of its copies at once.
ZF_INLINE void start_copy(Unit* to, const Unit* from) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<u32>(__cvta_generic_to_shared(to))),
      "l"(from)
      : "memory");
}
ZF_INLINE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
// Only as far as the L2 cache.
ZF_INLINE void prefetch_far(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// The compiler must have the value by here, and forgets how it came about. Loads then stay ahead of a branch,
// and an address is not taken apart again.
ZF_INLINE u32 pinned(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}
template <class T>
ZF_INLINE const T* pinned(const T* address) {
  asm volatile("" : "+l"(address));
  return address;
}

ZF_INLINE void assume(bool holds) { __builtin_assume(holds); }

ZF_INLINE void prefetch(const void* address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

// The low and the high word of `high:low` shifted by `bits` modulo 32.
ZF_INLINE u32 funnel_right(u32 low, u32 high, u32 bits) { return __funnelshift_r(low, high, bits); }
ZF_INLINE u32 funnel_left(u32 low, u32 high, u32 bits) { return __funnelshift_l(low, high, bits); }
// A mask of the low `bits`, or of all 32 if there are more.
ZF_INLINE u32 low_mask(u32 bits) { return __funnelshift_lc(~0U, 0, bits); }
ZF_INLINE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
ZF_INLINE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
ZF_INLINE u32 count_ones(u32 bits) { return __popc(bits); }
ZF_INLINE u32 bit_width(u32 bits) { return 32 - __clz(bits); }
ZF_INLINE u32 bit_width(u64 bits) { return 64 - __clzll(bits); }
// The bits must not be 0.
ZF_INLINE u32 trailing_zeros(u32 bits) { return __ffs(bits) - 1; }
ZF_INLINE u32 reverse_bits(u32 bits) { return __brev(bits); }
// Byte `k` of the result is the byte of `high:low` that digit `k` of `picks` numbers, in hexadecimal.
ZF_INLINE u32 pick_bytes(u32 low, u32 high, u32 picks) { return __byte_perm(low, high, picks); }
// The sum of the products of their bytes.
ZF_INLINE u32 dot_bytes(u32 a, u32 b) { return __dp4a(a, b, 0U); }
// Only for estimates: its last bits differ between machines.
ZF_INLINE float rough_log2(float value) { return __log2f(value); }

// Rounded to nearest, as on the CPU.
ZF_INLINE double divide(double dividend, double divisor) { return __ddiv_rn(dividend, divisor); }
ZF_INLINE u64 bits_of(double value) { return __double_as_longlong(value); }
ZF_INLINE u32 bits_of(float value) { return __float_as_uint(value); }
ZF_INLINE double double_of(u64 bits) { return __longlong_as_double(bits); }

}  // namespace zf
