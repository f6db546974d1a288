// The filters that are no codecs, as coders of codecs/chunk.cuh. A check writes nothing.
#pragma once

#include "codecs/checksums/crc.cuh"
#include "codecs/chunk.cuh"
#include "grids/fletcher.cuh"

namespace zf::grids {

struct Fletcher32Check {
  struct Shared {};

  // The second sum counts each word once for every word from there to the end, so any order will do.
  ZF_INLINE static Outcome run(Shared&, u8*, Source source, Sink) {
    const u32 size = source.size - checksum_bytes;
    const u32 words = (size + 1) / 2;
    u64 plain = 0;
    u64 weighted = 0;
    ZF_UNROLL_BY(8)
    for (u32 k = lane_index(); k < words; k += warp_size) {
      const u32 low = load(source.bytes + 2 * k + 1);
      const u32 word = u32{load(source.bytes + 2 * k)} << 8 | (2 * k + 1 < size ? low : 0);
      plain += word;
      weighted += u64{word} * (words - k);
      weighted = (weighted >> 48) + (weighted & ((u64{1} << 48) - 1));  // the same modulo 0xffff
    }
    const u32 plain_sum = warp_sum(fold_sum(plain));
    const u32 weighted_sum = warp_sum(fold_sum(weighted));
    const u32 stored = checksums::little_endian_at<u32>(source.bytes + size);
    return {fletcher_matches(plain_sum, weighted_sum, stored) ? Cause::none : Cause::wrong_checksum};
  }
};

struct Crc32cCheck {
  struct Shared {};

  ZF_INLINE static Outcome run(Shared&, u8*, Source source, Sink) {
    const u32 size = source.size - checksum_bytes;
    const u32 stored = checksums::little_endian_at<u32>(source.bytes + size);
    return {Crc32c::of(source.bytes, size) == stored ? Cause::none : Cause::wrong_checksum};
  }
};

// Bytes after the last whole item stay where they are.
template <u32 Width>
struct Unshuffle {
  struct Shared {};

  ZF_INLINE static Outcome run(Shared&, u8*, Source source, Sink sink) {
    const u32 items = source.size / Width;
    ZF_UNROLL_BY(4)
    for (u32 k = thread_index(); k < source.size; k += block_threads)
      store(sink.bytes + k, load(source.bytes + (k < items * Width ? k % Width * items + k / Width : k)));
    return {Cause::none, source.size};
  }
};

}  // namespace zf::grids
