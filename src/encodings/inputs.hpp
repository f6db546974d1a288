// Where the CPU finds the buffers of a plan: in its own chunk, in the chunks of the columns that it refers
// to, and in shared tables that have been decoded.
#pragma once

#include <algorithm>
#include <span>

#include "ir/graph.hpp"

namespace zipflow::detail {

struct Input {
  u32 id = 0;  // as in Buffer::input
  const u8* bytes = nullptr;
  DecodedColumn decoded{};
};

using Inputs = std::span<const Input>;

// Chunks are aligned in memory as they are in the file.
template <class T>
const T* contents(const Buffer& buffer, Inputs inputs) {
  return reinterpret_cast<const T*>(std::ranges::find(inputs, buffer.input, &Input::id)->bytes +
                                    buffer.offset);
}

}  // namespace zipflow::detail
