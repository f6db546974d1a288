// A small number for each symbol of an alphabet: how entropy codecs store their tables. See weights.md.
#pragma once

#include <vector>

#include "base/array.hpp"

namespace zipflow::detail {

inline constexpr u32 max_alphabet = 65536;
// Bounds the shared memory of Weights on the device.
inline constexpr u32 weights_shared_bytes = 4608;

using Weights = std::vector<u32>;

Bytes pack_weights(const Weights& weights);
// Throws `corrupt` unless `packed` is exactly a table for this alphabet.
Weights unpack_weights(std::span<const u8> packed, u32 alphabet);

using Counts = std::vector<u32>;

// Symbol is u8 or u16. With no symbols it counts one 0, so that there is always something to build a code
// for.
template <class Symbol>
Counts count_symbols(std::span<const Symbol> symbols, u32 alphabet);
// The symbols that occur, commonest first, and in order among equals.
std::vector<u32> commonest_first(std::span<const u32> counts);

}  // namespace zipflow::detail
