// Judges every plan for a segment at one element width, from two of its tiles. They go through the encoders'
// own filters. What comes out gives the exact cost of packing, and histograms that price patches and bins.
#pragma once

#include "encodings/delta/encode.cuh"
#include "encodings/for/encode.cuh"
#include "encodings/patches/encode.cuh"
#include "encodings/rle/encode.cuh"
#include "frames/outline.cuh"

namespace zf::frames {

struct Candidate {
  Forecast forecast;
  u32 cost;  // its bytes, and a price for its time
  bool has_many_outliers;
  Window windows[gpu_bins - 1];
};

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
    u32 seen = 0;
    bool try_runs = true;
    ZF_NO_UNROLL
    for (u32 k = 0; k < tiles; ++k) {
      const Tile tile = elements.tile((2 * k + 1) * elements.tiles() / (2 * tiles));
      tile_store().fill<T>(raw + tile.start * width, width, tile.count);
      try_runs = examine<T>(tile.count, k == 0, try_runs);
      seen += tile.count;
    }
    static_assert(block_warps == filter_choices);
    const u32 filters = warp_index();
    price<T>(filters, bytes, elements, seen, try_runs || (filters & runs_filter) == 0);
    barrier();
    u32 best = 0;
    for (u32 other = 1; other < filter_choices; ++other) {
      if (candidates_[other].cost < candidates_[best].cost) best = other;
    }
    return candidates_[best];
  }

 private:
  static constexpr u32 filter_choices = 4;

  // Fewer probes cannot tell an outlier from the rest.
  static constexpr u32 least_probes = 64;
  static constexpr u32 many_outliers = 16;  // one in so many, or more
  // What a step beyond packing must save, in bits for each value, to be worth its time.
  static constexpr float step_price = 0.25F;

  // Windows start at the first tile's least value, or lie around its median.
  enum Anchor { from_least, around_median, anchor_count };

  // Of the sequence that some filters leave.
  struct Evidence {
    u64 anchors[anchor_count];
    u32 needs[anchor_count][Window::widest + 2];  // how many probes need a window of each width
    u32 values;
    u32 widest;  // of the tiles, when packed
    u32 packed_bits;
    u32 length_bits;
  };

  // A way to store that sequence, in bits for each probe.
  struct Fit {
    float bits;
    Method method;
    Anchor anchor;
    u32 widths[gpu_bins - 1];
    bool has_many_outliers;
  };

  ZF_INLINE TileStore tile_store() { return TileStore(units_); }

  // Returns whether runs are worth trying. The first tile decides that, and sets the anchors.
  template <class T>
  ZF_INLINE bool examine(u32 count, bool is_first, bool try_runs) {
    ZF_NO_UNROLL
    for (u32 step = 0; step < filter_choices; ++step) {
      const u32 filters = step / 2 * runs_filter | step % 2 * deltas_filter;
      if (filters == runs_filter) {
        if (!try_runs) return false;
        const u32 runs = runs_.find<T>(tile_store(), count);
        if (is_first && 4 * runs > 3 * count) return false;
        u32 width = 0;
        runs_.lengths(runs, width);
        if (thread_index() == 0) evidence_[runs_filter].length_bits += runs * width;
        count = runs;
      }
      observe<T>(evidence_[filters], count, (filters & deltas_filter) != 0, is_first);
    }
    return true;
  }

  template <class T>
  ZF_INLINE T median(u32 count, bool of_deltas) {
    const u32 index = lesser(lane_index() * count / warp_size + 1, count - 1);
    const T own =
        ordered<T>(tile_store().at<T>(index) - (of_deltas ? tile_store().at<T>(greater(index, 1U) - 1) : 0));
    u32 rank = 0;
    ZF_UNROLL_BY(4)
    for (u32 lane = 0; lane < warp_size; ++lane) rank += shuffle(own, lane) < own ? 1 : 0;
    const u32 lane = warp_greatest(rank <= warp_size / 2 ? rank * warp_size + lane_index() : 0) % warp_size;
    return ordered(shuffle(own, lane));
  }

  // Ends with a barrier.
  template <class T>
  ZF_INLINE void observe(Evidence& evidence, u32 count, bool of_deltas, bool is_first) {
    Values<T> values = tile_store().read<T>(count);
    if (of_deltas) take_deltas(values, tile_store());
    const Extent<T> extent = extent_.find(values);
    const T least = is_first ? extent.base : evidence.anchors[from_least];
    const T middle = is_first ? median<T>(count, of_deltas) : evidence.anchors[around_median];
    if (thread_index() == 0) {
      if (is_first) evidence.anchors[from_least] = least;
      if (is_first) evidence.anchors[around_median] = middle;
      evidence.values += count;
      evidence.widest = greater(evidence.widest, extent.width);
      evidence.packed_bits += count * extent.width;
    }
    // The probes are a quarter of a long sequence. Each warp takes other places, so that no period hides.
    const u32 probes = values.real() & (count > tile_size / 2 ? 0x1111 << warp_index() : ~0U);
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      if ((probes >> k & 1) == 0) continue;
      const T distance = values.own[k] - middle;
      const T folded = distance << 1 ^ (T{0} - (distance >> (8 * sizeof(T) - 1)));
      atomic_increment(&evidence.needs[from_least][lesser(bit_width(static_cast<T>(values.own[k] - least)),
                                                          Window::widest + 1)]);
      atomic_increment(&evidence.needs[around_median][lesser(bit_width(folded), Window::widest + 1)]);
    }
    barrier();
  }

  // The lane with the least `bits` gives its widths to all.
  ZF_INLINE static Fit best_of_lanes(u32 bits, u32 total, Method method, Anchor anchor, u32 narrow,
                                     u32 wide) {
    const u32 best = warp_least(bits * warp_size + lane_index());
    const u32 lane = best % warp_size;
    return {static_cast<float>(best / warp_size) / total,
            method,
            anchor,
            {shuffle(narrow, lane), lane, shuffle(wide, lane)}};
  }

  // A lane tries its own number as the middle width. The best narrower and wider ones do not depend on each
  // other.
  template <class T>
  ZF_INLINE static Fit best_fit(const Evidence& evidence, Anchor anchor) {
    constexpr u32 word_bits = 8 * sizeof(T);
    const u32 width = lane_index();
    const u32 within = warp_inclusive_sum(evidence.needs[anchor][width]);
    const u32 total = shuffle(within, Window::widest) + evidence.needs[anchor][Window::widest + 1];
    if (total < least_probes) return {2.0F * word_bits};

    u32 below = ~0U;
    u32 above = ~0U;
    ZF_UNROLL_BY(4)
    for (u32 other = 0; other < warp_size; ++other) {
      const u32 held = shuffle(within, other);
      if (other <= width) below = lesser(below, (other * held + width * (within - held)) * warp_size + other);
      if (other >= width)
        above = lesser(above, (other * (held - within) + word_bits * (total - held)) * warp_size + other);
    }
    // One value that no probe met would give a whole tile codes of two bits.
    const bool two_widths = within == total && width >= evidence.widest;
    const Fit binned = best_of_lanes(below / warp_size + above / warp_size + (two_widths ? 1 : 2) * total,
                                     total, Method::binned, anchor, below % warp_size,
                                     two_widths ? Window::widest : above % warp_size);
    const u32 patch_bits = word_bits + 8 * sizeof(PatchWriter::Position);
    const Fit patched = best_of_lanes(width * total + patch_bits * (total - within), total, Method::patched,
                                      anchor, width, width);
    Fit fit = patched.bits <= binned.bits ? patched : binned;
    fit.has_many_outliers = (total - shuffle(within, fit.widths[gpu_bins - 2])) * many_outliers > total;
    return fit;
  }

  template <class T>
  ZF_INLINE static Window window_of(const Evidence& evidence, const Fit& fit, u32 width) {
    const T anchor = evidence.anchors[fit.anchor];
    if (fit.anchor == around_median) return {static_cast<T>(anchor - (T{1} << width) / 2), width};
    // A least value that is next to 0 is a sample's guess at 0.
    return {anchor <= (T{1} << fit.widths[0]) / 64 ? 0 : anchor, width};
  }

  // A warp makes each call.
  template <class T>
  ZF_INLINE void price(u32 filters, u32 bytes, Elements elements, u32 seen, bool examined) {
    Candidate& candidate = candidates_[filters];
    if (!examined) {
      if (lane_index() == 0) candidate.cost = ~0U;
      return;
    }
    const Evidence& evidence = evidence_[filters];
    Fit best{static_cast<float>(evidence.packed_bits) / evidence.values, Method::packed};
    float least = best.bits;
    ZF_NO_UNROLL
    for (u32 anchor = 0; anchor < anchor_count; ++anchor) {
      const Fit fit = best_fit<T>(evidence, static_cast<Anchor>(anchor));
      if (fit.bits + step_price >= least) continue;
      best = fit;
      least = fit.bits + step_price;
    }
    if (lane_index() != 0) return;

    const Recipe recipe{static_cast<u8>(elements.width), best.method, static_cast<u8>(filters), 0};
    const u32 steps = count_ones(filters) + (best.method == Method::packed ? 0 : 1);
    const float length_bits = recipe.has_runs() ? evidence_[runs_filter].length_bits : 0;
    const u32 padding = elements.tiles() * (steps + 1) * unit_bytes / 2;
    const u32 stored =
        plan_tables(recipe, padding, bytes).end +
        static_cast<u32>((best.bits * evidence.values + length_bits) / seen * elements.count / 8);
    candidate.forecast = {recipe, stored};
    candidate.has_many_outliers = best.has_many_outliers;
    candidate.cost = stored + static_cast<u32>(steps * step_price * elements.count / 8);
    ZF_UNROLL
    for (u32 bin = 0; bin < gpu_bins - 1; ++bin)
      candidate.windows[bin] = window_of<T>(evidence, best, best.widths[bin]);
  }

  Unit units_[TileStore::units<u64>];
  RunFinder runs_;
  ExtentFinder extent_;
  Evidence evidence_[filter_choices];
  Candidate candidates_[filter_choices];
};

}  // namespace zf::frames
