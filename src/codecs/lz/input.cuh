// A stretch of a source in shared memory, which a warp loads in aligned units.
#pragma once

#include "codecs/chunk.cuh"
#include "simt/bytes.cuh"

namespace zf::lz {

// Lives in shared memory.
template <u32 Bytes>
class InputWindow {
 public:
  // Returns where the byte at `position` lands, which is within the first unit. What lies outside the source
  // reads as zeros. The window may be in use until the call, and is ready after it.
  ZF_INLINE u32 fill(Source source, u32 position) {
    const u32 skew = misalignment(source.bytes + position, unit_bytes);
    warp_barrier();
    ZF_UNROLL
    for (u32 first = 0; first < unit_count; first += warp_size) {
      const u32 unit = first + lane_index();
      if (unit < unit_count) start_unit(units_[unit], source, position - skew + unit * unit_bytes);
    }
    finish_copies();
    warp_barrier();
    return skew;
  }

  ZF_INLINE const u8* bytes() const { return reinterpret_cast<const u8*>(units_); }
  ZF_INLINE const u32* words() const { return reinterpret_cast<const u32*>(units_); }

 private:
  static constexpr u32 unit_count = Bytes / unit_bytes;
  static_assert(Bytes % unit_bytes == 0);

  // A position before the source has wrapped, and so lies past it.
  ZF_INLINE static void start_unit(Unit& unit, Source source, u32 position) {
    const bool starts_inside = position < source.size;
    const bool ends_inside = position + unit_bytes - 1 < source.size;
    if (starts_inside && ends_inside) {
      start_copy(&unit, reinterpret_cast<const Unit*>(source.bytes + position));
      return;
    }
    unit = {};
    if (static_cast<i32>(position) >= static_cast<i32>(source.size)) return;
    ZF_NO_UNROLL
    for (u32 k = 0; k < unit_bytes; ++k) {
      if (position + k < source.size) reinterpret_cast<u8*>(&unit)[k] = load(source.bytes + (position + k));
    }
  }

  Unit units_[unit_count];
};

}  // namespace zf::lz
