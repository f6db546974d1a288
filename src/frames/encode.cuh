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
  // The page, its record and its windows are fetched together. The page then lies as one tile of 8-byte
  // elements, or as two of 4-byte ones.
  ZF_INLINE void encode_page(const EncodeParameters& job, const u8* raw, u32 bytes) {
    const Tile page = Elements(bytes, sizeof(u64)).tile(block_column());
    const bool fetched = TileStore(units_).start_fill<u64>(raw + page.start * sizeof(u64), page.count);
    if (thread_index() < gpu_bins - 1 && job.choices != nullptr) {
      start_copy(reinterpret_cast<Unit*>(windows_ + thread_index()),
                 reinterpret_cast<const Unit*>(job.choices[block_row()].windows + thread_index()));
    }
    const auto record = load_struct<Record>(job.frame + record_offset(block_row()));
    finish_copies();
    barrier();
    if (record.recipe.method == Method::entropy) return;
    if (record.recipe.is_plan() && record.recipe.width < sizeof(u64))
      return encode<u32>(job, record, raw, bytes, fetched && record.recipe.width == sizeof(u32));
    if (!fetched) TileStore(units_).fill<u64>(raw + page.start * sizeof(u64), sizeof(u64), page.count);
    if (record.recipe.is_plan()) return encode<u64>(job, record, raw, bytes, true);
    if (record.tables + padded(bytes) <= job.capacity) copy(page, job.frame + record.tables);
  }

 private:
  ZF_INLINE void copy(Tile page, u8* segment) {
    auto* out = reinterpret_cast<Unit*>(segment + page.start * sizeof(u64));
    for (u32 index = thread_index(); 2 * index < page.count; index += block_threads) {
      Unit unit = TileStore(units_).unit(index);
      if (2 * index + 1 == page.count) unit.words[2] = unit.words[3] = 0;
      store(out + index, unit);
    }
  }

  template <class T>
  ZF_INLINE void encode(const EncodeParameters& job, const Record& record, const u8* raw, u32 bytes,
                        bool fetched) {
    const Elements elements = Elements::of<T>(bytes, record.recipe.width);
    const PlanTables tables(record.recipe, record.tables, elements.tiles(), gpu_bins);
    if (tables.end > job.capacity) return;
    elements.for_each_tile<T>([&](Tile tile) {
      TileStore input(units_ + (sizeof(T) == 4 ? tile.index % 2 * TileStore::units<u32> : 0));
      if (!fetched) input.fill<T>(raw + tile.start * elements.width, elements.width, tile.count);
      encode_tile<T>(job, record.recipe, tables, tile, input);
      return true;
    });
  }

  template <class T>
  ZF_INLINE void encode_tile(const EncodeParameters& job, Recipe recipe, const PlanTables& tables, Tile tile,
                             TileStore input) {
    const Heap heap{job.frame, &reinterpret_cast<Header*>(job.frame)->size, job.capacity};
    const auto word_in = [&](u32 table) { return reinterpret_cast<T*>(job.frame + table) + tile.index; };
    const auto u32_in = [&](u32 table) { return reinterpret_cast<u32*>(job.frame + table) + tile.index; };
    const auto entry_in = [&](PackedTables packed) {
      return PackedEntry{job.frame + packed.widths + tile.index, u32_in(packed.positions)};
    };
    const bool leads = thread_index() == 0;

    u32 count = tile.count;
    if (recipe.has_runs()) {
      count = runs_.find<T>(input, count);
      runs_.pack_lengths(count, heap, entry_in(tables.run_lengths));
      if (leads) store(u32_in(tables.run_starts) + 1, count);
    }
    Values<T> values = input.read<T>(count);
    if (recipe.has_deltas()) {
      const T base = take_deltas(values, input);
      if (leads) store(word_in(tables.delta_bases), base);
    }
    if (recipe.method == Method::binned) {
      bins_.write(values, windows_, heap, input.staging(), u32_in(tables.bin_positions),
                  entry_in(tables.leaf));
      return;
    }
    if (recipe.method == Method::patched) {
      const u32 patches = patches_.extract(values, windows_[0], heap, entry_in(tables.patch_positions),
                                           entry_in(tables.patch_values));
      if (leads) store(u32_in(tables.patch_starts) + 1, patches);
    }
    const u32 width = subtract_base(values, extent_, word_in(tables.bases));
    pack_bits(values, width, heap, input.staging(), position_, entry_in(tables.leaf));
  }

  Unit units_[TileStore::units<u64>];
  Window windows_[gpu_bins - 1];
  RunFinder runs_;
  PatchWriter patches_;
  BinWriter bins_;
  ExtentFinder extent_;
  u32 position_;
};

ZF_INLINE void encode_plans(const EncodeParameters& job) {
  ZF_SHARED PlanEncoder encoder;
  const u32 bytes = bytes_in_segment(job.raw_bytes, block_row());
  if (block_column() * page_bytes < bytes)
    encoder.encode_page(job, job.raw + block_row() * segment_bytes, bytes);
}

}  // namespace zf::frames
