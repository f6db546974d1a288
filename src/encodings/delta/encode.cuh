#pragma once

#include "encodings/tile_values.cuh"

namespace zf {

// Turns values that were just read from `tile` into deltas, and returns the base. The first delta repeats the
// second, so that it widens nothing.
template <class T>
ZF_INLINE T take_deltas(Values<T>& values, TileStore tile) {
  const T first_delta = tile.at<T>(values.count > 1 ? 1 : 0) - values.first;
  const T base = values.first - first_delta;
  ZF_UNROLL
  for (u32 k = own_values - 1; k > 0; --k) values.own[k] -= values.own[k - 1];
  values.own[0] -= thread_index() == 0 ? base : tile.before_own<T>();
  values.first = first_delta;
  values.pad(first_delta);
  return base;
}

}  // namespace zf
