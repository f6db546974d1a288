// A program's call of LZ4_decompress_safe, ZSTD_decompress, snappy_uncompress or uncompress.
#pragma once

#include "codecs/byte_codec.hpp"
#include "loops/range.hpp"

namespace zipflow::detail::loops {

struct Answer {
  i64 returned = 0;
  u64 size = 0;  // as zlib and Snappy leave it in their parameter, even after a failure
  bool succeeded = false;
};

struct Call {
  Codec codec;        // lz4_block, zstd, snappy_raw or zlib
  void (*decoder)();  // the program's own, which need not be of the release that ZipFlow links
  const u8* input;
  u64 input_bytes;
  u8* output;
  u64 capacity;

  // A decoder may leave junk in all of its room.
  Range reach() const { return Range::of(output, capacity); }
  // Whether the library takes a sound chunk of this size with this capacity.
  bool has_room_for(u64 size) const;
  Answer success(u64 size) const;
  Answer run() const;
};

// It refuses whatever the format's own library may, which that of a batch does not.
DeviceCoder strict_decoder(Codec codec);

}  // namespace zipflow::detail::loops
