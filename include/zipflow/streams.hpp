// Streams of any length in the standard formats, from a reader to a writer. Blocks are coded in parallel and
// written in order, in memory that does not grow with the stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "zipflow/codecs.hpp"

namespace zipflow {

// Fills the start of its argument and returns how much, which is 0 only at the end. It runs on the calling
// thread.
using ByteReader = std::function<std::size_t(std::span<std::byte>)>;
// Takes all of its argument. Its calls come one at a time, but on any thread and while the reader runs.
using ByteWriter = std::function<void(std::span<const std::byte>)>;

struct StreamOptions {
  // Automatic is the CPU, and only a GPU that is named is opened.
  Device device;
  // That code blocks; 0 uses every core. With 1, everything runs on the calling thread.
  unsigned threads = 0;
  std::stop_token stop;

  // For encoding.

  // As the format's library counts. A GPU has one level, and ignores this.
  std::optional<int> level;
  // Of a block: 1 KiB to 1 GiB. 0 suits the format, the level and the device.
  std::size_t chunk_bytes = 0;
  // Ends blocks where their content says, so that a change in the input changes only the output near it.
  bool rsyncable = false;
  // For gzip readers that stop after the first member. Such a stream does not decode in parallel.
  bool single_member = false;
  // What a gzip header says of its file, if they are set: up to 1,023 bytes, and seconds since 1970.
  std::string name;
  std::uint32_t modified = 0;

  // For decoding: from where the input is in no known format, it is copied to the writer as it is.
  bool pass_through = false;
};

struct StreamReport {
  // Of the first frame. Empty if decoding found none.
  std::optional<Codec> codec;
  std::uint64_t input_bytes = 0;  // without any junk
  std::uint64_t output_bytes = 0;
  // Whether decoding ended at bytes that are neither a frame nor zeros.
  bool has_trailing_junk = false;
  // From the first gzip header. The name is any bytes that its writer chose: do not trust it as a path.
  std::string name;
  std::uint32_t modified = 0;
};

// The codec is `gzip`, `zlib`, `zstd`, `lz4_frame` or `snappy_framed`. What a callback throws comes out of
// these calls unchanged, and no callback runs once they have returned.

// The output is the same at any thread count, and however the reader divides the input.
StreamReport encode_stream(Codec codec, const ByteReader& read, const ByteWriter& write,
                           const StreamOptions& options = {});
// With no codec, it tells each frame's format by its first bytes. If it throws `corrupt`, the writer has had
// what came before the damage, and may have had wrong bytes of the damaged frame.
StreamReport decode_stream(std::optional<Codec> codec, const ByteReader& read, const ByteWriter& write,
                           const StreamOptions& options = {});

}  // namespace zipflow
