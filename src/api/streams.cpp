#include "zipflow/streams.hpp"

#include "base/error.hpp"
#include "device/nvtx.hpp"
#include "streams/streams.hpp"

namespace zipflow {

using namespace detail;

namespace {

// Errors do not name the call, since those of the callbacks must come out as they were thrown.
template <class Work>
StreamReport run_stream(const char* call, std::optional<Codec> codec, const ByteReader& read,
                        const ByteWriter& write, const Work& work) {
  constexpr std::array stream_codecs{Codec::gzip, Codec::zlib, Codec::zstd, Codec::lz4_frame,
                                     Codec::snappy_framed};
  const NvtxRange range(call);
  if (codec && std::ranges::count(stream_codecs, *codec) == 0) {
    fail(ErrorCode::invalid_argument, "{} has no streams; use gzip, zlib, zstd, lz4_frame or snappy_framed",
         codec_name(*codec));
  }
  if (!read || !write) fail(ErrorCode::invalid_argument, "a stream needs a reader and a writer");
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "out of memory");
  }
}

}  // namespace

StreamReport encode_stream(Codec codec, const ByteReader& read, const ByteWriter& write,
                           const StreamOptions& options) {
  return run_stream("encode_stream", codec, read, write,
                    [&] { return streams::encode(codec, read, write, options); });
}

StreamReport decode_stream(std::optional<Codec> codec, const ByteReader& read, const ByteWriter& write,
                           const StreamOptions& options) {
  return run_stream("decode_stream", codec, read, write,
                    [&] { return streams::decode(codec, read, write, options); });
}

}  // namespace zipflow
