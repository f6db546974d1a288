// Patches are few, so their positions and values are packed at widths that plain stores can write.
#pragma once

#include "encodings/tile_output.cuh"
#include "encodings/tile_values.cuh"
#include "encodings/window.cuh"

namespace zf {

// Lives in shared memory.
class PatchWriter {
 public:
  using Position = u16;

  // Writes the values outside the window as patches, puts its lowest in their place, and returns how many.
  template <class T>
  ZF_INLINE u32 extract(Values<T>& values, Window window, Heap heap, PackedEntry positions,
                        PackedEntry outliers) {
    const T low = window.low;
    values.first = window.holds(values.first) ? values.first : low;
    values.pad(values.first);
    u32 marks = 0;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) marks |= window.holds(values.own[k]) ? 0 : 1 << k;
    const Sums<u32> patches = scan_.sum(count_ones(marks), 0);
    if (patches.total == 0) return 0;

    const u32 position_units = units_for<Position>(patches.total);
    if (thread_index() == 0) position_ = heap.claim(position_units + units_for<T>(patches.total));
    barrier();
    if (position_ == 0) return patches.total;
    Position* position_list = start_list<Position>(heap, position_, patches.total, positions);
    T* outlier_list = start_list<T>(heap, position_ + position_units, patches.total, outliers);
    if (marks == 0) return patches.total;
    u32 patch = patches.before;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      if ((marks >> k & 1) == 0) continue;
      store(position_list + patch, static_cast<Position>(own_start() + k));
      store(outlier_list + patch++, values.own[k]);
      values.own[k] = values.first;
    }
    return patches.total;
  }

 private:
  template <class T>
  ZF_INLINE static u32 units_for(u32 count) {
    return units_for_bits(count * 8 * sizeof(T));
  }

  // Fills in its entry and its padding.
  template <class T>
  ZF_INLINE static T* start_list(Heap heap, u32 position, u32 count, PackedEntry entry) {
    entry.set(8 * sizeof(T), position);
    T* list = heap.at<T>(position);
    const u32 index = count + thread_index();
    if (index * sizeof(T) < units_for<T>(count) * unit_bytes) store(list + index, T{0});
    return list;
  }

  BlockScan<u32> scan_;
  u32 position_;
};

}  // namespace zf
