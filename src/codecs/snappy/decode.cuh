// The GPU's decoders of raw and framed Snappy. A warp decodes a chunk.
#pragma once

#include "codecs/checksums/crc.cuh"
#include "codecs/lz/warp_target.cuh"
#include "codecs/snappy/frames.cuh"

namespace zf::snappy {

// Every copy is brief, and so is a small literal with at most one byte for its length.
struct BriefElements : Elements {
  static constexpr bool has_sequences = false;
  static constexpr u32 most_length_byte = 0x7f;
  static constexpr u32 most_step = 2 + most_length_byte + 1;

  ZF_INLINE static u32 steps(u32 tags, u32 following) {
    using lz::each_byte;
    const u32 low_bits = tags & each_byte;
    const u32 high_bits = tags >> 1 & each_byte;
    const u32 literals = each_byte ^ (low_bits | high_bits);
    const u32 lengths = tags >> 2 & literals * 0x3f;
    const u32 wide = (lengths + (64 - first_wide_literal) * each_byte) >> 6 & each_byte;
    const u32 literal_steps = (lengths & ~(wide * 0xff)) + (following & wide * most_length_byte) + wide;
    // A copy takes 2, 3 or 5 bytes.
    const u32 copy_steps = high_bits + 2 * (low_bits & high_bits);
    return 2 * each_byte + literal_steps + copy_steps;
  }

  // Lanes differ in their kinds, so this only selects, and never branches.
  ZF_INLINE static lz::Brief<lz::Piece> read_brief(const u8* bytes) {
    const u32 tag = bytes[0];
    const u32 kind = tag % 4;
    const u32 following = bytes[1] | u32{bytes[2]} << 8 | u32{bytes[3]} << 16 | u32{bytes[4]} << 24;
    const bool is_wide = tag == 4 * first_wide_literal + literal_kind;
    const bool is_short = kind == short_copy_kind;
    const u32 length = is_wide ? following & 0xff : tag / 4;
    const u32 size = is_short ? length % 8 + least_short_copy : length + 1;
    const u32 operand = kind == far_copy_kind ? following : following & low_mask(8 * kind);
    const u32 distance = operand | (is_short ? tag / 32 << 8 : 0);
    const bool is_wider = kind == literal_kind && tag > 4 * first_wide_literal;
    return {!is_wider && length <= most_length_byte,
            {kind != literal_kind, size, distance, bytes + (is_wide ? 2 : 1)}};
  }
};

struct RawDecoder {
  using Target = lz::WarpTarget<BriefElements>;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    Target target(shared, sink);
    return target.finish(decode_raw(target, {source.bytes, source.size}));
  }
};

struct FrameChecksum {
  struct Shared {};

  ZF_INLINE static u32 of(Shared, const u8* bytes, u32 size) { return Crc32c::of(bytes, size); }
};

struct FramedDecoder {
  using Target = lz::WarpTarget<BriefElements, FrameChecksum>;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    Target target(shared, sink);
    return target.finish(decode_framed(target, {source.bytes, source.size}));
  }
};

}  // namespace zf::snappy
