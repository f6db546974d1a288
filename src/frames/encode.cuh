// Encodes the segments that are plans, and copies the plain ones, in one pass. A tile stays in registers from
// one encoding to the next, so every plan is the same code with some steps left out.
#pragma once

#include "encodings/bins/encode.cuh"
#include "encodings/bitpack/encode.cuh"
#include "encodings/delta/encode.cuh"
#include "encodings/for/encode.cuh"
#include "encodings/patches/encode.cuh"
#include "encodings/rle/encode.cuh"
#include "frames/outline.cuh"

namespace zf::frames {

// Lives in shared memory.
class PlanEncoder {
 public:
  template <class T>
  ZF_INLINE void encode(const EncodeParameters& job, const Record& record, const u8* raw, u32 bytes) {
    const Elements elements(bytes, record.recipe.width);
    const PlanTables tables = plan_tables(record.recipe, record.tables, bytes);
    if (tables.end > job.capacity) return;
    elements.for_each_tile([&](Tile tile) {
      tile_.fill<T>(raw + tile.start * elements.width, elements.width, tile.count);
      encode_tile<T>(job, record.recipe, tables, tile);
      return true;
    });
  }

  ZF_INLINE void copy(const EncodeParameters& job, u32 offset, const u8* raw, u32 bytes) {
    if (offset + padded(bytes) > job.capacity) return;
    const Tile tile = Elements(bytes, sizeof(u64)).tile(block_column());
    tile_.fill<u64>(raw + tile.start * sizeof(u64), sizeof(u64), tile.count);
    auto* out = reinterpret_cast<Unit*>(job.frame + offset + tile.start * sizeof(u64));
    for (u32 index = thread_index(); 2 * index < tile.count; index += block_threads) {
      Unit unit = tile_.unit(index);
      if (2 * index + 1 == tile.count) unit.words[2] = unit.words[3] = 0;
      store(out + index, unit);
    }
  }

 private:
  template <class T>
  ZF_INLINE void encode_tile(const EncodeParameters& job, Recipe recipe, const PlanTables& tables,
                             Tile tile) {
    const Heap heap{job.frame, &reinterpret_cast<Header*>(job.frame)->size, job.capacity};
    const auto word_in = [&](u32 table) { return reinterpret_cast<T*>(job.frame + table) + tile.index; };
    const auto u32_in = [&](u32 table) { return reinterpret_cast<u32*>(job.frame + table) + tile.index; };
    const auto entry_in = [&](PackedTables packed) {
      return PackedEntry{job.frame + packed.widths + tile.index, u32_in(packed.positions)};
    };
    const bool leads = thread_index() == 0;
    const Window* chosen = job.choices[block_row()].windows;

    u32 count = tile.count;
    if (recipe.has_runs()) {
      count = runs_.find<T>(tile_, count);
      runs_.pack_lengths(count, heap, entry_in(tables.run_lengths));
      if (leads) store(u32_in(tables.run_starts) + 1, count);
    }
    Values<T> values = tile_.read<T>(count);
    if (recipe.has_deltas()) {
      const T base = take_deltas(values, tile_);
      if (leads) store(word_in(tables.delta_bases), base);
    }
    if (recipe.method == Method::binned) {
      const Window windows[] = {load_struct<Window>(chosen), load_struct<Window>(chosen + 1),
                                load_struct<Window>(chosen + 2)};
      bins_.write(values, windows, heap, tile_.staging(), u32_in(tables.bin_positions),
                  entry_in(tables.leaf));
      return;
    }
    if (recipe.method == Method::patched) {
      const u32 patches = patches_.extract(values, load_struct<Window>(chosen), heap,
                                           entry_in(tables.patch_positions), entry_in(tables.patch_values));
      if (leads) store(u32_in(tables.patch_starts) + 1, patches);
    }
    const u32 width = subtract_base(values, extent_, word_in(tables.bases));
    pack_bits(values, width, heap, tile_.staging(), position_, entry_in(tables.leaf));
  }

  TileStore tile_;
  RunFinder runs_;
  PatchWriter patches_;
  BinWriter bins_;
  ExtentFinder extent_;
  u32 position_;
};

ZF_INLINE void encode_plans(const EncodeParameters& job) {
  ZF_SHARED PlanEncoder encoder;
  const u32 bytes = bytes_in_segment(job.raw_bytes, block_row());
  if (block_column() * page_bytes >= bytes) return;
  const u8* raw = job.raw + block_row() * segment_bytes;
  const auto record = load_struct<Record>(job.frame + record_offset(block_row()));
  if (record.recipe.method == Method::plain) return encoder.copy(job, record.tables, raw, bytes);
  if (!record.recipe.is_plan()) return;
  if (record.recipe.width == sizeof(u64)) return encoder.encode<u64>(job, record, raw, bytes);
  encoder.encode<u32>(job, record, raw, bytes);
}

}  // namespace zf::frames
