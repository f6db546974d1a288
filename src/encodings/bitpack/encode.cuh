#pragma once

#include "encodings/tile_output.cuh"
#include "encodings/tile_values.cuh"

namespace zf {

// No value has more than `width` bits, padding included. The tables start as zeros, which is all that a tile
// of no width needs.
template <class T>
ZF_INLINE void pack_bits(const Values<T>& values, u32 width, Heap heap, Unit* staging, u32& shared,
                         PackedEntry entry) {
  if (width == 0) return;
  const u32 padded_count = (values.count + own_values - 1) / own_values * own_values;
  Shipment shipment(heap, staging, units_for_bits(values.count * width), padded_count * width);
  BitWriter writer(staging, own_start() * width);
  if (values.has_any() && width <= 32) {
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) writer.push(values.own[k], width);
  } else if constexpr (sizeof(T) == 8) {
    if (values.has_any()) {
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) {
        writer.push_word(values.own[k]);
        writer.push(values.own[k] >> 32, width - 32);
      }
    }
  }
  entry.set(width, shipment.send(writer, shared));
}

}  // namespace zf
