// From a column's words and bytes to values.
#pragma once

#include "scan/operations/value.cuh"

namespace zf::scans {

// Only the lowest `width` bytes of a word count.
constexpr i64 integer_of(u64 word, u32 width, bool is_signed) {
  const u32 spare_bits = 64 - 8 * width;
  word <<= spare_bits;
  return is_signed ? static_cast<i64>(word) >> spare_bits : static_cast<i64>(word >> spare_bits);
}

inline double real_of(u64 word, u32 width) {
  return width == sizeof(float) ? bit_copy<float>(static_cast<u32>(word)) : bit_copy<double>(word);
}

constexpr Value<i128> wide_of(u64 low, u64 high) { return {static_cast<i128>(u128{high} << 64 | low)}; }
constexpr Value<i128> wide_of(u64 word) { return {static_cast<i64>(word)}; }
constexpr Value<i128> wide_of(u64 low, u64 high, u64 third, u64 fourth) {
  const u64 sign = 0 - (high >> 63);
  return {wide_of(low, high).value, third == sign && fourth == sign ? valid : too_many_digits};
}

constexpr bool bit_at(const u8* bitmap, u64 index) { return (bitmap[index / 8] >> index % 8 & 1) != 0; }

// Strings in one of Arrow's layouts. Each function gives false, and an empty text, if a row points outside.
struct Strings {
  static constexpr u32 longest = 0x7fffffff;

  const u8* entries;
  const u8* bytes;  // from the first offset on; for views, the address and the size of each data buffer
  u64 first;
  u64 size;  // of `bytes`, in bytes or in data buffers; of each string, if that is fixed

  template <class Offset>
  bool between_offsets(u64 row, Text& text) const {
    const u64 begin = reinterpret_cast<const Offset*>(entries)[row] - first;
    const u64 end = reinterpret_cast<const Offset*>(entries)[row + 1] - first;
    const bool is_inside = begin <= end && end <= size && end - begin <= longest;
    text = is_inside ? Text{bytes + begin, static_cast<u32>(end - begin)} : Text{};
    return is_inside;
  }

  bool of_fixed_size(u64 row, Text& text) const {
    text = {entries + row * size, static_cast<u32>(size)};
    return true;
  }

  bool in_view(u64 row, Text& text) const {
    constexpr u32 most_inline = 12;
    const u32* view = reinterpret_cast<const u32*>(entries) + 4 * row;
    text = {reinterpret_cast<const u8*>(view + 1), view[0]};
    if (text.size <= most_inline) return true;
    const auto* buffers = reinterpret_cast<const u64*>(bytes);
    const u64 buffer = view[2];
    const bool is_inside =
        text.size <= longest && buffer < size && u64{view[3]} + text.size <= buffers[2 * buffer + 1];
    text = is_inside ? Text{reinterpret_cast<const u8*>(buffers[2 * buffer]) + view[3], text.size} : Text{};
    return is_inside;
  }
};

}  // namespace zf::scans
