// Integer names and arithmetic that every layer shares.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace zipflow::detail {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

static_assert(std::endian::native == std::endian::little, "the format and the decoders are little-endian");

inline constexpr u64 kibibyte = 1024;
inline constexpr u64 mebibyte = 1024 * kibibyte;

// As a fraction of 2^64. Its multiples scatter evenly.
inline constexpr u64 golden_ratio = 0x9e3779b97f4a7c15;

constexpr u64 divide_up(u64 value, u64 divisor) { return value / divisor + (value % divisor != 0 ? 1 : 0); }
constexpr u64 align_up(u64 value, u64 alignment) { return divide_up(value, alignment) * alignment; }
constexpr u64 align_down(u64 value, u64 alignment) { return value - value % alignment; }

// Reads and writes at any alignment.
template <class T>
T load_at(const void* address, std::size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const u8*>(address) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store_at(void* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

}  // namespace zipflow::detail
