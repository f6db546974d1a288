// A tile whose values all fall in the first two bins has codes of one bit: it is packed at two widths.
#pragma once

#include "encodings/bins/four_bins.cuh"
#include "encodings/tile_output.cuh"
#include "encodings/tile_values.cuh"

namespace zf {

// Lives in shared memory.
class BinWriter {
 public:
  // The last bin starts at 0 and is as wide as the word.
  template <class T>
  ZF_INLINE void write(Values<T>& values, const Window (&windows)[gpu_bins - 1], Heap heap, Unit* staging,
                       u32* position, PackedEntry codes_entry) {
    values.pad(windows[0].low);
    u32 offsets[own_values];
    const u32 codes = classify(values, windows, offsets);
    const BinWidths widths(windows[0].width | windows[1].width << 8 | windows[2].width << 16 | 8 * sizeof(T) << 24);
    const u32 bits = widths.sum(codes, own_values);
    const bool is_wide = (codes & ~BinWidths::even_bits) != 0;
    // The sum also counts the threads whose codes need two bits.
    const Sums<u32> sums = scan_.sum((values.has_any() ? bits : 0) + (is_wide ? wide_mark : 0), 0);
    const u32 code_width = sums.total < wide_mark ? 1 : 2;
    const u32 code_units = units_for_bits(values.count * code_width);
    const u32 end_bit = code_units * 8 * unit_bytes + sums.total % wide_mark;

    Shipment shipment(heap, staging, units_for_bits(end_bit), end_bit);
    if (own_start() * code_width < code_units * 8 * unit_bytes) {
      if (code_width == 2) reinterpret_cast<u32*>(staging)[thread_index()] = codes;
      if (code_width == 1) reinterpret_cast<u16*>(staging)[thread_index()] = squeeze(codes);
    }
    BitWriter writer(staging, code_units * 8 * unit_bytes + sums.before % wide_mark);
    if (values.has_any()) {
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) {
        const u32 width = widths.of(codes >> 2 * k & 3);
        if (sizeof(T) == 8 && width > 32) {
          writer.push(offsets[k], 32);
          writer.push(u64{values.own[k]} >> 32, 32);
        } else {
          writer.push(offsets[k], width);
        }
      }
    }
    const u32 sent = shipment.send(writer, position_);
    codes_entry.set(code_width, sent);
    if (thread_index() == 0) store(position, (sent + code_units) * (unit_bytes / 4));
  }

 private:
  
  static constexpr u32 wide_mark = 1 << 20;

  // Returns two bits for each value. Within the widest window, the low halves of the words tell the bin.
  template <class T>
  ZF_INLINE static u32 classify(const Values<T>& values, const Window (&windows)[gpu_bins - 1],
                                u32 (&offsets)[own_values]) {
    u32 codes = ~0U;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      const u32 low = values.own[k];
      offsets[k] = low;
      bool within = windows[gpu_bins - 2].holds(values.own[k]);
      ZF_UNROLL
      for (u32 bin = gpu_bins - 1; bin-- > 0;) {
        if (bin < gpu_bins - 2) within &= windows[bin].holds(low);
        if (within) offsets[k] = low - static_cast<u32>(windows[bin].low);
        if (within) codes -= 1U << 2 * k;
      }
    }
    return codes;
  }

  // The even bits, side by side.
  ZF_INLINE static u16 squeeze(u32 bits) {
    bits = (bits | bits >> 1) & 0x33333333;
    bits = (bits | bits >> 2) & 0x0f0f0f0f;
    bits = (bits | bits >> 4) & 0x00ff00ff;
    return bits | bits >> 8;
  }

  BlockScan<u32> scan_;
  u32 position_;
};

}  // namespace zf
