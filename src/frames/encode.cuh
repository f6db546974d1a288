// Encodes the segments that are plans, and copies the plain ones, in one pass. A tile stays in registers from
// one encoding to the next, so every plan is the same code with some steps left out.
#pragma once

#include "encodings/bins/encode.cuh"
#include "encodings/bins/encode_listed.cuh"
#include "encodings/bitpack/encode.cuh"
#include "encodings/delta/encode.cuh"
#include "encodings/for/encode.cuh"
#include "encodings/patches/encode.cuh"
#include "encodings/rle/encode.cuh"
#include "frames/outline.cuh"

namespace zf::frames {

// Lives in shared memory. Each word has a kernel of its own, which leaves the other's segments alone.
template <class T>
class PlanEncoder {
 public:
  // A page lies as one tile of 8-byte elements, or as two of 4-byte ones.
  ZF_INLINE void encode_page(const EncodeParameters& job, const u8* raw, u32 bytes) {
    const Tile page = Elements(bytes, sizeof(u64)).tile(block_column());
    const auto start_page = [&] {
      return TileStore(units_).start_fill<u64>(raw + page.start * sizeof(u64), page.count);
    };
    bool fetched = !job.is_mixed && start_page();
    if (thread_index() < sizeof(Settings) / unit_bytes && job.choices != nullptr) {
      start_copy(reinterpret_cast<Unit*>(&settings_) + thread_index(),
                 reinterpret_cast<const Unit*>(&job.choices[block_row()].settings) + thread_index());
    }
    const u32 cancelled = pinned(is_cancelled(job, block_row()) ? 1U : 0U);
    const auto record = load_struct<Record>(job.frame + record_offset(block_row()));
    const bool is_ours =
        cancelled == 0 && encoder_of(record.recipe) == (sizeof(T) == 8 ? Encoder::wide : Encoder::narrow);
    if (job.is_mixed && is_ours) fetched = start_page();
    finish_copies();
    if (!is_ours) return;
    barrier();
    if constexpr (sizeof(T) == 8) {
      if (!fetched) TileStore(units_).fill<u64>(raw + page.start * sizeof(u64), sizeof(u64), page.count);
      if (record.recipe.method == Method::plain) return copy(job, page, record.tables, bytes);
    }
    encode(job, record, raw, bytes, sizeof(T) == 8 || (fetched && record.recipe.width == sizeof(T)));
  }

 private:
  ZF_INLINE void copy(const EncodeParameters& job, Tile page, u32 offset, u32 bytes) {
    if (offset + padded(bytes) > job.capacity) return;
    auto* out = reinterpret_cast<Unit*>(job.frame + offset + page.start * sizeof(u64));
    for (u32 index = thread_index(); 2 * index < page.count; index += block_threads) {
      Unit unit = TileStore(units_).unit(index);
      if (2 * index + 1 == page.count) unit.words[2] = unit.words[3] = 0;
      store(out + index, unit);
    }
  }

  ZF_INLINE void encode(const EncodeParameters& job, const Record& record, const u8* raw, u32 bytes,
                        bool fetched) {
    const Elements elements = Elements::of<T>(bytes, record.recipe.width);
    const PlanTables tables(record.recipe, record.tables, elements.tiles(), record.bins);
    if (tables.end > job.capacity) return;
    elements.for_each_tile<T>([&](Tile tile) {
      TileStore input(units_ + (sizeof(T) == 4 ? tile.index % 2 * TileStore::units<u32> : 0));
      if (!fetched) input.fill<T>(raw + tile.start * elements.width, elements.width, tile.count);
      encode_tile(job, record.recipe, tables, tile, input);
      return true;
    });
  }

  ZF_INLINE void encode_tile(const EncodeParameters& job, Recipe recipe, const PlanTables& tables, Tile tile,
                             TileStore input) {
    const Heap heap{job.frame, &reinterpret_cast<Header*>(job.frame)->size, job.capacity};
    const auto word_in = [&](u32 table) { return reinterpret_cast<T*>(job.frame + table) + tile.index; };
    const auto u32_in = [&](u32 table) { return reinterpret_cast<u32*>(job.frame + table) + tile.index; };
    const auto entry_in = [&](PackedTables packed) {
      return PackedEntry{job.frame + packed.widths + tile.index, u32_in(packed.positions)};
    };
    const bool leads = thread_index() == 0;

    if (recipe.method == Method::binned && settings_.listed != 0) {
      return listed_.write(input, tile.count, reinterpret_cast<const T*>(job.frame + tables.bin_lows),
                           settings_.listed, heap, u32_in(tables.bin_positions), entry_in(tables.leaf));
    }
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
      return bins_.write(values, settings_.windows, heap, input.staging(), u32_in(tables.bin_positions),
                         entry_in(tables.leaf));
    }
    const bool has_patches = recipe.method == Method::patched;
    if (has_patches) {
      const u32 patches =
          patches_.extract(values, settings_.windows[0], settings_.factor, heap, input.staging(),
                           entry_in(tables.patch_positions), entry_in(tables.patch_values));
      if (leads) store(u32_in(tables.patch_starts) + 1, patches);
    }
    const Extent<T> extent = subtract_least(values, extent_);
    if (leads) {
      store(word_in(tables.bases),
            has_patches ? Steps<T>(settings_.windows[0].low, settings_.factor).value_at(extent.base)
                        : extent.base);
    }
    pack_bits(values, extent.width, heap, input.staging(), position_, entry_in(tables.leaf));
  }

  Unit units_[TileStore::units<u64>];
  Settings settings_;
  union {
    RunFinder runs_;
    ListedWriter listed_;
  };
  PatchWriter patches_;
  BinWriter bins_;
  ExtentFinder extent_;
  u32 position_;
};

template <class T>
ZF_INLINE void encode_plans(const EncodeParameters& job) {
  ZF_SHARED PlanEncoder<T> encoder;
  const u32 bytes = bytes_in_segment(job.raw_bytes, block_row());
  if (block_column() * page_bytes < bytes)
    encoder.encode_page(job, job.raw + block_row() * segment_bytes, bytes);
}

}  // namespace zf::frames
