// Decodes a chunk of segments (see spec.md). Its blocks take the segments in turn. A block builds a segment's
// table, and each warp then decodes a part and checks it. A codec's `Streams` has
//
//   static constexpr char letter;
//   struct Table, Scratch, Workspace;   in shared memory: for a segment, for building that, and for a warp
//   static bool build(Table&, Scratch&, const Model&);   by the block, with one answer; a barrier follows
//   static bool decode(const Table&, Workspace&, Words, u32 size, u8* out, u32 count);   by a warp
//
// A stream is damaged if `decode` is false in any lane.
#pragma once

#include "codecs/checksums/crc.cuh"
#include "codecs/chunk.cuh"
#include "codecs/copy.cuh"
#include "codecs/segments/model.cuh"

namespace zf::segments {

template <class Streams>
class Decoder {
 public:
  struct Shared {
    typename Streams::Table table;
    Model model;
    union {
      typename Streams::Scratch scratch;
      typename Streams::Workspace workspaces[segment_parts];
    };
  };

  ZF_INLINE static Outcome run(Shared& shared, u8*, Source source, Sink sink, const Seat& seat) {
    using checksums::little_endian_at;
    if (source.size < chunk_header_bytes) return {Cause::cut_short};
    // The model, and most of a small chunk, arrive with the header.
    prefetch(source.bytes + lesser(thread_index() * sector_bytes, source.size - 1));
    if (little_endian_at<u32>(source.bytes) != signature(Streams::letter)) return {Cause::damaged};
    const u64 size = little_endian_at<u64>(source.bytes + 4);

    // With too little room it still walks the headers, which give away a size that lies.
    u32 position = chunk_header_bytes;
    u32 own_segment = seat.index;
    ZF_NO_UNROLL
    for (u64 done = 0; done < size; done += segment_bytes) {
      const u8* start = source.bytes + position;
      if (source.size - position < 4 * segment_header_words) return {Cause::cut_short, done};
      const Segment segment{static_cast<u32>(lesser<u64>(size - done, segment_bytes)),
                            little_endian_at<u32>(start), little_endian_at<u64>(start + 4)};
      Cause cause = segment.fault(source.size - position);
      if (cause == Cause::none && size <= sink.capacity && done / segment_bytes == own_segment) {
        cause = decode_segment(shared, segment, start, sink.bytes + done);
        own_segment += seat.count;
      }
      if (cause != Cause::none) return {cause, done};
      position += segment.size();
    }
    if (position != source.size) return {Cause::extra_bytes, size};
    return {size > sink.capacity ? Cause::too_small : Cause::none, size};
  }

 private:
  ZF_INLINE static Cause decode_segment(Shared& shared, Segment segment, const u8* start, u8* out) {
    // The streams' first bytes arrive while the table is built.
    const u32 part = warp_index();
    prefetch(start + lesser(4 * segment.place_of(part) + lane_index() * far_line_bytes, segment.size() - 1));
    if (segment.model_words != 0) {
      if (!shared.model.read(Words(start).from(segment_header_words), segment.model_words))
        return Cause::damaged;
      barrier();
      if (!Streams::build(shared.table, shared.scratch, shared.model)) return Cause::damaged;
      barrier();
    }
    const Cause own = part < segment.parts() ? decode_part(shared, segment, part, start, out) : Cause::none;
    if (!barrier_any(own != Cause::none)) return Cause::none;
    return barrier_any(own == Cause::damaged) ? Cause::damaged : Cause::wrong_checksum;
  }

  ZF_INLINE static Cause decode_part(Shared& shared, Segment segment, u32 part, const u8* start, u8* out) {
    const u8* from = start + 4 * segment.place_of(part);
    u8* to = out + part * part_bytes;
    const u32 count = segment.bytes_of(part);
    auto& workspace = shared.workspaces[part];
    const u32 expected = checksums::little_endian_at<u32>(start + 4 * segment.place_of_checksum(part));
    if (const u32 words = segment.stream_words(part); words == 0)
      copy_in_warp(to, from, count);
    else if (ballot(!Streams::decode(shared.table, workspace, Words(from), words, to, count)) != 0)
      return Cause::damaged;
    return Crc32c::of(to, count) == expected ? Cause::none : Cause::wrong_checksum;
  }
};

}  // namespace zf::segments
