// A stream's pieces decode as batches, and what its framing does not account for as one more chunk. If any of
// that fails, the framing may only have misled, so the whole stream as one chunk has the last word.
#include "base/error.hpp"
#include "batches/batch.hpp"
#include "batches/buffers.hpp"
#include "batches/framing.hpp"

namespace zipflow::detail::batches {
namespace {

// No format here does better: four bytes of Zstandard stand for 128 KiB.
constexpr u64 most_ratio = 32 * kibibyte;

// It saturates, since sizes may lie.
u64 decoded_bytes(const Outline& outline) {
  u64 total = 0;
  for (const Piece& piece : outline.pieces) total += std::min(piece.decoded_size, ~u64{0} - total);
  return total;
}

ChunkResult decode_one(const ByteCodec& codec, ByteChunk chunk, const CodecOptions& options) {
  return code_batch({codec, Coding::decode, options}, {&chunk, 1})->wait()[0];
}

// One warp could take minutes to go far into a stream.
ChunkResult decode_serially(const ByteCodec& codec, ByteChunk buffer, CodecOptions options) {
  if (options.device.kind == Device::Kind::cuda) options.device = {};
  return decode_one(codec, buffer, options);
}

// Whether each has the size that it should.
bool decode_pieces(const Outline& outline, ByteChunk buffer, const CodecOptions& options) {
  std::map<const ByteCodec*, std::vector<ByteChunk>> batches;
  u64 written = 0;
  for (const Piece& piece : outline.pieces) {
    batches[piece.codec].push_back(
        {buffer.input.subspan(piece.start, piece.size), buffer.output.subspan(written, piece.decoded_size)});
    written += piece.decoded_size;
  }
  const auto fills = [](const ChunkResult& result, const ByteChunk& chunk) {
    return !result.error && result.size == chunk.output.size();
  };
  return std::ranges::all_of(batches, [&](const auto& batch) {
    const auto& [codec, chunks] = batch;
    return std::ranges::equal(code_batch({*codec, Coding::decode, options}, chunks)->wait(), chunks, fills);
  });
}

}  // namespace

std::optional<u64> stated_size(const ByteCodec& codec, std::span<const std::byte> input, Stream stream) {
  const ByteChunk buffer{input};
  StreamWindow window(input, MemoryMap({&buffer, 1}), stream);
  const Outline outline = outline_of(codec.id, window);
  if (input.empty() || outline.end != input.size()) return {};
  const u64 stated = decoded_bytes(outline);
  return stated / most_ratio <= input.size() ? std::optional(stated) : std::nullopt;
}

u64 decode_whole(const ByteCodec& codec, ByteChunk buffer, const CodecOptions& options) {
  const MemoryMap map({&buffer, 1});
  if (options.device.kind != Device::Kind::automatic) map.require_reach(options.device.resolve());
  StreamWindow window(buffer.input, map, options.stream);
  const Outline outline = outline_of(codec.id, window);
  const u64 stated = decoded_bytes(outline);
  if (outline.end == 0) return size_or_throw(decode_one(codec, buffer, options));
  const bool is_possible = stated / most_ratio <= buffer.input.size();
  // Only gzip states sizes outside the format, where a sound stream may have wrong ones.
  if (codec.id == Codec::gzip && (!is_possible || stated > buffer.output.size())) {
    const ChunkResult whole = decode_serially(codec, buffer, options);
    if (!whole.error) return whole.size;
  }
  require_intact(is_possible, "the stream states a size that it cannot have");
  if (stated > buffer.output.size())
    fail(ErrorCode::too_small, "the output has {} bytes, and the stream states {}", buffer.output.size(),
         stated);
  if (decode_pieces(outline, buffer, options)) {
    if (outline.end == buffer.input.size()) return stated;
    const ChunkResult rest =
        decode_one(codec, {buffer.input.subspan(outline.end), buffer.output.subspan(stated)}, options);
    if (!rest.error) return stated + rest.size;
  }
  return size_or_throw(decode_serially(codec, buffer, options));
}

}  // namespace zipflow::detail::batches
