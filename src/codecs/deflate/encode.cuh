// Encodes Deflate, zlib and gzip, with a warp for each portion of a relay and a block for each segment of
// that. Matches reach back into earlier segments and portions. A portion ends on a whole byte.
#pragma once

#include "codecs/checksums/adler.cuh"
#include "codecs/checksums/crc.cuh"
#include "codecs/copy.cuh"
#include "codecs/deflate/block_writer.cuh"
#include "codecs/deflate/wrappers.cuh"
#include "codecs/relay.cuh"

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

template <Wrapper Kind, class OwnChecksum>
struct Encoder {
  using Checksum = OwnChecksum;

  struct Shared {
    lz::Matcher<MatchRules>::Shared matcher;
    BlockWriter::Shared block;
    BitWriter::Shared writer;
  };

  ZF_INLINE static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink,
                               Relay<Checksum>& relay) {
    if (sink.capacity <= header + trailer) return {Cause::too_small};
    const Sink body{sink.bytes + header, sink.capacity - header - trailer};
    ZF_NO_UNROLL
    for (u32 begin = relay.take(); begin == 0 || begin < source.size; begin = relay.take()) {
      const u32 end = lesser(begin + relay_portion_bytes, source.size);
      const Sink room = relay.is_alone()
                            ? Sink{body.bytes + relay.total().bytes, body.capacity - relay.total().bytes}
                            : Sink{scratch + segment_bytes, most_portion_bytes};
      // Scratch holds any portion, so no other block waits for one that fails here.
      const u32 size = write_portion(shared, reinterpret_cast<u32*>(scratch), source, begin, end, room);
      if (size == 0) return {Cause::too_small};
      const u32 start = relay.pass({size, checksum_term(source, begin, end)});
      if (start + size > body.capacity) return {Cause::too_small};
      if (!relay.is_alone()) copy_in_warp(body.bytes + start, room.bytes, size);
      if (end == source.size) return wrap(sink.bytes, relay.total(), source.size);
    }
    return left_to_others;
  }

 private:
  static constexpr u32 header = header_bytes(Kind);
  static constexpr u32 trailer = trailer_bytes(Kind);
  static constexpr u32 trial_bytes = segment_bytes / 8;
  // Of the bytes before a portion, those that its matches can be found in.
  static constexpr u32 history_bytes = 16384;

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

  // Returns its size, or 0 if it does not fit.
  ZF_INLINE static u32 write_portion(Shared& shared, u32* records, Source source, u32 begin, u32 end,
                                     Sink sink) {
    if (begin != 0) lz::Matcher<MatchRules>::recall(shared.matcher, {source.bytes, begin}, history_bytes);
    BitWriter writer(shared.writer, sink.bytes);
    do {
      const Source segment{source.bytes + begin, lesser(end - begin, segment_bytes)};
      Sequences sequences(records, segment);
      parse(shared, {source.bytes, begin + segment.size}, begin, sequences);
      begin += segment.size;
      const Ending ending =
          begin == source.size ? Ending::stream : (begin == end ? Ending::byte : Ending::bit);
      BlockWriter block(shared.block, writer, sequences, segment, ending);
      const u32 bits = writer.odd_bits() + block.plan();
      if (writer.whole_bytes() + (bits + 7) / 8 > sink.capacity) return 0;
      block.write();
    } while (begin < end);
    writer.pad_to_byte();
    return writer.whole_bytes();
  }

  ZF_INLINE static u32 checksum_term(Source source, u32 begin, u32 end) {
    if constexpr (Kind == Wrapper::none)
      return 0;
    else
      return Checksum::term(Checksum::of(source.bytes + begin, end - begin), source.size - end);
  }

  ZF_INLINE static Outcome wrap(u8* stream, Tally body, u32 input_size) {
    if constexpr (Kind != Wrapper::none) {
      const u32 lane = lane_index();
      if (lane < header) store(stream + lane, header_byte(Kind, lane));
      if (lane < trailer)
        store(stream + header + body.bytes + lane, trailer_byte(Kind, lane, body.checksum, input_size));
    }
    return {Cause::none, header + body.bytes + trailer};
  }
};

using RawEncoder = Encoder<Wrapper::none, NoChecksum>;
using ZlibEncoder = Encoder<Wrapper::zlib, Adler32>;
using GzipEncoder = Encoder<Wrapper::gzip, Crc32>;

}  // namespace zf::deflate
