// The chunks of the codecs `rans` and `huffman`, on the CPU. See spec.md.
#pragma once

#include <functional>

#include "codecs/byte_codec.hpp"
#include "codecs/segments/layout.cuh"
#include "codecs/weights.hpp"

namespace zipflow::detail::segments {

inline constexpr u32 block_threads = zf::segments::segment_parts * zf::warp_size;

// What a codec brings. Making a decoder and calling it throw `corrupt` for a damaged model or stream.
struct Streams {
  using Encode = std::function<void(std::span<const u8> bytes, Array<u32>& words)>;
  using Decode = std::function<void(std::span<const u32> words, std::span<u8> bytes)>;

  char letter;
  Weights (*weights_for)(const Counts& counts);
  Encode (*encoder_for)(const Weights& weights);
  Decode (*decoder_for)(const Weights& weights);
};

u64 bound(u64 input_size);
u64 encoder_scratch_bytes(u64 input_size);

Outcome encode(const Streams& streams, std::span<const u8> input, std::span<u8> output);
Outcome decode(const Streams& streams, std::span<const u8> input, std::span<u8> output);

template <const Streams& Own>
ByteCodec codec_of(Codec id, std::string_view name, DeviceCoder encoder, DeviceCoder decoder) {
  encoder.threads = decoder.threads = block_threads;
  decoder.resident_blocks = 12;  // which leaves enough registers, and is what sm_86 can hold
  decoder.portion_bytes = zf::segments::segment_bytes;
  encoder.scratch_bytes = encoder_scratch_bytes;
  encoder.portion_bytes = zf::relay_portion_bytes;
  encoder.relay_scratch_bytes = encoder_scratch_bytes(zf::relay_portion_bytes);
  return {
      .id = id,
      .name = name,
      .bound = bound,
      .encode = [](std::span<const u8> input, std::span<u8> output,
                   int) { return encode(Own, input, output); },
      .decode = [](std::span<const u8> input, std::span<u8> output) { return decode(Own, input, output); },
      .encoder = encoder,
      .decoder = decoder};
}

}  // namespace zipflow::detail::segments
