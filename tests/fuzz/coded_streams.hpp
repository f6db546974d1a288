// Streams of the byte codecs, for every target that reads them: some to start from, and their checksums.
#pragma once

#include "fuzz/target.hpp"

namespace zipflow::testing::fuzz {

struct CodedStream {
  Block bytes;
  u64 decoded_size;
};

Block coded_with(Codec codec, const Block& raw, std::optional<int> level = {});
std::vector<CodedStream> sample_streams(Codec codec);

// Makes the checksums right, as far as the stream can be followed. Those of a whole LZ4 or Zstandard frame
// are left, since a flag turns them off.
void mend_checksums(Codec codec, std::span<u8> stream);

// By zlib, which a GPU must agree with exactly. Empty if it refuses the stream, or any bytes follow.
std::optional<Block> inflated_by_zlib(Input deflate, u64 capacity);

}  // namespace zipflow::testing::fuzz
