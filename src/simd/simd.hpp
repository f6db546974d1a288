// The loops that the CPU back end spends its time in, built for several instruction sets and picked at run
// time. T is u32 or u64, and arithmetic wraps.
#pragma once

#include <span>
#include <string_view>

#include "base/numbers.hpp"

namespace zipflow::detail::simd {

std::string_view instruction_set();

// How far past the last packed bit `unpack` may read.
inline constexpr std::size_t unpack_overread = 1024;

template <class T>
struct Range {
  T low;
  T high;
};

template <class T>
struct Loops {
  // Reads `count` values of `width` bits, lowest bit first.
  void (*unpack)(const u8* packed, u32 width, std::size_t count, T* out);
  // values[i] = base + factor * values[i]
  void (*scale)(T base, T factor, std::size_t count, T* values);
  // out[i] = table[codes[i]]
  void (*gather)(const T* table, const u32* codes, std::size_t count, T* out);
  void (*widen)(const u32* values, std::size_t count, T* out);
  // The least and greatest of `values[i] ^ flip`, with `flip` undone; flipping the top bit orders by sign.
  Range<T> (*range)(const T* values, std::size_t count, T flip);
  // The bits that any value has.
  T (*any_bits)(const T* values, std::size_t count);
};

template <class T>
const Loops<T>& loops();

// Writes the first `digits` digits in base `radix` of each fraction of 2^32. There are at most
// `digits_overrun`, and as many more words of `out` are overwritten.
inline constexpr u32 digits_overrun = 16;
void take_digits(std::span<const u32> fractions, u32 radix, u32 digits, u32* out);

template <class T>
inline constexpr T sign_bit = T{1} << (8 * sizeof(T) - 1);

// Values wrap, so they may be closer together as signed numbers than as unsigned ones.
template <class T>
Range<T> tightest_range(std::span<const T> values) {
  if (values.empty()) return {0, 0};
  const auto range = loops<T>().range;
  const Range<T> plain = range(values.data(), values.size(), 0);
  if (((plain.low ^ plain.high) & sign_bit<T>) == 0) return plain;
  const Range<T> flipped = range(values.data(), values.size(), sign_bit<T>);
  return flipped.high - flipped.low < plain.high - plain.low ? flipped : plain;
}

}  // namespace zipflow::detail::simd
