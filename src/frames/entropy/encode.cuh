// Encodes entropy segments (see spec.md), a warp to a stream. The warp first moves the planes to the frame
// and the symbols to shared memory. It then codes the symbols from the last, writing over those that it has
// taken, and only then knows how much of the frame to claim.
#pragma once

#include "codecs/rans/byte_encoder.cuh"
#include "frames/entropy/planes.cuh"
#include "frames/page.cuh"
#include "frames/parameters.cuh"

namespace zf::frames {

struct EntropyEncoder {
  // How far the coded words start beyond the symbols. A stream whose words catch up with them is not coded.
  static constexpr u32 head_start_words = 160;
  static constexpr u32 padding_words = unit_bytes / 4;

  struct Buffer {
    alignas(unit_bytes) u32 words[stream_elements / 4 + head_start_words + padding_words];

    ZF_INLINE u8* symbols() { return reinterpret_cast<u8*>(words); }
    ZF_INLINE Octet& octet_at(u32 element) {
      return reinterpret_cast<Octet*>(words)[element / lane_elements];
    }
  };

  struct Shared {
    rans::ByteDivisors divisors;
    Buffer buffers[block_warps];
  };

  ZF_INLINE static void encode(Shared& shared, const EncodeParameters& parameters) {
    static_assert(entropy_encode_blocks * block_warps * stream_elements == segment_bytes);
    const u32 segment = block_row();
    const auto* record = reinterpret_cast<const Record*>(parameters.frame + record_offset(segment));
    const Recipe recipe = record->recipe;
    const u32 offset = record->tables;
    if (recipe.method != Method::entropy) return;
    const u32 bytes = bytes_in_segment(parameters.raw_bytes, segment);
    const EntropyTables tables(recipe.width, offset, bytes);
    if (block_column() * block_warps >= tables.stream_count || tables.end > parameters.capacity) return;

    const u16* frequencies = parameters.choices[segment].frequencies;
    const u32 own = block_column() * block_warps + warp_index();
    const u32 stream = lesser(own, tables.stream_count - 1);
    const Span span(parameters.raw + segment * segment_bytes, bytes, parameters.frame, tables, recipe.width,
                    stream);
    prefetch_start(span);
    if (block_column() == 0) begin_tables(parameters.frame, tables, frequencies);
    shared.divisors.build(frequencies);
    barrier();
    if (own != stream) return;

    Buffer& buffer = shared.buffers[warp_index()];
    const Result result = encode_stream(shared.divisors, buffer, span);
    const u32 position = append(parameters, buffer, result.words) / unit_bytes;
    if (lane_index() == 0) {
      rans::store_octet(parameters.frame + tables.streams + stream * sizeof(StreamPlace),
                        {{position, result.coded ? result.words.size() : 0}});
    }
  }

 private:
  using Span = StreamSpan<const u8, u8>;

  struct Result {
    Range words;  // of the buffer
    bool coded;
  };

  // How many rounds a warp loads before it waits, if they fit a lane's registers.
  static constexpr u32 most_batch = 8;
  static constexpr u32 most_lane_bytes = 128;

  // These arrive while the table is built. More would push other warps' bytes out of the cache.
  ZF_INLINE static void prefetch_start(const Span& span) {
    constexpr u32 line_bytes = 128;
    const u32 end = lesser(span.count * span.width, 2 * warp_size * line_bytes);
    ZF_NO_UNROLL
    for (u32 byte = lane_index() * line_bytes; byte < end; byte += warp_size * line_bytes)
      prefetch(span.raw + byte);
  }

  // Writes the frequencies, and the padding that follows the streams' places.
  ZF_INLINE static void begin_tables(u8* frame, const EntropyTables& tables, const u16* frequencies) {
    static_assert(block_threads == rans::byte_alphabet / 2);
    store(reinterpret_cast<u32*>(frame + tables.frequencies) + thread_index(),
          load(reinterpret_cast<const u32*>(frequencies) + thread_index()));
    if (thread_index() == 0 && tables.stream_count % 2 != 0)
      rans::store_octet(frame + tables.planes - sizeof(StreamPlace), {});
  }

