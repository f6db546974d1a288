// The standard byte codecs, on many chunks at once, on CPU threads or a GPU. Either reads what the other
// wrote, and so do the formats' own libraries. Any input is safe to decode.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "zipflow/device.hpp"
#include "zipflow/error.hpp"

namespace zipflow {

// The numbers never change.
enum class Codec {
  lz4_block = 1,
  lz4_frame = 2,
  snappy_raw = 3,
  snappy_framed = 4,
  deflate = 5,
  zlib = 6,
  gzip = 7,
  zstd = 8,
  rans = 9,  // these two are ZipFlow's own
  huffman = 10,
};

// As it is spelled above. The text lasts for good, and a NUL follows it.
std::string_view codec_name(Codec codec);
Codec parse_codec(std::string_view name);

// At any address and of any size. No output may overlap another, or any input.
struct ByteChunk {
  std::span<const std::byte> input;
  std::span<std::byte> output;
};

struct ChunkResult {
  // `too_small`, `corrupt` or `unsupported`. The output then holds anything, and no other chunk is affected.
  std::optional<ErrorCode> error;
  std::string_view cause;  // of the error; it lasts for good
  std::size_t size = 0;    // that was written, if there is no error
};

struct CodecOptions {
  // One that is named must be able to address every chunk; a GPU can address pinned memory too.
  // Automatic: the side that should finish first, with the chunks copied there and back if need be.
  Device device;
  Stream stream = nullptr;
  // For encoding on the CPU, as the format's library counts. A GPU has one level, so with this an automatic
  // device is the CPU.
  std::optional<int> level;
  // On the CPU. 0 uses every core.
  unsigned threads = 0;
  // The most working memory that a GPU may take. With less than it could use, it works in waves, and with
  // less than one chunk needs it throws `out_of_memory`. 0 sets no limit.
  std::size_t scratch_limit = 0;
  // For that memory. If null: the driver's stream-ordered pool.
  std::shared_ptr<Allocator> allocator;
  // What `encode_buffer` cuts its input into: 1 KiB to 1 GiB. 0 is 64 KiB.
  std::size_t chunk_bytes = 0;
};

namespace detail {
struct PendingChunks;
}

// A batch that may still be running on its stream. The last copy waits for it when it goes.
class ChunkResults {
 public:
  explicit ChunkResults(std::shared_ptr<detail::PendingChunks> state) : state_(std::move(state)) {}

  bool is_done() const;
  // One for each chunk, for as long as this lives.
  std::span<const ChunkResult> wait() const&;
  void wait() const&& = delete;

 private:
  std::shared_ptr<detail::PendingChunks> state_;
};

// An output of this size is never too small, on any device and at any level.
std::size_t encoded_bound(Codec codec, std::size_t input_bytes);

// They work in the order of the stream. Where a GPU codes the chunks in place, they only queue the work, and
// the chunks' bytes must stay until it is done.
ChunkResults encode_chunks(Codec codec, std::span<const ByteChunk> chunks, const CodecOptions& options = {});
// Each input is exactly one stream, or for a format that has frames or members, one or more of them.
ChunkResults decode_chunks(Codec codec, std::span<const ByteChunk> chunks, const CodecOptions& options = {});

// The calls below take one large buffer. They are done when they return, and throw the errors of its bytes.

std::size_t encoded_buffer_bound(Codec codec, std::size_t input_bytes, const CodecOptions& options = {});
// Writes one standard stream, and returns its size. `lz4_frame`, `snappy_framed`, `gzip` and `zstd` are coded
// in parallel, and any other as one chunk. The output is the same at any thread count or scratch limit.
std::size_t encode_buffer(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                          const CodecOptions& options = {});
// Takes any stream, and returns the size that it wrote. It is parallel as far as the framing states sizes.
std::size_t decode_buffer(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                          const CodecOptions& options = {});
// What the stream's framing states, if it does. Damaged bytes may state up to 32,768 times their size.
std::optional<std::size_t> decoded_size(Codec codec, std::span<const std::byte> input,
                                        const CodecOptions& options = {});

}  // namespace zipflow
