// Decodes any frame in one launch, with the same steps that the compiler puts together for a table. A plan
// with no filter goes straight to the output. Filters work in shared memory, so that each is compiled once.
#pragma once

#include "encodings/bins/bins.cuh"
#include "encodings/bins/four_bins.cuh"
#include "encodings/bitpack/bitpack.cuh"
#include "encodings/delta/delta.cuh"
#include "encodings/for/for.cuh"
#include "encodings/patches/patches.cuh"
#include "frames/entropy/decode.cuh"
#include "frames/page.cuh"
#include "ir/memory.cuh"

namespace zf::frames {

template <class T>
class PlanDecoder {
 public:
  struct Shared {
    union {
      typename Bins<T>::Shared bins;
      typename FourBins<T>::Shared four_bins;
      typename PrefixSum<T>::Shared values;
    };
    Marks patches;
    Runs runs;
  };

  ZF_INLINE PlanDecoder(Block& block, Shared& shared, const DecodeParameters& job, const Record& record,
                        u8* raw, u32 bytes)
      : block_(block),
        shared_(shared),
        job_(job),
        record_(record),
        raw_(raw),
        elements_(bytes, record.recipe.width),
        tables_(record.recipe, record.tables, elements_.tiles(), record.bins) {}

  ZF_INLINE void decode() {
    const bool binned = record_.recipe.method == Method::binned;
    block_.require(record_.bins <= Bins<T>::most && tables_.end <= job_.size &&
                   (!binned || (record_.bins != 0 && record_.recipe.zeros < 8 * sizeof(T))));
    if (block_.failed()) return;
    elements_.for_each_tile([&](Tile tile) {
      decode_tile(tile);
      return !block_.failed();
    });
  }

 private:
  template <class Word>
  ZF_INLINE const Word* table(u32 offset) const {
    return reinterpret_cast<const Word*>(job_.frame + offset);
  }

  template <class Word>
  ZF_INLINE auto unpack(Tile tile, PackedTables packed) {
    return Unpack<Word>::make(block_, tile, table<u8>(packed.widths), table<u32>(packed.positions),
                              table<Unit>(0), job_.size / unit_bytes);
  }

  ZF_INLINE void decode_tile(Tile tile) {
    const Recipe recipe = record_.recipe;
    const Tile inner =
        recipe.has_runs() ? block_.group_tile(tile, record_.runs, table<u32>(tables_.run_starts)) : tile;
    block_.require(inner.count != 0);
    if (block_.failed()) return;
    const bool direct =
        recipe.filters == 0 && recipe.width == sizeof(T) && misalignment(raw_, sizeof(T)) == 0;
    with_leaf(inner, [&](const auto& leaf) {
      if (block_.failed()) return;
      if (direct) return Store<sizeof(T)>::make(block_, tile, reinterpret_cast<T*>(raw_), leaf);
      keep(inner, leaf);
    });
    if (!direct && !block_.failed()) undo_filters(tile, inner);
  }

  template <class Use>
  ZF_INLINE void with_leaf(Tile tile, const Use& use) {
    const auto leaf = unpack<T>(tile, tables_.leaf);
    if (record_.recipe.method == Method::binned) {
      const u32 code_width = load(table<u8>(tables_.leaf.widths) + tile.index);
      const u32 codes_at = load(table<u32>(tables_.leaf.positions) + tile.index);
      const u32 offsets_at = load(table<u32>(tables_.bin_positions) + tile.index);
      const BinWidths widths(load(table<u32>(tables_.bin_widths)));
      block_.require(code_width <= 32);
      if (block_.failed()) return;

      if (record_.bins == gpu_bins && record_.recipe.zeros == 0 && code_width - 1 < 2) {
        return use(FourBins<T>::make(block_, tile, shared_.four_bins, offsets_at, table<T>(tables_.bin_lows),
                                     widths, table<u32>(0), job_.size / 4 - 3,
                                     table<u32>(codes_at * unit_bytes), code_width));
      }

      return use(Bins<T>::make(block_, tile, shared_.bins, table<u32>(tables_.bin_positions),
                               table<T>(tables_.bin_lows), table<u8>(tables_.bin_widths), record_.bins,
                               table<u32>(0), job_.size / 4 - 3, record_.recipe.zeros,
                               [&](u32 i) { return static_cast<u32>(leaf(i)); }));
    }
    const auto packed = Frame<T>::make(block_, tile, table<T>(tables_.bases), record_.factor, leaf);
    if (record_.recipe.method == Method::packed) return use(packed);
    const Tile patches = block_.group_tile(tile, record_.patches, table<u32>(tables_.patch_starts));
    const auto positions = unpack<u32>(patches, tables_.patch_positions);
    const auto values = unpack<T>(patches, tables_.patch_values);
    if (!block_.failed())
      use(Patch<T>::make(block_, tile, patches, shared_.patches, packed, positions, values));
  }

