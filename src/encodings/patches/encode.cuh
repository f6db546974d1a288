// Patches are few, so their positions and values are packed at widths that plain stores can write.
#pragma once

#include "encodings/for/steps.cuh"
#include "encodings/tile_output.cuh"
#include "encodings/tile_values.cuh"

namespace zf {

// Lives in shared memory.
class PatchWriter {
 public:
  using Position = u16;

  // Turns the values into steps. Those that are too many for the window are written as patches, and a
  // harmless step takes their place. Returns how many.
  template <class T>
  ZF_INLINE u32 extract(Values<T>& values, const Window& window, const Factor& factor, Heap heap,
                        Unit* staging, PackedEntry positions, PackedEntry outliers) {
    const Steps<T> steps(window.low, factor);
    const u32 limit = 1U << lesser(window.width, steps.exact_bits());
    take_steps(values, steps);
    values.first = values.first < limit ? values.first : 0;
    values.pad(values.first);
    u32 marks = 0;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) marks |= values.own[k] < limit ? 0 : 1 << k;
    const Sums<u32> patches = scan_.sum(count_ones(marks), 0);
    if (patches.total == 0) return 0;

    T* outlier = reinterpret_cast<T*>(staging) + patches.before;
    if (marks != 0) set_aside(values, marks, outlier);

    const u32 position_units = units_for<Position>(patches.total);
    const u32 position = heap.claim(position_units + units_for<T>(patches.total), position_);
    if (position == 0) return patches.total;
    positions.set(8 * sizeof(Position), position);
    outliers.set(8 * sizeof(T), position + position_units);
    Position* position_list = heap.list_at<Position>(position, patches.total) + patches.before;
    T* outlier_list = heap.list_at<T>(position + position_units, patches.total) + patches.before;
    for (; marks != 0; marks &= marks - 1) {
      store(position_list++, static_cast<Position>(own_start() + low_zeros(marks)));
      store(outlier_list++, Steps<T>(window.low, factor).value_at(*outlier++));
    }
    return patches.total;
  }

 private:
  template <class T>
  ZF_INLINE static void set_aside(Values<T>& values, u32 marks, T* out) {
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      if ((marks >> k & 1) == 0) continue;
      *out++ = values.own[k];
      values.own[k] = values.first;
    }
  }

  template <class T>
  ZF_INLINE static void take_steps(Values<T>& values, const Steps<T>& steps) {
    values.first = steps.to(values.first);
    if (steps.has_factor()) {
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) values.own[k] = steps.to(values.own[k]);
    } else {
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) values.own[k] -= steps.base();
    }
  }

  BlockScan<u32> scan_;
  u32 position_;
};

}  // namespace zf
