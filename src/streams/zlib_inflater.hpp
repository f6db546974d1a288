// zlib's decoder. It is the slowest that we have, but the only one that stops at headers and between blocks.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <limits>
#include <new>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail::streams {

class ZlibInflater {
 public:
  // What it adds to `data_type`.
  static constexpr int unused_bits = 7;
  static constexpr int in_last_block = 64;
  static constexpr int between_blocks = 128;

  explicit ZlibInflater(int window_bits) {
    if (inflateInit2(&stream_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibInflater() { inflateEnd(&stream_); }
  ZlibInflater(const ZlibInflater&) = delete;
  ZlibInflater& operator=(const ZlibInflater&) = delete;

  z_stream* get() { return &stream_; }
  bool is(int state) const { return (stream_.data_type & state) != 0; }

  // Goes on to the end of a header, of a block, or of either span. It takes what it read off `input`.
  int step(std::span<const u8>& input, std::span<u8> output) {
    stream_.next_in = input.data();
    stream_.avail_in = std::min<u64>(input.size(), std::numeric_limits<uInt>::max());
    stream_.next_out = output.data();
    stream_.avail_out = output.size();
    const int status = inflate(&stream_, Z_BLOCK);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    input = input.subspan(stream_.next_in - input.data());
    return status;
  }

 private:
  z_stream stream_{};
};

}  // namespace zipflow::detail::streams
