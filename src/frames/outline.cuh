// The kernels on either side of a frame's encoders, with a block for each segment. The first lays out the
// header, the records and the tables. The last fills in what depends on every tile.
#pragma once

#include "frames/entropy/layout.cuh"
#include "frames/page.cuh"
#include "simt/scan.cuh"

namespace zf::frames {

ZF_INLINE Recipe recipe_of(const EncodeParameters& job, u32 segment) {
  return job.choices == nullptr ? plain_recipe : job.choices[segment].recipe;
}

ZF_INLINE PlanTables plan_tables(Recipe recipe, u32 offset, u32 bytes, u32 bins) {
  return {recipe, offset, Elements(bytes, recipe.width).tiles(), bins};
}

ZF_INLINE u32 table_bytes(const EncodeParameters& job, u32 segment) {
  const Recipe recipe = recipe_of(job, segment);
  const u32 bytes = bytes_in_segment(job.raw_bytes, segment);
  if (recipe.is_plan()) return plan_tables(recipe, 0, bytes, job.choices[segment].settings.bins()).end;
  return recipe.method == Method::plain ? padded(bytes) : EntropyTables(recipe.width, 0, bytes).end;
}

ZF_INLINE void write_header(const EncodeParameters& job, u32 size) {
  u64 tail = 0;
  for (u32 k = job.raw_bytes; k-- > body_bytes(job.raw_bytes);) tail = tail << 8 | load(job.raw + k);
  *reinterpret_cast<Header*>(job.frame) = {magic, version, 0, size, job.raw_bytes, job.following, tail};
}

// The last bin is as wide as the word. The encoders count on where it starts.
ZF_INLINE Window bin_of(const Choice& choice, u32 bin) {
  const Settings& settings = choice.settings;
  const u32 word_bits = choice.recipe.width == sizeof(u64) ? 64 : 32;
  if (settings.listed != 0) return bin < settings.listed ? Window{choice.list[bin], 0} : Window{0, word_bits};
  return bin < gpu_bins - 1 ? settings.windows[bin] : Window{settings.windows[gpu_bins - 2].low, word_bits};
}

ZF_INLINE void write_bin(u8* frame, const PlanTables& tables, const Choice& choice, u32 bin) {
  const bool wide = choice.recipe.width == sizeof(u64);
  const Window window = bin_of(choice, bin);
  if (wide) store(reinterpret_cast<u64*>(frame + tables.bin_lows) + bin, window.low);
  if (!wide) store(reinterpret_cast<u32*>(frame + tables.bin_lows) + bin, static_cast<u32>(window.low));
  store(frame + tables.bin_widths + bin, static_cast<u8>(window.width));
}

ZF_INLINE void begin_frame(const EncodeParameters& job) {
  ZF_SHARED BlockScan<u32> scan;
  const u32 segment = block_column();
  const u32 segments = segment_count(job.raw_bytes);
  if (job.after != nullptr) {
    const bool cancelled = barrier_any(thread_index() == 0 && *job.after == 0);
    if (thread_index() == 0) job.choices[segment].is_cancelled = cancelled ? 1 : 0;
    if (cancelled) return;
  }
  u32 earlier = 0;
  for (u32 other = thread_index(); other < segment; other += block_threads)
    earlier += table_bytes(job, other);
  const u32 offset = record_offset(segments) + scan.sum(earlier, 0).total;
  const u32 end = offset + (segments == 0 ? 0 : table_bytes(job, segment));
  if (thread_index() == 0 && segment + 1 >= segments) write_header(job, end);
  if (segments == 0) return;

  const Recipe recipe = recipe_of(job, segment);
  Record record{recipe, offset};
  if (recipe.method == Method::packed) record.factor = 1;
  if (recipe.method == Method::patched)
    record.factor = greater<u64>(job.choices[segment].settings.factor.value, 1);
  if (recipe.method == Method::binned) record.bins = job.choices[segment].settings.bins();
  if (thread_index() == 0) *reinterpret_cast<Record*>(job.frame + record_offset(segment)) = record;
  if (!recipe.is_plan() || end > job.capacity) return;
  for (u32 at = offset + thread_index() * unit_bytes; at < end; at += block_threads * unit_bytes)
    store(reinterpret_cast<Unit*>(job.frame + at), Unit{});
  barrier();
  const PlanTables tables =
      plan_tables(recipe, offset, bytes_in_segment(job.raw_bytes, segment), record.bins);
  for (u32 bin = thread_index(); bin < record.bins; bin += block_threads)
    write_bin(job.frame, tables, job.choices[segment], bin);
}

// Each tile has written its count in the place of its end. Returns the total.
ZF_INLINE u32 add_up_starts(BlockScan<u32>& scan, u8* starts, u32 tiles) {
  static_assert(segment_bytes / tile_size <= round_size, "every count is read before any is replaced");
  u32* ends = reinterpret_cast<u32*>(starts) + 1;
  return scan.over_tile(
      tiles, 0, [=](u32 tile) { return ends[tile]; }, [=](u32 tile, u32, u32 end) { ends[tile] = end; });
}

ZF_INLINE void finish_frame(const EncodeParameters& job) {
  ZF_SHARED BlockScan<u32> scans[2];
  const u32 segment = block_column();
  if (is_cancelled(job, segment)) {
    if (segment == 0 && thread_index() == 0) *job.stored = 0;
    return;
  }
  if (segment == 0 && thread_index() == 0) {
    u32& size = reinterpret_cast<Header*>(job.frame)->size;
    const bool fits = size <= job.capacity;
    if (fits) store(reinterpret_cast<Unit*>(job.frame + size), Unit{});
    size += unit_bytes;
    *job.stored = fits ? size : 0;
  }
  if (segment_count(job.raw_bytes) == 0) return;

  Record& record = *reinterpret_cast<Record*>(job.frame + record_offset(segment));
  if (!record.recipe.is_plan()) return;
  const u32 bytes = bytes_in_segment(job.raw_bytes, segment);
  const u32 tiles = Elements(bytes, record.recipe.width).tiles();
  const PlanTables tables = plan_tables(record.recipe, record.tables, bytes, record.bins);
  if (tables.end > job.capacity) return;
  if (record.recipe.has_runs()) {
    const u32 runs = add_up_starts(scans[0], job.frame + tables.run_starts, tiles);
    if (thread_index() == 0) record.runs = runs;
  }
  if (record.recipe.method == Method::patched) {
    const u32 patches = add_up_starts(scans[1], job.frame + tables.patch_starts, tiles);
    if (thread_index() == 0) record.patches = patches;
  }
}

}  // namespace zf::frames
