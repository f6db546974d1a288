// What the sample of a segment shows, and what each plan would then cost.
#pragma once

#include "encodings/patches/encode.cuh"
#include "frames/outline.cuh"

namespace zf::frames {

// Windows start at the first tile's least value, or lie around its median, or go from the least in steps.
enum Anchor { from_least, around_median, in_steps, anchor_count };

// Of the sequence that some filters leave.
struct Evidence {
  Factor factor;
  u64 least;
  u64 median;
  u32 needs[anchor_count][Window::widest + 2];  // how many probes need a window of each width
  u32 values;
  u32 widest;  // of the tiles, when packed
  u32 packed_bits;
  u32 length_bits;  // of the runs
};

// A way to store that sequence.
struct Fit {
  float bits;  // for each value
  Method method;
  Anchor anchor;
  u32 widths[gpu_bins - 1];
  bool has_many_outliers;
};

struct Candidate {
  Settings settings;
  Forecast forecast;
  u32 cost;  // its bytes, and a price for its time
  bool has_many_outliers;
};

// Fewer probes cannot tell an outlier from the rest.
constexpr u32 least_probes = 64;
constexpr u32 many_outliers = 16;  // one in so many, or more
// What a step beyond packing must save, in bits for each value, to be worth its time.
constexpr float step_price = 0.25F;
constexpr u32 steps_to_list = 4;

// The lane with the least `bits` gives its widths to all.
ZF_INLINE Fit best_of_lanes(u32 bits, u32 total, Method method, Anchor anchor, u32 narrow, u32 wide) {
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
ZF_INLINE Fit best_fit(const Evidence& evidence, Anchor anchor) {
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
  Fit fit = anchor == in_steps || patched.bits <= binned.bits ? patched : binned;
  fit.has_many_outliers = (total - shuffle(within, fit.widths[gpu_bins - 2])) * many_outliers > total;
  return fit;
}

template <class T>
ZF_INLINE Window window_of(const Evidence& evidence, const Fit& fit, u32 width) {
  if (fit.anchor == around_median) return {static_cast<T>(evidence.median - (T{1} << width) / 2), width};
  // A least value that is next to 0 is a sample's guess at 0.
  const bool is_about_zero = fit.anchor == from_least && evidence.least <= (T{1} << fit.widths[0]) / 64;
  return {is_about_zero ? 0 : evidence.least, width};
}

// A whole warp calls this.
template <class T>
ZF_INLINE Fit cheapest_fit(const Evidence& evidence) {
  Fit best{static_cast<float>(evidence.packed_bits) / evidence.values, Method::packed};
  float least = best.bits;
  ZF_NO_UNROLL
  for (u32 anchor = 0; anchor < anchor_count; ++anchor) {
    const Fit fit = best_fit<T>(evidence, static_cast<Anchor>(anchor));
    if (fit.bits + step_price >= least) continue;
    best = fit;
    least = fit.bits + step_price;
  }
  return best;
}

// For a segment of `bytes` whose elements take so many `bits` each, after that many steps beyond packing.
ZF_INLINE Candidate candidate_for(Recipe recipe, const Settings& settings, u32 bytes, float bits, u32 steps) {
  const Elements elements(bytes, recipe.width);
  const u32 padding = elements.tiles() * (count_ones(recipe.filters) + 2) * unit_bytes / 2;
  const u32 stored =
      plan_tables(recipe, padding, bytes, settings.bins()).end + static_cast<u32>(bits * elements.count / 8);
  return {settings, {recipe, stored}, stored + static_cast<u32>(steps * step_price * elements.count / 8)};
}

// The evidence comes from `seen` elements.
template <class T>
ZF_INLINE Candidate candidate_from(const Evidence& evidence, const Fit& fit, Recipe recipe, u32 bytes,
                                   u32 seen) {
  Settings settings{};
  ZF_UNROLL
  for (u32 bin = 0; bin < gpu_bins - 1; ++bin)
    settings.windows[bin] = window_of<T>(evidence, fit, fit.widths[bin]);
  if (fit.anchor == in_steps) settings.factor = evidence.factor;
  Candidate candidate =
      candidate_for(recipe, settings, bytes, (fit.bits * evidence.values + evidence.length_bits) / seen,
                    count_ones(recipe.filters) + (fit.method == Method::packed ? 0 : 1));
  candidate.has_many_outliers = fit.has_many_outliers;
  return candidate;
}

}  // namespace zf::frames
