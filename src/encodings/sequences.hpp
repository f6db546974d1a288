// What an encoder is given: a sequence of numbers or of strings.
#pragma once

#include <span>
#include <string_view>

#include "format/plan.hpp"

namespace zipflow::detail {

// T is u32 or u64. Every number type is packed as its bits.
template <class T>
struct Numbers {
  std::span<const T> values;
  std::span<const u32> starts;  // of each tile and of the end; empty if tiles are whole
  bool floating = false;        // the bits are floats of T's size
  u32 width = sizeof(T);        // only this many low bytes of a value matter

  u32 tiles() const { return starts.empty() ? tile_count(values.size()) : starts.size() - 1; }
  std::size_t start(u32 index) const {
    return starts.empty() ? std::size_t{index} * tile_size : starts[index];
  }

  std::span<const T> tile(u32 index) const {
    const std::size_t end = starts.empty() ? std::min(start(index + 1), values.size()) : starts[index + 1];
    return values.subspan(start(index), end - start(index));
  }

  // Integers in the same tiles as these.
  template <class U>
  Numbers<U> alongside(const Array<U>& others) const {
    return {others, starts};
  }
};

// Also a list's offsets, which have no bytes.
struct Strings {
  std::span<const u32> offsets;  // from 0, with one after the last value
  std::span<const u8> bytes;

  std::size_t count() const { return offsets.size() - 1; }
  u32 total() const { return offsets.back(); }
  std::string_view operator[](std::size_t index) const {
    return {reinterpret_cast<const char*>(bytes.data()) + offsets[index],
            offsets[index + 1] - offsets[index]};
  }
};

// What a string takes in a GPU's lookup table, where a last byte below 32 would be read as a length.
inline u64 slot_bytes(std::string_view text) {
  return text.size() + (text.empty() || static_cast<u8>(text.back()) < 32 ? 1 : 0);
}

struct StringList {
  Array<u32> offsets{1, 0};
  Bytes bytes;

  void push_back(std::string_view text) {
    bytes.append({reinterpret_cast<const u8*>(text.data()), text.size()});
    offsets.push_back(bytes.size());
  }
  Strings view() const { return {offsets, bytes}; }
};

template <class T>
constexpr T to_zigzag(T value) {
  return value << 1 ^ (T{0} - (value >> (8 * sizeof(T) - 1)));
}

}  // namespace zipflow::detail
