// Writes a compressed block's literals and matches.
//
// Literals that had to be decoded wait in the sink, at the end of the room that the block may fill. If the
// block fits, each of them lies at or after the place that it goes to, because all the later ones must still
// follow. The executor stores a byte only after it has read all that come before, so none is overwritten too
// soon. If the block does not fit, its bytes do not matter.
#pragma once

#include "codecs/lz/executor.cuh"
#include "codecs/zstd/sequences.cuh"

namespace zf::zstd {

class BlockOutput {
 public:
  // The block is damaged if it makes more than `most_bytes`.
  ZF_INLINE BlockOutput(lz::Executor& executor, Input literals, u32 most_bytes)
      : executor_(executor), literals_(literals), match_bytes_left_(most_bytes - literals.left) {}

  // There must be room for them.
  ZF_INLINE static u8* waiting_place(const lz::Executor& executor, u8* sink, u32 literal_count,
                                     u32 most_bytes) {
    return sink + executor.size() + (lesser(most_bytes, executor.room()) - literal_count);
  }

  ZF_INLINE Cause write(SequenceSizes own) {
    const u32 literals_before = warp_inclusive_sum(own.literal_size) - own.literal_size;
    const u32 literal_bytes = warp_sum(own.literal_size);
    const u32 match_bytes = warp_sum(own.match_size);
    if (literal_bytes > literals_.left || match_bytes > match_bytes_left_) return Cause::damaged;
    match_bytes_left_ -= match_bytes;
    return executor_.run(
        {literals_.skip(literal_bytes) + literals_before, own.literal_size, own.match_size, own.distance});
  }

  // The literals that follow the last sequence.
  ZF_INLINE Cause write_rest() { return executor_.copy(literals_.bytes, literals_.left); }

 private:
  lz::Executor& executor_;
  Input literals_;
  u32 match_bytes_left_;
};

}  // namespace zf::zstd
