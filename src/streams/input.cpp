#include "streams/input.hpp"

#include "base/stop.hpp"

namespace zipflow::detail::streams {

std::span<const u8> Input::peek(u64 bytes) {
  while (waiting_bytes() < bytes && !has_ended_) {
    throw_if_stopped(stop_);
    const u64 asked = bytes - waiting_bytes() + read_ahead_;
    make_room(asked);
    const u64 given = read_(std::as_writable_bytes(buffer_.range(end_, asked)));
    if (given > asked)
      fail(ErrorCode::invalid_argument, "the reader says that it put {} bytes in room for {}", given, asked);
    end_ += given;
    has_ended_ = given == 0;
  }
  return buffer_.range(cursor_, waiting_bytes());
}

// Bytes move down only over as many that were dropped, so each moves once on average.
void Input::make_room(u64 bytes) {
  if (held_from_ != 0 && held_from_ >= end_ - held_from_) {
    std::copy(buffer_.data() + held_from_, buffer_.data() + end_, buffer_.data());
    cursor_ -= held_from_;
    end_ -= std::exchange(held_from_, 0);
  }
  buffer_.reserve(end_ + bytes, end_);
}

// It copies the held bytes or those that wait, whichever are fewer.
std::span<const u8> Input::hand_over(Buffer& buffer) {
  const std::span<const u8> held = buffer_.range(held_from_, held_bytes());
  const std::span<const u8> waiting = buffer_.range(cursor_, waiting_bytes());
  if (held.size() < waiting.size()) {
    buffer.reserve(held.size());
    std::ranges::copy(held, buffer.data());
    drop_held();
    return buffer.range(0, held.size());
  }
  if (!has_ended_) buffer.reserve(held.size() + read_ahead_);
  buffer.reserve(waiting.size());
  std::ranges::copy(waiting, buffer.data());
  std::swap(buffer, buffer_);
  held_from_ = cursor_ = 0;
  end_ = waiting.size();
  return held;
}

}  // namespace zipflow::detail::streams