  // Coding destroys the symbols, so they are fetched again if it does not pay.
  ZF_INLINE static Result encode_stream(const rans::ByteDivisors& divisors, Buffer& buffer,
                                        const Span& span) {
    ZF_NO_UNROLL
    for (bool again = false;; again = true) {
      warp_barrier();
      const u32 whole = span.whole(most_batch * round_elements);
      with_fixed_width(span.width, [&](auto width) { split_rounds<width.value>(span, whole, buffer); });
      split_bytewise(span, whole, buffer);
      warp_barrier();
      if (again) return {{0, span.padded / 4}, false};
      const Range words = code(divisors, buffer, span.padded);
      if (words.size() != 0) return {words, true};
    }
  }

  template <u32 Width>
  ZF_INLINE static void split_rounds(const Span& span, u32 end, Buffer& buffer) {
    constexpr u32 batch = lesser(most_batch, most_lane_bytes / (lane_elements * Width));
    ZF_NO_UNROLL
    for (u32 first = 0; first < end; first += batch * round_elements) {
      const u32 element = first + lane_index() * lane_elements;
      Planes<Width> rounds[batch];
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k)
        rounds[k].read_elements(span.raw + element * Width + k * round_elements * Width);
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) {
        rounds[k].split();
        ZF_UNROLL
        for (u32 plane = 0; plane + 1 < Width; ++plane)
          rans::store_octet(span.in_plane(plane, element) + k * round_elements, rounds[k].of[plane]);
        buffer.octet_at(element + k * round_elements) = rounds[k].symbols();
      }
    }
  }

  // The padding repeats the last element, whose symbol is likelier than most to be a cheap one.
  ZF_INLINE static void split_bytewise(const Span& span, u32 first, Buffer& buffer) {
    ZF_NO_UNROLL
    for (u32 element = first + lane_index(); element < span.padded; element += warp_size) {
      const u8* in = span.raw + lesser(element, span.count - 1) * span.width;
      u32 top = load(in + span.width - 1);
      ZF_NO_UNROLL
      for (u32 plane = 0; plane + 1 < span.width; ++plane) {
        u32 byte = load(in + plane);
        if (plane + 2 == span.width) exchange_highest_bits(top, byte);
        store_low_byte(span.in_plane(plane, element), byte);
      }
      buffer.symbols()[element] = top;
    }
  }

  // Returns no words unless they are fewer than the symbols took.
  ZF_INLINE static Range code(const rans::ByteDivisors& divisors, Buffer& buffer, u32 symbols) {
    const u32 end = symbols / 4 + head_start_words;
    rans::ByteEncoder encoder(divisors, buffer.words, end);
    ZF_NO_UNROLL
    for (u32 first = symbols; first != 0;) {
      first -= round_elements;
      if (encoder.begin() < first / 4 + rans::max_round_words) return {};
      const Octet octet = buffer.octet_at(first + lane_index() * lane_elements);
      warp_barrier();
      encoder.prepend(octet);
    }
    if (encoder.begin() <= head_start_words + rans::byte_state_words) return {};
    encoder.prepend_states();
    if (lane_index() < padding_words) buffer.words[end + lane_index()] = 0;
    warp_barrier();
    return {encoder.begin(), end};
  }

  // Claims whole units of the frame, and returns their offset.
  ZF_INLINE static u32 append(const EncodeParameters& parameters, const Buffer& buffer, Range words) {
    const u32 bytes = padded(words.size() * 4);
    u32* size = &reinterpret_cast<Header*>(parameters.frame)->size;
    const u32 offset = shuffle(lane_index() == 0 ? atomic_add(size, bytes) : 0, 0);
    if (offset + bytes > parameters.capacity) return offset;
    u32* out = reinterpret_cast<u32*>(parameters.frame + offset);
    const u32* in = buffer.words + words.begin;
    ZF_UNROLL_BY(4)
    for (u32 word = lane_index(); word < bytes / 4; word += warp_size) store(out + word, in[word]);
    return offset;
  }
};

ZF_INLINE void encode_entropy(const EncodeParameters& parameters) {
  ZF_SHARED EntropyEncoder::Shared shared;
  if (!is_cancelled(parameters, block_row())) EntropyEncoder::encode(shared, parameters);
}

}  // namespace zf::frames
