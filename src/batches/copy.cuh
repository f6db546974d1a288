// A block copies bytes between any two addresses, and touches none beside them.
#pragma once

#include "simt/bytes.cuh"

namespace zf::batches {

ZF_INLINE void copy_exactly(u8* to, const u8* from, u32 size) {
  // The most that whole words reach past the bytes that are wanted of them.
  constexpr u32 overreach = 3;
  write_bytes(to, size, [&](u32, u32 offset, u32 first, u32 end) {
    if (offset >= overreach && offset + unit_bytes + overreach <= size)
      return load_bytes(from + offset, first, end);
    Unit unit{};
    ZF_UNROLL
    for (u32 k = 0; k < unit_bytes; ++k) {
      if (first <= k && k < end) unit.words[k / 4] |= u32{load(from + offset + (k - first))} << 8 * (k % 4);
    }
    return unit;
  });
}

}  // namespace zf::batches