  // The values take the place of the bins' shared memory.
  template <class Leaf>
  ZF_INLINE void keep(Tile tile, const Leaf& leaf) {
    constexpr u32 rounds = tile_size / block_threads;
    T values[rounds];
    ZF_UNROLL
    for (u32 k = 0; k < rounds; ++k) {
      if (k * block_threads < tile.count)
        values[k] = leaf(lesser(k * block_threads + thread_index(), tile.count - 1));
    }
    barrier();
    ZF_UNROLL
    for (u32 k = 0; k < rounds; ++k) {
      if (k * block_threads < tile.count) shared_.values.sums[k * block_threads + thread_index()] = values[k];
    }
    barrier();
  }

  ZF_INLINE void undo_filters(Tile tile, Tile inner) {
    const auto kept = [&](u32 i) -> T { return shared_.values.sums[i]; };
    if (record_.recipe.has_deltas())
      PrefixSum<T>::make(block_, inner, shared_.values, table<T>(tables_.delta_bases), kept);
    const bool has_runs = record_.recipe.has_runs();
    if (has_runs) {
      const auto lengths = unpack<u32>(inner, tables_.run_lengths);
      if (!block_.failed()) shared_.runs.find(block_, tile, inner, lengths, [](u32, u32) {});
      if (block_.failed()) return;
    }
    write(tile, [&](u32 i) { return kept(has_runs ? shared_.runs.starts.latest(i) : i); });
  }

  template <class Input>
  ZF_INLINE void write(Tile tile, const Input& input) {
    const u32 width = elements_.width;
    if (misalignment(raw_, width) != 0) return store_bytes(raw_, width, tile, input);
    if (width == sizeof(T)) return Store<sizeof(T)>::make(block_, tile, reinterpret_cast<T*>(raw_), input);
    if constexpr (sizeof(T) == 4) {
      if (width == 2) return Store<2>::make(block_, tile, reinterpret_cast<u16*>(raw_), input);
      Store<1>::make(block_, tile, raw_, input);
    }
  }

  Block& block_;
  Shared& shared_;
  const DecodeParameters& job_;
  const Record& record_;
  u8* raw_;
  Elements elements_;
  PlanTables tables_;
};

ZF_INLINE void copy_plain(Block& block, const DecodeParameters& job, u32 offset, u8* raw, u32 bytes) {
  block.require(offset + padded(bytes) <= job.size);
  if (block.failed()) return;
  const Tile tile = Elements(bytes, sizeof(u64)).tile(block_column());
  const auto words = Load<u64, 8>::make(block, tile, reinterpret_cast<const u64*>(job.frame + offset));
  if (misalignment(raw, sizeof(u64)) != 0) return store_bytes(raw, sizeof(u64), tile, words);
  Store<8>::make(block, tile, reinterpret_cast<u64*>(raw), words);
}

ZF_INLINE void decode_header(Block& block, const DecodeParameters& job) {
  const auto header = load_struct<Header>(job.frame);
  block.check(header.magic == magic && header.version == version && header.size == job.size &&
              header.raw == job.raw_bytes);
  const u32 byte = body_bytes(job.raw_bytes) + thread_index();
  if (byte < job.raw_bytes) store(job.raw + byte, static_cast<u8>(header.tail >> 8 * thread_index()));
}

ZF_INLINE void decode_page(Block& block, const DecodeParameters& job) {
  ZF_SHARED union {
    PlanDecoder<u32>::Shared narrow;
    PlanDecoder<u64>::Shared wide;
    EntropyDecoder::Shared entropy;
  } shared;
  const u32 bytes = bytes_in_segment(job.raw_bytes, block_row());
  if (block_column() * page_bytes >= bytes) return;
  const auto record = load_struct<Record>(job.frame + record_offset(block_row()));
  block.require(record.recipe.is_valid() && record.tables <= job.size && record.tables % unit_bytes == 0);
  if (block.failed()) return;
  u8* raw = job.raw + block_row() * segment_bytes;
  if (record.recipe.method == Method::plain) return copy_plain(block, job, record.tables, raw, bytes);
  if (record.recipe.method == Method::entropy) {
    return EntropyDecoder::decode(block, shared.entropy, job.frame, job.size, record.recipe.width,
                                  record.tables, block_column(), raw, bytes);
  }
  if (record.recipe.width == sizeof(u64))
    return PlanDecoder<u64>(block, shared.wide, job, record, raw, bytes).decode();
  PlanDecoder<u32>(block, shared.narrow, job, record, raw, bytes).decode();
}

ZF_INLINE void decode_frame(const DecodeParameters& job) {
  Block block(job.status);
  block.require(record_offset(segment_count(job.raw_bytes)) + unit_bytes <= job.size);
  if (block.stop()) return;
  if (block_column() == 0 && block_row() == 0) decode_header(block, job);
  decode_page(block, job);
  block.finish();
}

}  // namespace zf::frames
