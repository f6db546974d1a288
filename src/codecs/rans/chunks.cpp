// The codec `rans`: segments whose parts are byte streams.
#include "base/error.hpp"
#include "codecs/rans/rans.hpp"
#include "codecs/segments/segments.hpp"

namespace zipflow::detail {
namespace {

constexpr segments::Streams rans_byte_streams{
    .letter = zf::segments::rans_letter,
    .weights_for = [](const Counts& counts) { return rans::make_byte_model(counts).frequencies; },
    .encoder_for = [](const Weights& weights) -> segments::Streams::Encode {
      return std::bind_front(&rans::Encoder::encode_bytes, rans::Encoder({weights, rans::byte_precision}));
    },
    .decoder_for = [](const Weights& weights) -> segments::Streams::Decode {
      require_intact(std::ranges::max(weights) < 1U << rans::byte_precision, "one byte has all the slots");
      return std::bind_front(&rans::Decoder::decode_bytes, rans::Decoder({weights, rans::byte_precision}));
    }};

}  // namespace

ByteCodec rans_codec() {
  return segments::codec_of<rans_byte_streams>(Codec::rans, "rans",
                                               {"codecs/rans/encode_chunk.cuh", "rans::ChunkEncoder"},
                                               {"codecs/rans/decode_chunk.cuh", "rans::ChunkDecoder"});
}

}  // namespace zipflow::detail
