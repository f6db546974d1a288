// XXH32 and XXH64 with a seed of 0, by a whole warp.
//
// Each of a hash's four accumulators is one chain over the whole input. So the warp loads a row and does the
// multiplications that wait for nothing, and the chains then find their terms side by side in shared memory.
#pragma once

#include "codecs/checksums/reading.cuh"

namespace zf {
namespace checksums {

template <class Word>
ZF_INLINE Word rotated(Word word, u32 bits) {
  return word << bits | word >> (8 * sizeof(Word) - bits);
}

struct Xxh32Steps {
  using Word = u32;

  static constexpr u32 prime1 = 0x9e3779b1;
  static constexpr u32 prime2 = 0x85ebca77;
  static constexpr u32 prime3 = 0xc2b2ae3d;
  static constexpr u32 prime4 = 0x27d4eb2f;
  static constexpr u32 prime5 = 0x165667b1;
  static constexpr u32 rotation = 13;

  ZF_INLINE static u32 word_of(Unit unit, u32 k) { return unit.words[k]; }
  ZF_INLINE static u32 merged(u32 hash, u32) { return hash; }

  ZF_INLINE static u32 finished(u32 hash, const u8* bytes, u32 left) {
    ZF_NO_UNROLL
    for (; left >= 4; left -= 4, bytes += 4)
      hash = rotated(hash + little_endian_at<u32>(bytes) * prime3, 17) * prime4;
    ZF_NO_UNROLL
    for (; left > 0; --left, ++bytes) hash = rotated(hash + load_stored(bytes) * prime5, 11) * prime1;
    hash = (hash ^ hash >> 15) * prime2;
    hash = (hash ^ hash >> 13) * prime3;
    return hash ^ hash >> 16;
  }
};

struct Xxh64Steps {
  using Word = u64;

  static constexpr u64 prime1 = 0x9e3779b185ebca87;
  static constexpr u64 prime2 = 0xc2b2ae3d27d4eb4f;
  static constexpr u64 prime3 = 0x165667b19e3779f9;
  static constexpr u64 prime4 = 0x85ebca77c2b2ae63;
  static constexpr u64 prime5 = 0x27d4eb2f165667c5;
  static constexpr u32 rotation = 31;

  ZF_INLINE static u64 word_of(Unit unit, u32 k) {
    return unit.words[2 * k] | u64{unit.words[2 * k + 1]} << 32;
  }
  ZF_INLINE static u64 mixed(u64 word) { return rotated(word * prime2, rotation) * prime1; }
  ZF_INLINE static u64 merged(u64 hash, u64 accumulator) {
    return (hash ^ mixed(accumulator)) * prime1 + prime4;
  }

  ZF_INLINE static u64 finished(u64 hash, const u8* bytes, u32 left) {
    ZF_NO_UNROLL
    for (; left >= 8; left -= 8, bytes += 8)
      hash = rotated(hash ^ mixed(little_endian_at<u64>(bytes)), 27) * prime1 + prime4;
    if (left >= 4) {
      hash = rotated(hash ^ little_endian_at<u32>(bytes) * prime1, 23) * prime2 + prime3;
      left -= 4;
      bytes += 4;
    }
    ZF_NO_UNROLL
    for (; left > 0; --left, ++bytes) hash = rotated(hash ^ load_stored(bytes) * prime5, 11) * prime1;
    hash = (hash ^ hash >> 33) * prime2;
    hash = (hash ^ hash >> 29) * prime3;
    return hash ^ hash >> 32;
  }
};

template <class Steps>
class Xxh {
  using Word = typename Steps::Word;

  static constexpr u32 chains = 4;
  static constexpr u32 stripe_bytes = chains * sizeof(Word);
  static constexpr u32 row_stripes = row_bytes / stripe_bytes;
  static constexpr u32 unit_words = unit_bytes / sizeof(Word);

 public:
  struct Shared {
    // The padding keeps the chains in different banks.
    alignas(unit_bytes) Word terms[chains][row_stripes + unit_words];
  };

  // Every lane gets the result. The size is below 2^31. It begins and ends with a warp barrier.
  ZF_INLINE static Word of(Shared& shared, const u8* bytes, u32 size) {
    warp_barrier();
    const u32 striped = size - size % stripe_bytes;
    const Word hash = striped == 0 ? Steps::prime5 : converged(accumulate(shared, bytes, striped));
    const Word result = Steps::finished(hash + size, bytes + striped, size - striped);
    warp_barrier();
    return result;
  }

 private:
  ZF_INLINE static Word first_accumulator(u32 chain) {
    if (chain < 2) return chain == 0 ? Steps::prime1 + Steps::prime2 : Steps::prime2;
    return chain == 2 ? 0 : 0 - Steps::prime1;
  }

  ZF_INLINE static void stage_row(Shared& shared, const u8* bytes, u32 size, u32 start) {
    constexpr u32 ahead = 2 * row_bytes;
    const u32 offset = start + lane_index() * unit_bytes;
    if (offset >= size) return;
    if (offset + ahead < size) prefetch(bytes + offset + ahead);
    const Unit unit = unit_at(bytes, size, offset);
    ZF_UNROLL
    for (u32 k = 0; k < unit_words; ++k) {
      const u32 word = lane_index() * unit_words + k;
      shared.terms[word % chains][word / chains] = Steps::word_of(unit, k) * Steps::prime2;
    }
  }

  // The accumulator of this lane's chain, after `size` bytes of whole stripes.
  ZF_INLINE static Word accumulate(Shared& shared, const u8* bytes, u32 size) {
    const u32 chain = lane_index() % chains;
    Word accumulator = first_accumulator(chain);
    const auto take = [&](u32 stripe) {
      accumulator = rotated(accumulator + shared.terms[chain][stripe], Steps::rotation) * Steps::prime1;
    };
    ZF_NO_UNROLL
    for (u32 start = 0; start < size; start += row_bytes) {
      stage_row(shared, bytes, size, start);
      warp_barrier();
      if (size - start >= row_bytes) {
        ZF_UNROLL
        for (u32 stripe = 0; stripe < row_stripes; ++stripe) take(stripe);
      } else {
        ZF_NO_UNROLL
        for (u32 stripe = 0; stripe < (size - start) / stripe_bytes; ++stripe) take(stripe);
      }
      warp_barrier();
    }
    return accumulator;
  }

  ZF_INLINE static Word converged(Word own) {
    const Word all[chains] = {shuffle(own, 0), shuffle(own, 1), shuffle(own, 2), shuffle(own, 3)};
    Word hash = rotated(all[0], 1) + rotated(all[1], 7) + rotated(all[2], 12) + rotated(all[3], 18);
    ZF_UNROLL
    for (const Word accumulator : all) hash = Steps::merged(hash, accumulator);
    return hash;
  }
};

}  // namespace checksums

using Xxh32 = checksums::Xxh<checksums::Xxh32Steps>;
using Xxh64 = checksums::Xxh<checksums::Xxh64Steps>;

}  // namespace zf
