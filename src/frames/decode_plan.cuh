// Decodes a page of a segment that is a plan, with the steps that the compiler puts together for a table. A
// plan with no filter goes straight to the output. Filters work in shared memory, so each is compiled once.
#pragma once

#include "encodings/bins/bins.cuh"
#include "encodings/bins/four_bins.cuh"
#include "encodings/bitpack/bitpack.cuh"
#include "encodings/delta/delta.cuh"
#include "encodings/for/for.cuh"
#include "encodings/patches/patches.cuh"
#include "frames/page.cuh"
#include "ir/memory.cuh"

namespace zf::frames {

// Decodes one tile.
template <class T>
class PlanDecoder {
 public:
  struct Shared {
    union {
      typename Bins<T>::Shared bins;
      struct {
        Unit lead;  // see keep_over_bins
        typename PrefixSum<T>::Shared values;
      };
    };
    typename FourBins<T>::Shared four_bins;
    Marks patches;
    Runs runs;
  };

  ZF_INLINE PlanDecoder(Block& block, Shared& shared, const DecodeParameters& job, const Record& record,
                        u32 tiles)
      : block_(block),
        shared_(shared),
        job_(job),
        record_(record),
        tables_(record.recipe, record.tables, tiles, record.bins) {
    block.require(record.bins <= Bins<T>::most && tables_.end <= job.size);
  }

  // For a whole tile of T with no filter, to an aligned place.
  ZF_INLINE void decode_directly(Tile tile, Unit* out) {
    const auto write_tile = [&](const auto& leaf) {
      Store<sizeof(T), sizeof(T) == 4>::write_tile(out, leaf);
    };
    if (!with_leaf(tile, write_tile)) with_any_bins(tile, write_tile);
  }

  ZF_INLINE void decode(Tile tile, u8* out, u32 width) {
    const Tile inner = record_.recipe.has_runs()
                           ? block_.group_tile(tile, record_.runs, table<u32>(tables_.run_starts))
                           : tile;
    block_.require(inner.count != 0);
    if (block_.failed()) return;
    const auto keep = [&](const auto& leaf) {
      constexpr u32 batch = 4;
      ZF_NO_UNROLL
      for (u32 first = thread_index(); first < inner.count; first += batch * block_threads) {
        ZF_UNROLL
        for (u32 i = 0; i < batch * block_threads; i += block_threads)
          kept(first + i) = leaf(lesser(first + i, inner.count - 1));
      }
    };
    if (!with_leaf(inner, keep)) with_any_bins(inner, [&](const auto& leaf) { keep_over_bins(inner, leaf); });
    if (block_.failed()) return;
    barrier();
    if (record_.recipe.has_deltas()) {
      PrefixSum<T>::make(block_, inner, shared_.values, table<T>(tables_.delta_bases),
                         [&](u32 i) { return kept(i); });
    }
    if (!record_.recipe.has_runs()) return write(tile, out, width, [&](u32 i) { return kept(i); });
    const auto lengths = unpack<u32>(inner, tables_.run_lengths);
    if (!block_.failed()) shared_.runs.find(block_, tile, inner, lengths, [](u32, u32) {});
    if (!block_.failed()) write(tile, out, width, [&](u32 i) { return kept(shared_.runs.starts.latest(i)); });
  }

 private:
  template <class Word>
  ZF_INLINE const Word* table(u32 offset) const {
    return reinterpret_cast<const Word*>(job_.frame + offset);
  }
  ZF_INLINE u32 offset_words() const { return job_.size / 4 - 3; }
  ZF_INLINE T& kept(u32 index) { return shared_.values.sums[index]; }

  template <class Word>
  ZF_INLINE auto unpack(Tile tile, PackedTables packed) {
    return Unpack<Word>::make(block_, tile, table<u8>(packed.widths), table<u32>(packed.positions),
                              table<Unit>(0), job_.size / unit_bytes);
  }

  // A GPU lays tiles down roughly in order. So if each asks for its own range, moved on by a fixed distance,
  // then together they bring every tile into the cache shortly before its turn, and each only once.
  ZF_INLINE void read_ahead(u32 position, u32 bits) const {
    constexpr u32 distance = (3 << 19) / unit_bytes;
    const u32 unit = thread_index() * (far_line_bytes / unit_bytes);
    if (unit < units_for_bits(bits) && position + distance + unit < job_.size / unit_bytes)
      prefetch_far(table<Unit>(0) + (position + distance + unit));
  }

