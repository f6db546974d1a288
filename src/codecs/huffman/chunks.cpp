// The codec `huffman`: segments whose parts are streams, end to end.
#include "base/error.hpp"
#include "codecs/huffman/huffman.hpp"
#include "codecs/huffman/parts.cuh"
#include "codecs/segments/segments.hpp"

namespace zipflow::detail {
namespace huffman {
namespace {

using zf::huffman::part_longest;
using zf::huffman::part_space;
using zf::huffman::stream_bytes;

static_assert(stream_bytes <= max_symbols);

void encode_part(const Encoder& encoder, std::span<const u8> bytes, Array<u32>& words) {
  std::array<u16, stream_bytes> symbols;
  while (!bytes.empty()) {
    const u32 count = std::min<u64>(bytes.size(), stream_bytes);
    std::copy_n(bytes.begin(), count, symbols.begin());
    encoder.encode(std::span(symbols).first(count), std::min(count, max_lanes), words);
    bytes = bytes.subspan(count);
  }
}

void decode_part(const Decoder& decoder, std::span<const u32> words, std::span<u8> bytes) {
  constexpr const char* cause = "Huffman streams do not fill their part";
  std::array<u32, stream_bytes> symbols;
  while (!bytes.empty()) {
    const u32 count = std::min<u64>(bytes.size(), stream_bytes);
    const u32 lanes = std::min(count, max_lanes);
    const u32 size = stream_words(words, lanes);
    require_intact(size <= words.size(), cause);
    decoder.decode(words.first(size), lanes, std::span(symbols).first(count));
    std::copy_n(symbols.begin(), count, bytes.begin());
    words = words.subspan(size);
    bytes = bytes.subspan(count);
  }
  require_intact(words.empty(), cause);
}

constexpr segments::Streams part_streams{
    .letter = zf::segments::huffman_letter,
    .weights_for = [](const Counts& counts) { return complete_weights(counts, part_longest); },
    .encoder_for = [](const Weights& weights) -> segments::Streams::Encode {
      return std::bind_front(encode_part, Encoder({weights, part_longest, part_space}));
    },
    .decoder_for = [](const Weights& weights) -> segments::Streams::Decode {
      return std::bind_front(decode_part, Decoder({weights, part_longest, part_space}));
    }};

}  // namespace
}  // namespace huffman

ByteCodec huffman_codec() {
  return segments::codec_of<huffman::part_streams>(
      Codec::huffman, "huffman", {"codecs/huffman/encode_chunk.cuh", "huffman::ChunkEncoder"},
      {"codecs/huffman/decode_chunk.cuh", "huffman::ChunkDecoder"});
}

}  // namespace zipflow::detail
