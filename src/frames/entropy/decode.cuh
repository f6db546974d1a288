// Decodes entropy segments (see spec.md). A block builds the segment's table, and each warp then takes a
// stream. Whatever the frame claims, nothing outside it is read.
#pragma once

#include "codecs/rans/bytes.cuh"
#include "frames/entropy/planes.cuh"

namespace zf::frames {

struct EntropyDecoder {
  struct Shared {
    rans::ByteTable table;
    union {
      rans::ByteTable::Scratch scratch;
      rans::ByteWindow windows[block_warps];
    };
  };

  // Called by a block for each page of the segment, of which the first few do all the work.
  ZF_INLINE static void decode(Block& block, Shared& shared, const u8* frame, u32 size, u32 width, u32 tables,
                               u32 page, u8* raw, u32 bytes) {
    const EntropyTables layout(width, tables, bytes);
    if (page * block_warps >= layout.stream_count) return;
    block.require(tables % unit_bytes == 0 && tables <= size && layout.end - tables <= size - tables);
    if (block.failed()) return;

    const u32 own = page * block_warps + warp_index();
    const u32 stream = lesser(own, layout.stream_count - 1);
    const Span span(raw, bytes, frame, layout, width, stream);
    const Octet entry = rans::load_octet(frame + layout.streams + stream * sizeof(StreamPlace));
    const StreamPlace place{entry.words[0], entry.words[1]};
    prefetch_start(frame, size, layout, place, span);

    const auto* frequencies = reinterpret_cast<const u16*>(frame + layout.frequencies);
    block.require(shared.table.build(shared.scratch, frequencies));
    if (block.failed()) return;
    barrier();
    if (own != stream) return;
    block.check(lies_within(place, span.padded, size) && decode_stream(shared, frame, place, span));
  }

 private:
  using Span = StreamSpan<u8, const u8>;

  static_assert(block_threads == rans::byte_alphabet / 2);

  // The first bytes of the plane and the stream arrive while the table is built.
  ZF_INLINE static void prefetch_start(const u8* frame, u32 size, const EntropyTables& layout,
                                       StreamPlace place, const Span& span) {
    prefetch(frame + layout.frequencies + thread_index() * sizeof(u32));
    if (span.width > 1) prefetch(span.in_plane(0, lesser(lane_index() * unit_bytes, span.padded - 1)));
    prefetch(frame + lesser((place.position + 4 * lane_index()) * unit_bytes, size - 1));
  }

  ZF_INLINE static bool lies_within(StreamPlace place, u32 symbols, u32 size) {
    const u32 words = place.words == 0 ? symbols / 4 : place.words;
    const u32 units = size / unit_bytes;
    return words >= rans::byte_state_words && place.position <= units &&
           words <= (units - place.position) * 4;
  }

  ZF_INLINE static bool decode_stream(Shared& shared, const u8* frame, StreamPlace place, const Span& span) {
    const u8* stream = frame + place.position * unit_bytes;
    const bool coded = place.words != 0;
    rans::ByteDecoder decoder(shared.table, shared.windows[warp_index()],
                              reinterpret_cast<const u32*>(stream),
                              greater(place.words, rans::byte_state_words));
    const auto symbols_at = [&](u32 element) {
      return coded ? decoder.next_octet() : rans::load_octet(stream + element);
    };
    const u32 whole = span.whole(round_elements);
    with_fixed_width(span.width, [&](auto width) { write_rounds<width.value>(span, whole, symbols_at); });
    ZF_NO_UNROLL
    for (u32 first = whole; first < span.padded; first += round_elements)
      write_bytewise(span, first, symbols_at(first + lane_index() * lane_elements));
    return !coded || decoder.ended();
  }

  template <u32 Width, class SymbolsAt>
  ZF_INLINE static void write_rounds(const Span& span, u32 end, const SymbolsAt& symbols_at) {
    // A round is over before memory answers, but the cache has no room for much more.
    constexpr u32 ahead = (Width == 2 ? 2 : 1) * round_elements;
    // Planes load while symbols decode, but seven would take more registers than the kernel has.
    constexpr bool loads_late = Width == 8;
    ZF_NO_UNROLL
    for (u32 first = 0; first < end; first += round_elements) {
      const u32 element = first + lane_index() * lane_elements;
      Planes<Width> planes;
      if (loads_late) planes.symbols() = symbols_at(element);
      ZF_UNROLL
      for (u32 plane = 0; plane + 1 < Width; ++plane)
        planes.of[plane] = rans::load_octet(span.in_plane(plane, element));
      if (first + ahead < end) {
        ZF_UNROLL
        for (u32 plane = 0; plane + 1 < Width; ++plane) prefetch(span.in_plane(plane, element) + ahead);
      }
      if (!loads_late) planes.symbols() = symbols_at(element);
      planes.merge();
      planes.write_elements(span.raw + element * Width);
    }
  }

  // One round. Adjacent lanes take adjacent elements.
  ZF_INLINE static void write_bytewise(const Span& span, u32 first, Octet symbols) {
    ZF_NO_UNROLL
    for (u32 row = 0; row < round_elements; row += warp_size) {
      const u32 owner = (row + lane_index()) / lane_elements;
      u32 top = pick_bytes(shuffle(symbols.words[0], owner), shuffle(symbols.words[1], owner),
                           lane_index() % lane_elements);
      const u32 element = first + row + lane_index();
      if (element >= span.count) continue;
      u8* out = span.raw + element * span.width;
      ZF_NO_UNROLL
      for (u32 plane = 0; plane + 1 < span.width; ++plane) {
        u32 byte = load(span.in_plane(plane, element));
        if (plane + 2 == span.width) exchange_highest_bits(top, byte);
        store_low_byte(out + plane, byte);
      }
      store_low_byte(out + span.width - 1, top);
    }
  }
};

}  // namespace zf::frames
