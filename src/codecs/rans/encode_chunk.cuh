// The encoder of the codec `rans`: segments whose parts are byte streams.
#pragma once

#include "codecs/rans/byte_encoder.cuh"
#include "codecs/segments/encode.cuh"

namespace zf::rans {

class PartEncoder {
 public:
  static constexpr char letter = segments::rans_letter;

  using Table = ByteDivisors;
  using Scratch = BlockScan<u32>;
  struct Workspace {};

  ZF_INLINE static void build(Table& divisors, Scratch& scan, segments::Model& model, const u32* counts,
                              u32 total) {
    deal_slots(scan, model, counts, total);
    const ByteShares shares(divisors.scan, model.own_pair());
    ZF_UNROLL
    for (const ByteShare& share : shares.own) {
      if (share.frequency != 0) divisors.of[share.symbol] = ByteDivisor(share);
    }
  }

  ZF_INLINE static Range encode(const Table& divisors, Workspace&, const u8* bytes, u32 count, u32* room,
                                u32 limit) {
    static_assert(segments::spare_room_words >= max_round_words + byte_state_words);
    const u32 end = limit + segments::spare_room_words;
    ByteEncoder encoder(divisors, room, end);
    const u32 whole = count - count % round_bytes;
    // The padding repeats the last byte, which is sure to have a slot.
    ZF_NO_UNROLL
    for (u32 step = (count - whole + step_bytes - 1) / step_bytes; step-- > 0;) {
      const u32 byte = whole + step * step_bytes + lane_index();
      encoder.prepend_step(load(bytes + lesser(byte, count - 1)),
                           load(bytes + lesser(byte + warp_size, count - 1)));
    }
    prepend_rounds(encoder, bytes, whole);
    encoder.prepend_states();
    return end - encoder.begin() < limit ? Range{encoder.begin(), end} : Range{};
  }

 private:
  // It stops once the words reach the spare room, where they are too many already.
  ZF_INLINE static void prepend_rounds(ByteEncoder& encoder, const u8* bytes, u32 size) {
    constexpr u32 ahead = 2 * round_bytes;
    ZF_NO_UNROLL
    for (u32 first = size; first != 0 && encoder.begin() >= segments::spare_room_words;) {
      first -= round_bytes;
      prefetch(bytes + (greater(first, ahead) - ahead + lane_index() * (round_bytes / warp_size)));
      const u8* own = bytes + first + lane_index();
      u32 symbols[2 * round_steps];
      ZF_UNROLL
      for (u32 k = 0; k < 2 * round_steps; ++k) symbols[k] = load(own + k * warp_size);
      ZF_UNROLL
      for (u32 k = round_steps; k-- > 0;) encoder.prepend_step(symbols[2 * k], symbols[2 * k + 1]);
    }
  }

  // Each byte that occurs gets a slot, and the other slots go by what each deserves beyond one. Rounding the
  // running sum, and not each share, deals out exactly all. A thread writes only its own pair.
  ZF_INLINE static void deal_slots(BlockScan<u32>& scan, segments::Model& model, const u32* counts,
                                   u32 total) {
    u32 firsts[2];
    u32 claims[2];
    ZF_UNROLL
    for (u32 k = 0; k < 2; ++k) {
      const u32 symbol = 2 * thread_index() + k;
      // No byte may have all the slots, so a lone one leaves one to its neighbour.
      firsts[k] = counts[symbol] != 0 || counts[symbol ^ 1] == total ? 1 : 0;
      claims[k] = greater(counts[symbol] * byte_slots, total) - total;
    }
    const u32 spare = byte_slots - scan.sum(firsts[0] + firsts[1], 0).total;
    const Sums<u32> sums = scan.sum(claims[0] + claims[1], 1);
    const auto dealt = [&](u32 claimed) { return static_cast<u32>(u64{claimed} * spare / sums.total); };
    const u32 middle = dealt(sums.before + claims[0]);
    model.weights[2 * thread_index()] = firsts[0] + middle - dealt(sums.before);
    model.weights[2 * thread_index() + 1] = firsts[1] + dealt(sums.before + claims[0] + claims[1]) - middle;
  }
};

using ChunkEncoder = segments::Encoder<PartEncoder>;

}  // namespace zf::rans
