// The readers of the formats, each in a file read_FORMAT.cpp.
#pragma once

#include <memory>

#include "streams/decoder.hpp"

namespace zipflow::detail::streams {

class FrameReader {
 public:
  virtual ~FrameReader() = default;
  // Takes the frame at the cursor, whose first bytes are those of its format.
  virtual void read_frame() = 0;
};

// The first gzip header goes into the report, if it opens the input.
std::unique_ptr<FrameReader> gzip_reader(Decoder& decoder, StreamReport& report);
std::unique_ptr<FrameReader> zlib_reader(Decoder& decoder);
std::unique_ptr<FrameReader> zstd_reader(Decoder& decoder);
std::unique_ptr<FrameReader> lz4_reader(Decoder& decoder);
std::unique_ptr<FrameReader> snappy_reader(Decoder& decoder);

inline batches::StreamWindow window_on(std::span<const u8> bytes) {
  return batches::StreamWindow(std::as_bytes(bytes));
}

}  // namespace zipflow::detail::streams
