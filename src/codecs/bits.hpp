// Fields of any width, end to end and lowest bit first. Spare words follow the last field, so that a reader
// loads whole words without checking.
#pragma once

#include "base/array.hpp"

namespace zipflow::detail {

constexpr u64 packed_bytes(u64 bits) { return (bits / 32 + 3) * sizeof(u32); }

// Each step stores eight bytes and advances past the whole ones, so it has no branch.
class BitWriter {
 public:
  // `out` has room for eight bytes after the last whole one.
  explicit BitWriter(u8* out) : out_(out) {}

  // At most 56 bits.
  void push(u64 field, u32 width) {
    pending_ |= field << filled_;
    store_at(out_, pending_);
    filled_ += width;
    out_ += filled_ / 8;
    pending_ >>= filled_ & ~7U;
    filled_ %= 8;
  }

  void push_wide(u64 field, u32 width) {
    if (width <= 56) return push(field, width);
    push(static_cast<u32>(field), 32);
    push(field >> 32, width - 32);
  }

 private:
  u8* out_;
  u64 pending_ = 0;
  u32 filled_ = 0;
};

// The bits from `position` on: as many as T has.
template <class T>
T bits_at(const u8* packed, u64 position) {
  const u8* first = packed + position / 8;
  const u64 low = load_at<u64>(first) >> position % 8;
  if constexpr (sizeof(T) == sizeof(u32)) return low;
  return low | u64{first[sizeof(u64)]} << 1 << (63 - position % 8);
}

constexpr u64 low_mask(u32 bits) { return bits >= 64 ? ~u64{0} : (u64{1} << bits) - 1; }

}  // namespace zipflow::detail
