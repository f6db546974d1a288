// Picks a segment's width and frequencies from a sample. The block counts symbols for all four widths at
// once, and then each warp makes and prices the model of one.
#pragma once

#include "frames/entropy/planes.cuh"
#include "frames/parameters.cuh"

namespace zf::frames {

struct EntropySampler {
  static constexpr u32 width_count = 4;

  struct Shared {
    // By the logarithm of the width. A float's symbol is also that of a narrower float which ends at the same
    // byte, and is counted only for the widest.
    alignas(unit_bytes) u32 counts[width_count][rans::byte_alphabet];
    u32 stored_bytes[width_count];
  };

  // The whole block calls this. A `width` of 0 is guessed, and any other competes with 1. Every symbol gets a
  // frequency, since the sample does not see them all.
  ZF_INLINE static Forecast choose(Shared& shared, const u8* raw, u32 bytes, u32 width, u16* frequencies) {
    static_assert(block_warps == width_count);
    count_sample(shared, raw, bytes / sizeof(Octet));
    const u32 own = warp_index();
    const Model model(shared, own);
    const bool allowed = width == 0 || own == 0 || width == 1U << own;
    if (lane_index() == 0)
      shared.stored_bytes[own] = allowed ? stored_bytes(1U << own, bytes, model.symbol_bits) : ~0U;
    barrier();

    u32 best = 0;
    ZF_UNROLL
    for (u32 other = 1; other < width_count; ++other) {
      if (shared.stored_bytes[other] < shared.stored_bytes[best]) best = other;
    }
    if (own == best) {
      ZF_UNROLL
      for (u32 k = 0; k < lane_symbols; ++k)
        store(frequencies + lane_index() * lane_symbols + k, static_cast<u16>(model.frequencies[k]));
    }
    return {{static_cast<u8>(1 << best), Method::entropy, 0, 0}, shared.stored_bytes[best]};
  }

 private:
  static constexpr u32 lane_symbols = rans::byte_alphabet / warp_size;
  // The sample is runs of adjacent octets.
  static constexpr u32 thread_octets = 8;
  static constexpr u32 run_octets = 8;
  static constexpr u32 sample_runs = block_threads * thread_octets / run_octets;
  // What a stream takes beyond its symbols' bits, on average.
  static constexpr u32 stream_overhead_bytes = 200;

  // A warp's. Each lane has adjacent symbols.
  struct Model {
    u32 frequencies[lane_symbols];
    float symbol_bits;

    ZF_INLINE Model(const Shared& shared, u32 log_width) {
      u32 counts[lane_symbols] = {};
      u32 sum = 0;
      ZF_NO_UNROLL
      for (u32 wider = log_width; wider < (log_width == 0 ? 1 : width_count); ++wider) {
        ZF_UNROLL
        for (u32 k = 0; k < lane_symbols; ++k) {
          const u32 count = shared.counts[wider][lane_index() * lane_symbols + k];
          counts[k] += count;
          sum += count;
        }
      }
      const u32 total = warp_sum(sum);
      // Rounding the running sum, and not each count, deals out exactly the slots that are spare.
      const u32 scale = (((rans::byte_slots - rans::byte_alphabet) << 16) + total - 1) / total;
      u32 running = (warp_inclusive_sum(sum) - sum) * scale;
      float bits = 0;
      ZF_UNROLL
      for (u32 k = 0; k < lane_symbols; ++k) {
        const u32 dealt = running >> 16;
        running += counts[k] * scale;
        frequencies[k] = 1 + (running >> 16) - dealt;
        // A model suits its own sample better than the rest, by about a bit for each symbol that it saw.
        bits += counts[k] * (rans::byte_precision - rough_log2(frequencies[k])) + lesser(counts[k], 1U);
      }
      symbol_bits = static_cast<float>(warp_sum(static_cast<u32>(bits))) / total;
    }
  };

  // Each run lies somewhere in its own stretch of the segment, so that no period in the data can hide from
  // them all.
  ZF_INLINE static u32 octet_of(u32 index, u32 octets) {
    const u32 runs = (octets + run_octets - 1) / run_octets;
    if (runs <= sample_runs) return index;
    const u32 run = index / run_octets;
    constexpr u32 golden_ratio = 0x9e3779b9;
    return (run * runs + multiply_high(run * golden_ratio, runs)) / sample_runs * run_octets +
           index % run_octets;
  }

  ZF_INLINE static Octet load_anywhere(const u8* address) {
    if (misalignment(address, sizeof(Octet)) == 0) return rans::load_octet(address);
    Octet octet{};
    ZF_UNROLL
    for (u32 k = 0; k < sizeof(Octet); ++k) octet.words[k / 4] |= u32{load(address + k)} << 8 * (k % 4);
    return octet;
  }

  ZF_INLINE static void count_sample(Shared& shared, const u8* raw, u32 octets) {
    Octet sample[thread_octets];
    bool present[thread_octets];
    ZF_UNROLL
    for (u32 k = 0; k < thread_octets; ++k) {
      const u32 index = octet_of(k * block_threads + thread_index(), octets);
      present[k] = index < octets;
      sample[k] = load_anywhere(raw + lesser(index, octets - 1) * sizeof(Octet));
    }
    ZF_UNROLL
    for (u32 k = 0; k < lane_symbols; ++k)
      shared.counts[thread_index() / warp_size][k * warp_size + lane_index()] = 0;
    barrier();
    ZF_UNROLL
    for (u32 k = 0; k < thread_octets; ++k) {
      if (present[k]) count_octet(shared, sample[k]);
    }
    barrier();
  }

  ZF_INLINE static void count_octet(Shared& shared, Octet octet) {
    const auto count = [&](u32 log_width, u32 word, u32 byte) {
      atomic_increment(&shared.counts[log_width][word >> 8 * byte & 0xff]);
    };
    ZF_UNROLL
    for (u32 k = 0; k < sizeof(Octet); ++k) count(0, octet.words[k / 4], k % 4);
    u32 symbols = pick_bytes(octet.words[0], octet.words[1], 0x7531);
    u32 others = pick_bytes(octet.words[0], octet.words[1], 0x6420);
    exchange_highest_bits(symbols, others);
    count(1, symbols, 0);
    count(2, symbols, 1);
    count(1, symbols, 2);
    count(3, symbols, 3);
  }

  ZF_INLINE static u32 stored_bytes(u32 width, u32 bytes, float symbol_bits) {
    const EntropyTables tables(width, 0, bytes);
    const u32 coded =
        static_cast<u32>(symbol_bits * (tables.elements / 8)) + tables.stream_count * stream_overhead_bytes;
    return tables.end +
           lesser(greater(coded, tables.stream_count * rans::byte_state_words * 4), tables.elements);
  }
};

}  // namespace zf::frames
