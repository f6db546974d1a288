#include "codecs/bits.hpp"
#include "encodings/encoding.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Unpack", "encodings/bitpack/bitpack.cuh"};
constexpr u32 unit_bytes = 16;

enum { widths_buffer, starts_buffer, bits_buffer };

constexpr u64 units_for(u64 count, u32 width) { return divide_up(count * width, 8 * unit_bytes); }

template <class T>
void pack_tile(std::span<const T> values, u32 width, u8* out) {
  BitWriter writer(out);
  std::size_t i = 0;
  if (width <= 28) {
    for (; i + 1 < values.size(); i += 2) writer.push(values[i] | u64{values[i + 1]} << width, 2 * width);
  }
  for (; i < values.size(); ++i) writer.push_wide(values[i], width);
}

struct Bitpack {
  template <class T>
  static bool suits(const Numbers<T>&) {
    return true;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder&) {
    Bytes widths(input.tiles());
    Array<u32> starts(input.tiles());
    u64 units = 0;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const std::span<const T> tile = input.tile(index);
      widths[index] = std::bit_width(simd::loops<T>().any_bits(tile.data(), tile.size()));
      starts[index] = units;
      units += units_for(tile.size(), widths[index]);
    }
    Bytes bits((units + 1) * unit_bytes, 0);
    for (u32 index = 0; index < input.tiles(); ++index) {
      if (widths[index] != 0)
        pack_tile(input.tile(index), widths[index], &bits[u64{starts[index]} * unit_bytes]);
    }
    Plan plan;
    plan.buffers.emplace_back(std::move(widths));
    plan.buffers.emplace_back(to_bytes(starts));
    plan.buffers.emplace_back(std::move(bits));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    require_size(plan.buffers[widths_buffer], tiles);
    require_size(plan.buffers[starts_buffer], tiles * sizeof(u32));
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, unpack = simd::loops<T>().unpack](Tile tile, T* out) {
      const u32 width = contents<u8>(plan.buffers[widths_buffer], inputs)[tile.index];
      const u64 start = u64{contents<u32>(plan.buffers[starts_buffer], inputs)[tile.index]} * unit_bytes;
      const u64 size = units_for(tile.count, width) * unit_bytes;
      const Buffer& bits = plan.buffers[bits_buffer];
      require_intact(width <= 8 * sizeof(T) && start + size + unit_bytes <= bits.size,
                     "packed bits are too wide or out of range");
      const u8* packed = contents<u8>(bits, inputs) + start;
      if (start + size + simd::unpack_overread <= bits.size) return unpack(packed, width, tile.count, out);
      alignas(T) std::array<u8, tile_size * sizeof(T) + simd::unpack_overread> padded;
      std::fill_n(std::copy_n(packed, size, padded.begin()), simd::unpack_overread, 0);
      unpack(padded.data(), width, tile.count, out);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const Buffer& bits = plan.buffers[bits_buffer];
    return graph.add(
        {&step, lane_of(plan.kind), domain},
        {plan.buffers[widths_buffer], plan.buffers[starts_buffer], bits, bits.size / unit_bytes});
  }
};

}  // namespace

Encoding bitpack_encoding() {
  return number_encoding<Bitpack>(
      {.id = 3, .name = "bitpack", .rank = Rank::leaf, .decode_time = 0.1, .buffers = 3});
}

}  // namespace zipflow::detail
