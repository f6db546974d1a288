// Judges every plan for a segment at one element width, from two of its tiles. They go through the encoders'
// own filters. What comes out gives the exact cost of packing, and histograms that price patches and bins.
#pragma once

#include "encodings/delta/encode.cuh"
#include "encodings/for/encode.cuh"
#include "encodings/rle/encode.cuh"
#include "frames/distinct.cuh"
#include "frames/evidence.cuh"

namespace zf::frames {

// As zigzag does, so that a small distance in either direction has few bits.
template <class T>
ZF_INLINE T folded(T distance) {
  return distance << 1 ^ (T{0} - (distance >> (8 * sizeof(T) - 1)));
}

// Of a value from each lane.
template <class T>
ZF_INLINE T warp_median(T value) {
  const T own = ordered(value);
  u32 rank = 0;
  ZF_UNROLL_BY(4)
  for (u32 lane = 0; lane < warp_size; ++lane) rank += shuffle(own, lane) < own ? 1 : 0;
  return shuffle(value,
                 warp_greatest(rank <= warp_size / 2 ? rank * warp_size + lane_index() : 0) % warp_size);
}

// The greatest that all but a few lanes share, among those made of 2, 3 and 5, as those of money and time
// are.
template <class T>
ZF_INLINE Factor warp_factor(T value) {
  constexpr Factor primes[] = {{2, 1}, {3, 0xaaaaaaaaaaaaaaab}, {5, 0xcccccccccccccccd}};
  constexpr u32 most_outliers = 2;
  Factor factor{1, 1};
  if (count_ones(ballot(value != 0)) < 4 * most_outliers) return factor;
  ZF_UNROLL
  for (const Factor prime : primes) {
    const T most = ~T{0} / prime.value;
    while (factor.value <= most) {
      const T quotient = Steps<T>(0, prime).to(value);
      if (count_ones(ballot(quotient > most)) > most_outliers) break;
      value = quotient;
      factor = {factor.value * prime.value, factor.inverse * prime.inverse};
    }
  }
  return factor;
}

// Lives in shared memory.
class Trial {
 public:
  // Begins and ends with a barrier. The result holds until the next call.
  template <class T>
  ZF_INLINE const Candidate& run(const u8* raw, u32 bytes, u32 width) {
    const Elements elements(bytes, width);
    barrier();
    for (u32 word = thread_index(); word < sizeof evidence_ / 4; word += block_threads)
      reinterpret_cast<u32*>(evidence_)[word] = 0;
    const u32 tiles = lesser(elements.tiles(), 2U);
    const auto tile_at = [&](u32 k) { return elements.tile((2 * k + 1) * elements.tiles() / (2 * tiles)); };
    const Tile last = tile_at(tiles - 1);
    for (u32 byte = thread_index() * far_line_bytes; byte < last.count * width;
         byte += block_threads * far_line_bytes)
      prefetch_far(raw + last.start * width + byte);
    u32 seen = 0;
    u32 promising = 0;
    bool try_list = width >= 4;
    ZF_NO_UNROLL
    for (u32 k = 0; k < tiles; ++k) {
      const Tile tile = tile_at(k);
      tile_store().fill<T>(raw + tile.start * width, width, tile.count);
      try_list = try_list && collect<T>(tile.count, k == 0);
      if (k == 0) promising = promising_filters<T>(tile.count);
      examine<T>(tile.count, k == 0, promising);
      seen += tile.count;
    }
    price<T>(bytes, width, seen, promising, try_list && seen >= most_listed + 1);
    u32 best = 0;
    for (u32 other = 1; other <= filter_choices; ++other) {
      if (candidates_[other].cost < candidates_[best].cost) best = other;
    }
    return candidates_[best];
  }

  // Of the latest trial.
  ZF_INLINE void write_list(u64* out) const { distinct_.write_in_order(out); }

 private:
  static constexpr u32 filter_choices = 4;

  ZF_INLINE TileStore tile_store() { return TileStore(units_); }

  // Returns whether the values are still few enough to list.
  template <class T>
  ZF_INLINE bool collect(u32 count, bool is_first) {
    if (is_first) {
      distinct_.start(tile_store().at<T>(0));
      barrier();
    }
    distinct_.add<T>(tile_store(), count);
    barrier();
    return distinct_.are_few();
  }

  // Runs, if many values repeat the one before. Deltas, if that one is nearer than one from far away.
  template <class T>
  ZF_INLINE u32 promising_filters(u32 count) {
    constexpr u32 probes = 4;
    constexpr u32 word_bits = 8 * sizeof(T);
    constexpr u32 repeat_mark = 1 << 20;
    u32 sum = 0;
    ZF_UNROLL
    for (u32 k = 0; k < probes; ++k) {
      const u32 index =
          lesser((thread_index() * probes + k) * count / (probes * block_threads) + thread_index() % probes,
                 count - 1);
      const T step = value_at<T>(index, count, true);
      const T leap = value_at<T>(index, count, false) - value_at<T>(count - 1 - index, count, false);
      sum += (step == 0 ? repeat_mark : 0) + word_bits + bit_width(folded(leap)) - bit_width(folded(step));
    }
    const u32 total = scan_.sum(sum, 0).total;
    const bool has_runs = total / repeat_mark >= probes * block_threads / 4;
    const bool has_trend = total % repeat_mark >= probes * block_threads * (2 * word_bits + 1) / 2;
    return (has_runs ? runs_filter : 0) | (has_trend ? deltas_filter : 0);
  }

