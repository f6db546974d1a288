// The GPU's decoders of LZ4 blocks and frames. A warp decodes a chunk.
#pragma once

#include "codecs/checksums/xxhash.cuh"
#include "codecs/lz/warp_target.cuh"
#include "codecs/lz4/frames.cuh"

namespace zf::lz4 {

// A sequence is brief if it has a match, each of its lengths has at most one more byte, and that of its
// literals is small.
struct BriefElements : Elements {
  static constexpr bool has_sequences = true;
  static constexpr u32 most_extension = 0x7f;
  static constexpr u32 most_step = 1 + 1 + full_nibble + most_extension + distance_bytes + 1;

  ZF_INLINE static u32 steps(u32 tokens, u32 following) {
    using lz::each_byte;
    const auto where_full = [](u32 nibbles) { return (nibbles + each_byte) >> 4 & each_byte; };
    const u32 literal_sizes = tokens >> 4 & full_nibble * each_byte;
    const u32 extended = where_full(literal_sizes);
    return (1 + distance_bytes) * each_byte + literal_sizes + extended +
           (following & extended * most_extension) + where_full(tokens & full_nibble * each_byte);
  }

  ZF_INLINE static lz::Brief<lz::Sequence> read_brief(const u8* bytes) {
    const u32 token = bytes[0];
    const bool extends_literals = token >> 4 == full_nibble;
    const bool extends_match = (token & full_nibble) == full_nibble;
    const u32 more_literals = extends_literals ? bytes[1] : 0;
    const u32 head = extends_literals ? 2 : 1;
    const u32 literal_size = (token >> 4) + (more_literals & most_extension);
    const u8* match = bytes + head + literal_size;
    const u32 more_match = extends_match ? match[distance_bytes] : 0;
    return {more_literals <= most_extension && more_match != full_byte,
            {bytes + head, literal_size, least_match + (token & full_nibble) + more_match,
             match[0] | u32{match[1]} << 8}};
  }
};

struct BlockDecoder {
  using Target = lz::WarpTarget<BriefElements>;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    Target target(shared, sink);
    return target.finish(target.decode({source.bytes, source.size}));
  }
};

struct FrameDecoder {
  using Target = lz::WarpTarget<BriefElements, Xxh32>;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    Target target(shared, sink);
    return target.finish(FrameWalker<Target>(target, {source.bytes, source.size}).run());
  }
};

}  // namespace zf::lz4
