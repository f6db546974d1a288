// One large buffer as one standard stream, through batches of its chunks.
#pragma once

#include "codecs/byte_codec.hpp"

namespace zipflow::detail::batches {

u64 buffer_bound(const ByteCodec& codec, u64 input_bytes, const CodecOptions& options);
u64 encode_whole(const ByteCodec& codec, ByteChunk buffer, const CodecOptions& options);
u64 decode_whole(const ByteCodec& codec, ByteChunk buffer, const CodecOptions& options);
std::optional<u64> stated_size(const ByteCodec& codec, std::span<const std::byte> input, Stream stream);

// The size, or else it throws the error.
u64 size_or_throw(const ChunkResult& result);

}  // namespace zipflow::detail::batches