  // The first tile sets the anchors.
  template <class T>
  ZF_INLINE void examine(u32 count, bool is_first, u32 promising) {
    ZF_NO_UNROLL
    for (u32 step = 0; step < filter_choices; ++step) {
      const u32 filters = step / 2 * runs_filter | step % 2 * deltas_filter;
      if ((filters & ~promising) != 0) continue;
      if (filters == runs_filter) {
        count = runs_.find<T>(tile_store(), count);
        u32 width = 0;
        runs_.lengths(count, width);
        if (thread_index() < 2)
          evidence_[runs_filter | thread_index() * deltas_filter].length_bits += count * width;
      }
      observe<T>(evidence_[filters], count, (filters & deltas_filter) != 0, is_first);
    }
  }

  template <class T>
  ZF_INLINE T value_at(u32 index, u32 count, bool of_deltas) {
    if (!of_deltas) return tile_store().at<T>(index);
    const u32 before = greater(index, 1U) - 1;
    return tile_store().at<T>(lesser(before + 1, count - 1)) - tile_store().at<T>(before);
  }

  // Two warps work on values from all over the tile. Ends with a barrier.
  template <class T>
  ZF_INLINE void set_anchors(Evidence& evidence, T least, u32 count, bool of_deltas) {
    const T value = value_at<T>(lane_index() * count / warp_size, count, of_deltas);
    const u32 warp = warp_index();
    if (warp == 0) {
      const T median = warp_median(value);
      if (lane_index() == 0) evidence.median = median;
    } else if (warp == 1) {
      const Factor factor = warp_factor<T>(value - least);
      if (lane_index() == 0) evidence.factor = factor;
      if (lane_index() == 0) evidence.least = least;
    }
    barrier();
  }

  // Ends with a barrier.
  template <class T>
  ZF_INLINE void observe(Evidence& evidence, u32 count, bool of_deltas, bool is_first) {
    Values<T> values = tile_store().read<T>(count);
    if (of_deltas) take_deltas(values, tile_store());
    const Extent<T> extent = extent_.find(values);
    if (is_first) set_anchors<T>(evidence, extent.base, count, of_deltas);
    const T least = evidence.least;
    const T middle = evidence.median;
    const Steps<T> steps(least, evidence.factor);
    const auto count_need = [&](Anchor anchor, T distance) {
      atomic_increment(&evidence.needs[anchor][lesser(bit_width(distance), Window::widest + 1)]);
    };
    if (thread_index() == 0) {
      evidence.values += count;
      evidence.widest = greater(evidence.widest, extent.width);
      evidence.packed_bits += count * extent.width;
    }
    // The probes are a quarter of a long sequence. Each warp takes other places, so that no period hides.
    const bool is_long = count > tile_size / 2;
    const u32 end = lesser(own_start() + own_values, count);
    ZF_NO_UNROLL
    for (u32 i = own_start() + (is_long ? warp_index() : 0); i < end; i += is_long ? block_warps : 1) {
      const T value = value_at<T>(i, count, of_deltas);
      count_need(around_median, folded<T>(value - middle));
      count_need(from_least, value - least);
      if (!steps.has_factor()) continue;
      const T step = steps.to(value);
      count_need(in_steps, bit_width(step) <= steps.exact_bits() ? step : ~T{0});
    }
    barrier();
  }

  // A warp takes each choice of filters. Ends with a barrier.
  template <class T>
  ZF_INLINE void price(u32 bytes, u8 width, u32 seen, u32 promising, bool has_list) {
    static_assert(block_warps == filter_choices);
    const u8 filters = warp_index();
    const Evidence& evidence = evidence_[filters];
    if ((filters & ~promising) == 0) {
      const Fit fit = cheapest_fit<T>(evidence);
      if (lane_index() == 0)
        candidates_[filters] = candidate_from<T>(evidence, fit, {width, fit.method, filters, 0}, bytes, seen);
    } else if (lane_index() == 0) {
      candidates_[filters].cost = ~0U;
    }
    if (thread_index() == block_threads - 1) {
      const u32 listed = distinct_.count();
      candidates_[filter_choices].cost = ~0U;
      if (has_list) {
        candidates_[filter_choices] = candidate_for({width, Method::binned, 0, 0}, {{}, {}, listed}, bytes,
                                                    bit_width(listed - 1), steps_to_list);
      }
    }
    barrier();
  }

  Unit units_[TileStore::units<u64>];
  RunFinder runs_;
  ExtentFinder extent_;
  BlockScan<u32> scan_;
  Evidence evidence_[filter_choices];
  DistinctValues distinct_;
  Candidate candidates_[filter_choices + 1];  // and one for the list
};

}  // namespace zf::frames
