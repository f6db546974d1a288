// A tile whose values all fall in the first two bins has codes of one bit: it is packed at two widths.
#pragma once

#include "encodings/bins/four_bins.cuh"
#include "encodings/tile_output.cuh"
#include "encodings/tile_values.cuh"

namespace zf {

// Lives in shared memory.
class BinWriter {
 public:
  // The last bin starts where the widest window does, and is as wide as the word.
  template <class T>
  ZF_INLINE void write(Values<T>& values, const Window (&windows)[gpu_bins - 1], Heap heap, Unit* staging,
                       u32* position, PackedEntry codes_entry) {
    values.pad(windows[0].low);
    const u32 codes = take_offsets(values, windows);
    const u32 window_widths = windows[0].width | windows[1].width << 8 | windows[2].width << 16;
    const u32 bits = BinWidths(window_widths | 8 * sizeof(T) << 24).sum(codes, own_values);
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
        const u32 width = BinWidths(window_widths | 32 << 24).of(codes >> 2 * k & 3);
        writer.push(values.own[k], width);
        if constexpr (sizeof(T) == 8) {
          if (width == 32) writer.push_word(values.own[k] >> 32);
        }
      }
    }
    const u32 sent = shipment.send(writer, position_);
    codes_entry.set(code_width, sent);
    if (thread_index() == 0) store(position, (sent + code_units) * (unit_bytes / 4));
  }

 private:
  static constexpr u32 wide_mark = 1 << 20;

  // Turns the values into offsets, and returns two bits of code for each. Within the widest window, the low
  // half of a word tells its bin.
  template <class T>
  ZF_INLINE static u32 take_offsets(Values<T>& values, const Window (&windows)[gpu_bins - 1]) {
    u32 codes = 0;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      const T wide = values.own[k] - static_cast<T>(windows[2].low);
      const u32 middle = static_cast<u32>(values.own[k]) - static_cast<u32>(windows[1].low);
      const u32 narrow = static_cast<u32>(values.own[k]) - static_cast<u32>(windows[0].low);
      const bool is_wide = wide < 1U << windows[2].width;
      const bool is_middle = is_wide && middle < 1U << windows[1].width;
      const bool is_narrow = is_wide && narrow < 1U << windows[0].width;
      codes += (is_middle ? (is_narrow ? 0 : 1) : (is_wide ? 2 : 3)) << 2 * k;
      values.own[k] = (wide & ~T{~0U}) | (is_narrow ? narrow : is_middle ? middle : static_cast<u32>(wide));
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
