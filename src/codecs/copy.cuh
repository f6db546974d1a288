// A warp copies bytes between any two addresses, and touches none beside them.
#pragma once

#include "codecs/checksums/reading.cuh"

namespace zf {

// The block may have stored the source.
ZF_INLINE void copy_in_warp(u8* to, const u8* from, u32 size) {
  constexpr u32 ahead = 4 * checksums::row_bytes;
  const checksums::AlignedParts parts(to, size);
  if (const u32 byte = parts.odd_byte(); byte < size) store(to + byte, load_stored(from + byte));
  ZF_NO_UNROLL
  for (u32 offset = parts.head_bytes + lane_index() * unit_bytes; offset < parts.tail_start;
       offset += checksums::row_bytes) {
    if (offset + ahead < size) prefetch(from + offset + ahead);
    store(reinterpret_cast<Unit*>(to + offset), checksums::unit_at(from, size, offset));
  }
}

}  // namespace zf