  // Calls use(leaf) unless the block fails. False, with nothing done, for bins other than four.
  template <class Use>
  ZF_INLINE bool with_leaf(Tile tile, const Use& use) {
    const auto use_if_sound = [&](const auto& leaf) {
      if (!block_.failed()) use(leaf);
      return true;
    };
    if (record_.recipe.method == Method::binned) {
      if (record_.bins != gpu_bins || record_.recipe.zeros != 0) return false;
      const u32 code_width = pinned(load(table<u8>(tables_.leaf.widths) + tile.index));
      const u32 codes = pinned(load(table<u32>(tables_.leaf.positions) + tile.index));
      const u32 offsets = pinned(load(table<u32>(tables_.bin_positions) + tile.index));
      const BinWidths widths(pinned(load(table<u32>(tables_.bin_widths))));
      if (code_width != 1 && code_width != 2) return false;
      block_.require(u64{codes} + units_for_bits(tile.count * code_width) < job_.size / unit_bytes);
      if (block_.failed()) return true;
      const FourBins<T> binned(block_, tile, shared_.four_bins, offsets, table<T>(tables_.bin_lows), widths,
                               table<u32>(0), offset_words(), table<u32>(codes * unit_bytes), code_width);
      read_ahead(codes, tile.count * code_width + binned.bits());
      return use_if_sound(binned);
    }
    read_ahead(load(table<u32>(tables_.leaf.positions) + tile.index),
               tile.count * load(table<u8>(tables_.leaf.widths) + tile.index));
    const auto packed =
        Frame<T>::make(block_, tile, table<T>(tables_.bases), record_.factor, unpack<T>(tile, tables_.leaf));
    if (record_.recipe.method == Method::packed) return use_if_sound(packed);
    const Tile patches = block_.group_tile(tile, record_.patches, table<u32>(tables_.patch_starts));
    const auto positions = unpack<u32>(patches, tables_.patch_positions);
    const auto values = unpack<T>(patches, tables_.patch_values);
    return block_.failed() ||
           use_if_sound(Patch<T>::make(block_, tile, patches, shared_.patches, packed, positions, values));
  }

  template <class Use>
  ZF_INLINE void with_any_bins(Tile tile, const Use& use) {
    const auto codes = unpack<u32>(tile, tables_.leaf);
    block_.require(record_.bins != 0 && record_.recipe.zeros < 8 * sizeof(T));
    if (block_.failed()) return;
    const auto leaf = Bins<T>::make(block_, tile, shared_.bins, table<u32>(tables_.bin_positions),
                                    table<T>(tables_.bin_lows), table<u8>(tables_.bin_widths), record_.bins,
                                    table<u32>(0), offset_words(), record_.recipe.zeros, codes);
    if (!block_.failed()) use(leaf);
  }

  // The values take the place of the bins' shared memory, and each lies further on than its own entry there.
  // So, going down, a round overwrites nothing that a later one reads.
  template <class Leaf>
  ZF_INLINE void keep_over_bins(Tile tile, const Leaf& leaf) {
    ZF_NO_UNROLL
    for (u32 first = (tile.count - 1) / block_threads * block_threads; first < tile_size;
         first -= block_threads) {
      const u32 i = first + thread_index();
      const T value = leaf(lesser(i, tile.count - 1));
      barrier();
      kept(i) = value;
    }
  }

  template <class Input>
  ZF_INLINE void write(Tile tile, u8* out, u32 width, const Input& input) {
    if (misalignment(out, width) != 0) return store_bytes(out, width, tile, input);
    if (width == sizeof(T))
      return Store<sizeof(T), true>::make(block_, tile, reinterpret_cast<T*>(out), input);
    if constexpr (sizeof(T) == 4) {
      if (width == 2) return Store<2, true>::make(block_, tile, reinterpret_cast<u16*>(out), input);
      Store<1, true>::make(block_, tile, out, input);
    }
  }

  Block& block_;
  Shared& shared_;
  const DecodeParameters& job_;
  const Record& record_;
  PlanTables tables_;
};

template <class T>
ZF_INLINE void decode_plan(typename PlanDecoder<T>::Shared& shared, const DecodeParameters& job,
                           Record record, u8* raw, u32 bytes) {
  const Elements elements = Elements::of<T>(bytes, record.recipe.width);
  const bool may_go_directly =
      record.recipe.filters == 0 && elements.width == sizeof(T) && misalignment(raw, unit_bytes) == 0;
  elements.for_each_tile<T>([&](Tile tile) {
    if (may_go_directly && tile.count == tile_size) {
      Block block(job.status);
      PlanDecoder<T> decoder(block, shared, job, record, elements.tiles());
      if (!block.failed())
        decoder.decode_directly(tile, reinterpret_cast<Unit*>(raw + tile.start * sizeof(T)));
      return !block.stop();
    }
    Block block(job.status);
    PlanDecoder<T> decoder(block, shared, job, record, elements.tiles());
    if (!block.failed()) decoder.decode(tile, raw, elements.width);
    return !block.stop();
  });
}

}  // namespace zf::frames
