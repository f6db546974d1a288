// The C functions of the standard byte codecs.
#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

CodecOptions codec_options(const zipflow_codec_options* given) {
  const zipflow_codec_options options = read_struct(given);
  return {.device = from_c(options.device),
          .stream = options.stream,
          .level = options.level != nullptr ? std::optional(*options.level) : std::nullopt,
          .threads = options.threads,
          .scratch_limit = options.scratch_limit,
          .allocator = held_if_any(options.allocator),
          .chunk_bytes = options.chunk_bytes};
}

zipflow_status start_chunks(decltype(encode_chunks) code, zipflow_codec codec, const zipflow_chunk* chunks,
                            u64 count, const zipflow_codec_options* options, zipflow_coding** coding,
                            zipflow_error* error) {
  return produce(coding, "coding", error, [&] {
    std::vector<ByteChunk> spans;
    for (const zipflow_chunk& chunk : items_at(chunks, count, "chunks")) {
      spans.push_back({bytes_at(chunk.input, chunk.input_bytes, "input"),
                       bytes_at(chunk.output, chunk.output_bytes, "output")});
    }
    return new zipflow_coding{code(static_cast<Codec>(codec), spans, codec_options(options))};
  });
}

zipflow_chunk_result chunk_result_in_c(const ChunkResult& result) {
  if (!result.error) return {.size = result.size, .cause = ""};
  return {.status = static_cast<zipflow_status>(*result.error), .cause = result.cause.data()};
}

}  // namespace

zipflow_status zipflow_codec_parse(const char* name, zipflow_codec* codec, zipflow_error* error) {
  return produce(codec, "codec", error,
                 [&] { return static_cast<zipflow_codec>(parse_codec(required(name, "name"))); });
}

zipflow_status zipflow_codec_name(zipflow_codec codec, const char** name, zipflow_error* error) {
  return produce(name, "name", error, [&] { return codec_name(static_cast<Codec>(codec)).data(); });
}

zipflow_status zipflow_encoded_bound(zipflow_codec codec, uint64_t input_bytes, uint64_t* bytes,
                                     zipflow_error* error) {
  return produce(bytes, "bytes", error,
                 [&] { return encoded_bound(static_cast<Codec>(codec), input_bytes); });
}

zipflow_status zipflow_encode_chunks(zipflow_codec codec, const zipflow_chunk* chunks, uint64_t count,
                                     const zipflow_codec_options* options, zipflow_coding** coding,
                                     zipflow_error* error) {
  return start_chunks(encode_chunks, codec, chunks, count, options, coding, error);
}

zipflow_status zipflow_decode_chunks(zipflow_codec codec, const zipflow_chunk* chunks, uint64_t count,
                                     const zipflow_codec_options* options, zipflow_coding** coding,
                                     zipflow_error* error) {
  return start_chunks(decode_chunks, codec, chunks, count, options, coding, error);
}

zipflow_status zipflow_coding_is_done(const zipflow_coding* coding, int32_t* is_done, zipflow_error* error) {
  return produce(is_done, "is_done", error, [&] { return held_by(coding, "coding").is_done() ? 1 : 0; });
}

zipflow_status zipflow_coding_wait(const zipflow_coding* coding, zipflow_chunk_result* results,
                                   uint64_t count, zipflow_error* error) {
  return guarded(error, [&] {
    const std::span room = items_at(results, count, "results");
    std::ranges::fill(room, zipflow_chunk_result{});
    const std::span<const ChunkResult> each = held_by(coding, "coding").wait();
    if (each.size() != count)
      fail(ErrorCode::invalid_argument, "'count' is {}, and the batch has {} chunks", count, each.size());
    std::ranges::transform(each, room.begin(), chunk_result_in_c);
  });
}

void zipflow_coding_release(zipflow_coding* coding) { delete coding; }

zipflow_status zipflow_encoded_buffer_bound(zipflow_codec codec, uint64_t input_bytes,
                                            const zipflow_codec_options* options, uint64_t* bytes,
                                            zipflow_error* error) {
  return produce(bytes, "bytes", error, [&] {
    return encoded_buffer_bound(static_cast<Codec>(codec), input_bytes, codec_options(options));
  });
}

zipflow_status zipflow_encode_buffer(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                     void* output, uint64_t output_bytes,
                                     const zipflow_codec_options* options, uint64_t* encoded_bytes,
                                     zipflow_error* error) {
  return produce(encoded_bytes, "encoded_bytes", error, [&] {
    return encode_buffer(static_cast<Codec>(codec), bytes_at(input, input_bytes, "input"),
                         bytes_at(output, output_bytes, "output"), codec_options(options));
  });
}

zipflow_status zipflow_decode_buffer(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                     void* output, uint64_t output_bytes,
                                     const zipflow_codec_options* options, uint64_t* decoded_bytes,
                                     zipflow_error* error) {
  return produce(decoded_bytes, "decoded_bytes", error, [&] {
    return decode_buffer(static_cast<Codec>(codec), bytes_at(input, input_bytes, "input"),
                         bytes_at(output, output_bytes, "output"), codec_options(options));
  });
}

zipflow_status zipflow_decoded_size(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                    const zipflow_codec_options* options, uint64_t* bytes,
                                    zipflow_error* error) {
  return produce(bytes, "bytes", error, [&] {
    return decoded_size(static_cast<Codec>(codec), bytes_at(input, input_bytes, "input"),
                        codec_options(options))
        .value_or(ZIPFLOW_SIZE_UNSTATED);
  });
}
