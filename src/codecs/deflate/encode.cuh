// Encodes Deflate, zlib and gzip with a warp, a block for each segment of the input. Matches reach back into
// earlier segments.
#pragma once

#include "codecs/checksums/adler.cuh"
#include "codecs/checksums/crc.cuh"
#include "codecs/deflate/block_writer.cuh"
#include "codecs/deflate/wrappers.cuh"

namespace zf::deflate {

struct MatchRules : lz::UsualRules {
  static constexpr u32 least_match = Sequences::least_covered;
  static constexpr u32 most_match = deflate::most_match;
  static constexpr u32 most_distance = deflate::most_distance;
  // In bits, roughly: a literal takes 5, and a match 8 and one more for each doubling of its distance.
  ZF_INLINE static i32 gain(u32 size, u32 distance) {
    return static_cast<i32>(5 * size - 8 - bit_width(distance));
  }
};

template <Wrapper Kind>
struct Encoder {
  struct Shared {
    lz::Matcher<MatchRules>::Shared matcher;
    BlockWriter::Shared block;
    BitWriter::Shared writer;
  };

  ZF_INLINE static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink) {
    constexpr u32 header = header_bytes(Kind);
    constexpr u32 trailer = trailer_bytes(Kind);
    if (sink.capacity <= header + trailer) return {Cause::too_small};
    const Outcome blocks = write_blocks(shared, reinterpret_cast<u32*>(scratch), source,
                                        {sink.bytes + header, sink.capacity - header - trailer});
    if constexpr (Kind != Wrapper::none) {
      if (blocks.cause != Cause::none) return blocks;
      const u32 checksum = checksum_of(source);
      const u32 lane = lane_index();
      if (lane < header) store(sink.bytes + lane, header_byte(Kind, lane));
      if (lane < trailer)
        store(sink.bytes + header + blocks.size + lane, trailer_byte(Kind, lane, checksum, source.size));
    }
    return {blocks.cause, header + blocks.size + trailer};
  }

 private:
  static constexpr u32 trial_bytes = segment_bytes / 8;

  // In small numbers and the like, short matches cost more than their literals. A segment's start tells.
  ZF_INLINE static void parse(Shared& shared, Source so_far, u32 begin, Sequences& sequences) {
    lz::Matcher<MatchRules> matcher(shared.matcher, {so_far.bytes, so_far.size}, begin);
    bool is_on_trial = so_far.size - begin >= 2 * trial_bytes;
    matcher.run([&](lz::Match own, u32 /*count*/) {
      sequences.append(own);
      const u32 covered = matcher.covered() - begin;
      if (!is_on_trial || covered < trial_bytes) return;
      is_on_trial = false;
      const Source tried{so_far.bytes + begin, covered};
      if (covered >= 2 * trial_bytes || !literals_are_cheaper(shared.block.counts, sequences, tried)) return;
      sequences.restart_with_literals(covered);
      matcher.take_only_long_matches();
    });
  }

  ZF_INLINE static Outcome write_blocks(Shared& shared, u32* records, Source source, Sink sink) {
    BitWriter writer(shared.writer, sink.bytes);
    u32 begin = 0;
    do {
      const u32 end = lesser(begin + segment_bytes, source.size);
      const Source segment{source.bytes + begin, end - begin};
      Sequences sequences(records, segment);
      parse(shared, {source.bytes, end}, begin, sequences);
      BlockWriter block(shared.block, writer, sequences, segment);
      const u32 bits = writer.odd_bits() + block.plan();
      if (writer.whole_bytes() + (bits + 7) / 8 > sink.capacity) return {Cause::too_small};
      block.write(end == source.size);
      begin = end;
    } while (begin < source.size);
    writer.pad_to_byte();
    return {Cause::none, writer.whole_bytes()};
  }

  ZF_INLINE static u32 checksum_of(Source source) {
    if constexpr (Kind == Wrapper::zlib) {
      return Adler32::of(source.bytes, source.size);
    } else {
      return Crc32::of(source.bytes, source.size);
    }
  }
};

using RawEncoder = Encoder<Wrapper::none>;
using ZlibEncoder = Encoder<Wrapper::zlib>;
using GzipEncoder = Encoder<Wrapper::gzip>;

}  // namespace zf::deflate
