#include "loops/call.hpp"

#include <limits>

namespace zipflow::detail::loops {

// LZ4's capacity is an int, and a negative one has become large. With none at all, each has rules of its own.
bool Call::has_room_for(u64 size) const {
  const bool is_negative = codec == Codec::lz4_block && capacity > std::numeric_limits<int>::max();
  return !is_negative && output != nullptr && capacity >= std::max<u64>(size, 1);
}

Answer Call::success(u64 size) const {
  const bool returns_size = codec == Codec::lz4_block || codec == Codec::zstd;
  return {returns_size ? static_cast<i64>(size) : 0, size, true};
}

Answer Call::run() const {
  if (codec == Codec::lz4_block || codec == Codec::zstd) {
    const auto lz4 = reinterpret_cast<int (*)(const u8*, u8*, int, int)>(decoder);
    const auto zstd = reinterpret_cast<u64 (*)(u8*, u64, const u8*, u64)>(decoder);
    const i64 returned = codec == Codec::zstd
                             ? static_cast<i64>(zstd(output, capacity, input, input_bytes))
                             : lz4(input, output, static_cast<int>(input_bytes), static_cast<int>(capacity));
    return {returned, returned < 0 ? 0 : static_cast<u64>(returned), returned >= 0};
  }
  const auto snappy = reinterpret_cast<int (*)(const u8*, u64, u8*, u64*)>(decoder);
  const auto zlib = reinterpret_cast<int (*)(u8*, u64*, const u8*, u64)>(decoder);
  u64 size = capacity;
  const int status = codec == Codec::zlib ? zlib(output, &size, input, input_bytes)
                                          : snappy(input, input_bytes, output, &size);
  return {status, size, status == 0};
}

DeviceCoder strict_decoder(Codec codec) {
  DeviceCoder coder = byte_codec(codec).decoder;
  if (codec == Codec::lz4_block)
    std::tie(coder.header, coder.name) = std::pair("loops/lz4.cuh", "loops::Lz4");
  if (codec == Codec::zstd) std::tie(coder.header, coder.name) = std::pair("loops/zstd.cuh", "loops::Zstd");
  return coder;
}

}  // namespace zipflow::detail::loops
