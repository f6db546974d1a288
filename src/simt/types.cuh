// The types of device code, which has no standard library.
#pragma once

namespace zf {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

constexpr u32 warp_size = 32;

// The widest access that a thread can make.
constexpr u32 unit_bytes = 16;
struct alignas(unit_bytes) Unit {
  u32 words[4];
};

// What one `prefetch_far` brings.
constexpr u32 far_line_bytes = 64;
// What a load brings into the nearest cache.
constexpr u32 sector_bytes = 32;

constexpr u32 units_for_bits(u32 bits) { return (bits + 8 * unit_bytes - 1) / (8 * unit_bytes); }

template <class T>
constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace zf
