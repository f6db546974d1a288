// Encodes a chunk of segments (see spec.md), which are the portions of a relay. Each warp counts the bytes of
// a part, the block makes a model of them all, and each warp codes its part into scratch. Only then is it
// known where the parts go. A codec's `Streams` has
//
//   static constexpr char letter;
//   struct Table, Scratch, Workspace;   in shared memory: for a segment, for building that, and for a warp
//   static void build(Table&, Scratch&, Model&, const u32* counts, u32 total);
//   static Range encode(const Table&, Workspace&, const u8* bytes, u32 count, u32* room, u32 limit);
//
// The block calls `build`, and a barrier follows. A warp calls `encode`, with room for `limit` words and
// `spare_room_words` more. It says which of them hold the stream: fewer than `limit`, or else none.
#pragma once

#include "codecs/checksums/crc.cuh"
#include "codecs/copy.cuh"
#include "codecs/relay.cuh"
#include "codecs/segments/model.cuh"
#include "simt/block.cuh"

namespace zf::segments {

template <class Streams>
class Encoder {
 public:
  using Checksum = NoChecksum;

  struct Shared {
    typename Streams::Table table;
    u32 counts[alphabet];
    Model model;
    PackedModel packed;
    u32 stream_words[segment_parts];
    union {
      typename Streams::Scratch scratch;
      typename Streams::Workspace workspaces[segment_parts];
    };
  };

  ZF_INLINE static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink,
                               Relay<Checksum>& relay) {
    if (sink.capacity < chunk_header_bytes) return {Cause::too_small};
    u32 begin = relay.take();
    if (begin == 0) store_header(sink.bytes, signature(Streams::letter), source.size);
    if (source.size == 0) return {Cause::none, chunk_header_bytes};
    ZF_NO_UNROLL
    for (; begin < source.size; begin = relay.take()) {
      const Source raw{source.bytes + begin, lesser(source.size - begin, segment_bytes)};
      Part part(raw);
      const Segment segment = encode_segment(shared, reinterpret_cast<u32*>(scratch), raw.size, part);
      const u32 start = chunk_header_bytes + relay.pass({segment.size(), 0});
      if (start + segment.size() > sink.capacity) return {Cause::too_small};
      write_segment(shared, segment, part, sink.bytes + start);
      if (begin + raw.size == source.size) return {Cause::none, start + segment.size()};
    }
    return left_to_others;
  }

 private:
  static_assert(segment_bytes == relay_portion_bytes);

  // A warp's.
  struct Part {
    ZF_INLINE explicit Part(Source segment)
        : index(warp_index()),
          raw{segment.bytes + lesser(index * part_bytes, segment.size),
              Segment{segment.size}.bytes_of(index)} {}

    u32 index;
    Source raw;
    u32 checksum = 0;
    const u32* stream = nullptr;
  };

  // Both a chunk's header and a segment's are a word and a double word.
  ZF_INLINE static void store_header(u8* out, u32 first, u64 rest) {
    const u32 word = thread_index();
    if (word < segment_header_words)
      store_word(out, word, word == 0 ? first : static_cast<u32>(rest >> 32 * (word - 1)));
  }

  // Leaves the model in shared memory, and each coded part in scratch.
  ZF_INLINE static Segment encode_segment(Shared& shared, u32* scratch, u32 size, Part& part) {
    Segment segment{size};
    const u32 index = part.index;
    for (u32 symbol = thread_index(); symbol < alphabet; symbol += block_threads) shared.counts[symbol] = 0;
    barrier();
    part.checksum = count_and_sum(shared.counts, part.raw);
    barrier();
    Streams::build(shared.table, shared.scratch, shared.model, shared.counts, size);
    barrier();
    segment.model_words = shared.packed.pack(shared.model);

    Range words{};
    if (part.raw.size != 0) {
      u32* room = in_global_memory(scratch + index * room_words);
      words = Streams::encode(shared.table, shared.workspaces[index], part.raw.bytes, part.raw.size, room,
                              segment.stored_words(index));
      part.stream = room + words.begin;
    }
    if (lane_index() == 0) shared.stream_words[index] = words.size();
    barrier();
    ZF_UNROLL
    for (u32 k = 0; k < segment_parts; ++k) segment.stream_sizes |= u64{shared.stream_words[k]} << 16 * k;
    return segment.or_stored();
  }

  ZF_INLINE static void write_segment(const Shared& shared, Segment segment, const Part& part, u8* start) {
    store_header(start, segment.model_words, segment.stream_sizes);
    for (u32 word = thread_index(); word < segment.model_words; word += block_threads)
      store_word(start, segment_header_words + word, shared.packed.words[word]);
    if (part.raw.size != 0) write_part(segment, part, start);
  }

  // A card's blocks hold more than its cache does, so each reading of the bytes comes from memory.
  ZF_INLINE static u32 count_and_sum(u32* counts, Source raw) {
    if (lane_index() * far_line_bytes < raw.size) prefetch(raw.bytes + lane_index() * far_line_bytes);
    const u32 odd_byte = checksums::AlignedParts(raw.bytes, raw.size).odd_byte();
    if (odd_byte < raw.size) atomic_increment(counts + load(raw.bytes + odd_byte));
    return Crc32c::of(raw.bytes, raw.size, [&](Unit unit) { count_unit(counts, unit); });
  }

  ZF_INLINE static void count_unit(u32* counts, Unit unit) {
    ZF_UNROLL
    for (u32 k = 0; k < unit_bytes; ++k) atomic_increment(counts + (unit.words[k / 4] >> 8 * (k % 4) & 0xff));
  }

  ZF_INLINE static void write_part(Segment segment, const Part& part, u8* start) {
    const u32 words = segment.stream_words(part.index);
    const Source from = words == 0 ? part.raw : Source{reinterpret_cast<const u8*>(part.stream), 4 * words};
    u8* to = start + 4 * segment.place_of(part.index);
    copy_in_warp(to, from.bytes, from.size);
    if (lane_index() < (0 - from.size) % 4) store(to + from.size + lane_index(), u8{0});
    if (lane_index() == 0) store_word(start, segment.place_of_checksum(part.index), part.checksum);
  }
};

}  // namespace zf::segments
