// Joins whole Deflate streams into one, since neither libdeflate nor a GPU can leave a stream open.
#pragma once

#include <array>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail::streams {

inline constexpr u64 most_splice_bytes = 5;
// An empty last block, which ends the joined stream.
inline constexpr std::array<u8, 2> closing_block{0x03, 0x00};

// Makes the stream in the first `size` bytes of `room` one that goes on at its next byte, and returns its new
// size, which is up to `most_splice_bytes` more.
u64 leave_open(std::span<u8> room, u64 size);

}  // namespace zipflow::detail::streams
