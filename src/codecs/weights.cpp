#include "codecs/weights.hpp"

#include "base/error.hpp"
#include "codecs/bits.hpp"

namespace zipflow::detail {
namespace {

constexpr u32 group_size = 64;
constexpr u32 header_bits = 16;
constexpr u32 most_weight_bits = 16;

}  // namespace

Bytes pack_weights(const Weights& weights) {
  const u64 groups = divide_up(weights.size(), group_size);
  Bytes packed(packed_bytes(groups * header_bits + weights.size() * most_weight_bits), 0);
  BitWriter writer(&packed[2 * groups]);
  u64 bits = groups * header_bits;
  for (u64 index = 0; index < groups; ++index) {
    const std::span<const u32> rest = std::span(weights).subspan(index * group_size);
    const std::span<const u32> group = rest.first(std::min<u64>(rest.size(), group_size));
    const auto [lightest, heaviest] = std::ranges::minmax(group);
    const u32 least = packed[2 * index] = std::min(lightest, 255U);
    const u32 width = packed[2 * index + 1] = std::bit_width(heaviest - least);
    for (const u32 weight : group) writer.push(weight - least, width);
    bits += group.size() * width;
  }
  packed.resize(packed_bytes(bits));
  return packed;
}

Weights unpack_weights(std::span<const u8> packed, u32 alphabet) {
  constexpr const char* cause = "a table of frequencies or code lengths does not fit its buffer";
  const u64 groups = divide_up(alphabet, group_size);
  u64 position = groups * header_bits;
  require_intact(packed_bytes(position) <= packed.size(), cause);
  Weights weights(alphabet);
  for (u32 first = 0; first < alphabet; first += group_size) {
    const u32 count = std::min(alphabet - first, group_size);
    const u32 least = packed[first / group_size * 2];
    const u32 width = packed[first / group_size * 2 + 1];
    require_intact(width <= most_weight_bits && packed_bytes(position + count * width) <= packed.size(),
                   cause);
    for (u32 k = 0; k < count; ++k, position += width)
      weights[first + k] = least + (bits_at<u32>(packed.data(), position) & low_mask(width));
  }
  require_intact(packed_bytes(position) == packed.size(), cause);
  return weights;
}

// Four tables take turns, so that a run of one symbol does not wait on its own count.
template <class Symbol>
Counts count_symbols(std::span<const Symbol> symbols, u32 alphabet) {
  constexpr u32 ways = 4;
  const u32 stride = alphabet <= 1024 ? alphabet : 0;
  Counts counts(alphabet + (ways - 1) * stride);
  std::size_t i = 0;
  for (; i + ways <= symbols.size(); i += ways) {
    for (u32 way = 0; way < ways; ++way) ++counts[way * stride + symbols[i + way]];
  }
  for (; i < symbols.size(); ++i) ++counts[symbols[i]];
  for (std::size_t other = alphabet; other < counts.size(); ++other)
    counts[other % alphabet] += counts[other];
  counts.resize(alphabet);
  if (symbols.empty()) counts[0] = 1;
  return counts;
}

template Counts count_symbols(std::span<const u8>, u32);
template Counts count_symbols(std::span<const u16>, u32);

std::vector<u32> commonest_first(std::span<const u32> counts) {
  std::vector<u64> keys;
  for (u32 symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] != 0) keys.push_back(u64{~counts[symbol]} << 32 | symbol);
  }
  std::ranges::sort(keys);
  return {keys.begin(), keys.end()};
}

}  // namespace zipflow::detail
