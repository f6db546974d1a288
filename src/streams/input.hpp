// The caller's reader behind a window. Bytes that the cursor has passed are *held* until they are handed to a
// job or dropped, so that blocks are coded in the memory that they were read into.
#pragma once

#include "streams/buffer.hpp"
#include "zipflow/streams.hpp"

namespace zipflow::detail::streams {

class Input {
 public:
  // Each read asks for `read_ahead` bytes more than are needed.
  Input(const ByteReader& read, std::stop_token stop, u64 read_ahead)
      : read_(read), stop_(std::move(stop)), read_ahead_(read_ahead) {}

  // All that is read from the cursor on: `bytes` or more, unless the input ends first. It lasts until the
  // next call of this or of `hand_over`.
  std::span<const u8> peek(u64 bytes);
  // Of bytes that `peek` has shown.
  void skip(u64 bytes) {
    cursor_ += bytes;
    position_ += bytes;
  }

  // Of the cursor in the whole input.
  u64 position() const { return position_; }
  u64 held_bytes() const { return cursor_ - held_from_; }
  u64 waiting_bytes() const { return end_ - cursor_; }

  // Returns the held bytes, which then lie in `buffer`.
  std::span<const u8> hand_over(Buffer& buffer);
  void drop_held() { held_from_ = cursor_; }

 private:
  void make_room(u64 bytes);

  const ByteReader& read_;
  const std::stop_token stop_;
  const u64 read_ahead_;
  Buffer buffer_;
  u64 held_from_ = 0;
  u64 cursor_ = 0;
  u64 end_ = 0;
  u64 position_ = 0;
  bool has_ended_ = false;
};

}  // namespace zipflow::detail::streams
