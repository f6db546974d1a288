#include "zipflow/codecs.hpp"

#include "base/error.hpp"
#include "batches/batch.hpp"
#include "batches/buffers.hpp"
#include "device/nvtx.hpp"

namespace zipflow {

using namespace detail;

namespace {

// Errors and a profiler's range name the call.
template <class Work>
auto with_codec(const char* call, Codec id, const Work& work) {
  const NvtxRange range(call);
  return at_place([&] { return call; }, [&] { return work(byte_codec(id)); });
}

// An automatic device must not fail because a GPU is full. With no scratch to spare, it becomes the CPU.
template <class Work>
auto with_any_memory(CodecOptions options, const Work& work) {
  try {
    return work(options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || options.device.kind != Device::Kind::automatic) throw;
  }
  options.scratch_limit = 1;
  return work(options);
}

// No bound then overflows.
u64 boundable(u64 input_bytes) {
  if (input_bytes > u64{1} << 60)
    fail(ErrorCode::unsupported, "an input of {} bytes is too large", input_bytes);
  return input_bytes;
}

CodecOptions without_level(CodecOptions options) {
  options.level.reset();
  return options;
}

}  // namespace

std::string_view codec_name(Codec codec) { return byte_codec(codec).name; }

Codec parse_codec(std::string_view name) {
  std::string names;
  for (const ByteCodec& codec : all_byte_codecs()) {
    if (codec.name == name) return codec.id;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", codec.name);
  }
  fail(ErrorCode::invalid_argument, "there is no codec {}; use one of {}", in_quotes(name), names);
}

bool ChunkResults::is_done() const { return state_->is_done(); }
std::span<const ChunkResult> ChunkResults::wait() const& { return state_->wait(); }

std::size_t encoded_bound(Codec codec, std::size_t input_bytes) {
  return byte_codec(codec).bound(boundable(input_bytes));
}

ChunkResults encode_chunks(Codec codec, std::span<const ByteChunk> chunks, const CodecOptions& options) {
  return with_codec("encode_chunks", codec, [&](const ByteCodec& found) {
    batches::require_level(found, options.level);
    return with_any_memory(options, [&](const CodecOptions& tried) {
      return ChunkResults(batches::code_batch({found, Coding::encode, tried}, chunks));
    });
  });
}

ChunkResults decode_chunks(Codec codec, std::span<const ByteChunk> chunks, const CodecOptions& options) {
  return with_codec("decode_chunks", codec, [&](const ByteCodec& found) {
    return with_any_memory(without_level(options), [&](const CodecOptions& tried) {
      return ChunkResults(batches::code_batch({found, Coding::decode, tried}, chunks));
    });
  });
}

std::size_t encoded_buffer_bound(Codec codec, std::size_t input_bytes, const CodecOptions& options) {
  return batches::buffer_bound(byte_codec(codec), boundable(input_bytes), options);
}

std::size_t encode_buffer(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                          const CodecOptions& options) {
  return with_codec("encode_buffer", codec, [&](const ByteCodec& found) {
    batches::require_level(found, options.level);
    return with_any_memory(options, [&](const CodecOptions& tried) {
      return batches::encode_whole(found, {input, output}, tried);
    });
  });
}

std::size_t decode_buffer(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                          const CodecOptions& options) {
  return with_codec("decode_buffer", codec, [&](const ByteCodec& found) {
    return with_any_memory(without_level(options), [&](const CodecOptions& tried) {
      return batches::decode_whole(found, {input, output}, tried);
    });
  });
}

std::optional<std::size_t> decoded_size(Codec codec, std::span<const std::byte> input,
                                        const CodecOptions& options) {
  return with_codec("decoded_size", codec, [&](const ByteCodec& found) {
    return batches::stated_size(found, input, options.stream);
  });
}

}  // namespace zipflow
