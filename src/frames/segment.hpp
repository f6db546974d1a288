// One segment of a frame on the CPU: picking its recipe, encoding it, laying it down and reading it back.
// A segment's raw bytes are a multiple of eight, not none, and at any address.
#pragma once

#include <vector>

#include "base/array.hpp"
#include "frames/codec.hpp"

namespace zipflow::detail {

// From a sample. A `width` of 0 is guessed.
frames::Forecast forecast_segment(std::span<const u8> raw, u32 width);

// A segment that is encoded as if its tables were at offset 0, and can then be laid anywhere in a frame.
struct LooseSegment {
  // Positions within `bytes` that count from the start of the frame.
  struct Positions {
    u32 offset;
    u32 count;
    u32 stride;  // in bytes
    u32 unit;    // the bytes that a position counts in
  };

  frames::Record record{};
  Bytes bytes;  // whole units
  std::vector<Positions> positions;

  // Adds whole units, and returns their offset.
  u32 append(std::span<const u8> more) {
    const u32 offset = bytes.size();
    bytes.append(more);
    const u32 padding = frames::padded(more.size()) - more.size();
    std::fill_n(bytes.extend(padding), padding, 0);
    return offset;
  }
};

// Adds `bytes` to each of the positions that lie in `segment`.
inline void shift_positions(u8* segment, const LooseSegment::Positions& positions, u32 bytes) {
  for (u32 index = 0; index < positions.count; ++index) {
    u8* position = segment + positions.offset + index * positions.stride;
    store_at<u32>(position, load_at<u32>(position) + bytes / positions.unit);
  }
}

LooseSegment encode_plan_segment(std::span<const u8> raw, frames::Recipe recipe);
LooseSegment encode_entropy_segment(std::span<const u8> raw, frames::Recipe recipe);

// These throw `corrupt`. The record's recipe is valid, and its tables start at a unit within the frame.
void decode_plan_segment(std::span<const u8> frame, const frames::Record& record, std::span<u8> raw);
void decode_entropy_segment(std::span<const u8> frame, const frames::Record& record, std::span<u8> raw);

// Its own inverse. It gathers a float's exponent in the highest byte.
template <class Element>
constexpr Element exchange_top_bits(Element element) {
  if constexpr (sizeof(Element) == 1) {
    return element;
  } else {
    constexpr u32 lower = 8 * sizeof(Element) - 9;
    const Element differ = (element >> 8 ^ element) & Element{1} << lower;
    return element ^ differ ^ differ << 8;
  }
}

template <class Element>
constexpr u8 entropy_symbol(Element element) {
  return exchange_top_bits(element) >> 8 * (sizeof(Element) - 1);
}

}  // namespace zipflow::detail
