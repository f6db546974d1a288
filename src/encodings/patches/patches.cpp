#include "encodings/starts.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Patch", "encodings/patches/patches.cuh", Pattern::grouped, false, marks_shared_bytes};

enum { base_child, positions_child, values_child };

constexpr u32 position_bits = std::bit_width(tile_size - 1);

// The values of a tile that stay in the base: those at most `reach` above `low`.
template <class T>
struct Window {
  T low = 0;
  T reach = ~T{0};
  T filler = 0;  // one of them, to stand where a patch goes

  bool holds(T value) const { return static_cast<T>(value - low) <= reach; }
};

// From a few values in signed order: leaving out some of the least and the greatest narrows the rest.
template <class T>
Window<T> choose_window(std::span<const T> tile) {
  constexpr std::size_t most_probes = 64;
  constexpr T flip = simd::sign_bit<T>;
  if (tile.empty()) return {};
  const std::size_t count = std::min(tile.size(), most_probes);
  std::array<T, most_probes> probes;
  // The jitter keeps a period in the data from hiding between the probes.
  const std::size_t spacing = tile.size() / count;
  for (std::size_t k = 0; k < count; ++k) probes[k] = tile[k * tile.size() / count + k * k % spacing] ^ flip;
  std::sort(probes.begin(), probes.begin() + count);

  const simd::Range<T> whole = simd::loops<T>().range(tile.data(), tile.size(), flip);
  const std::size_t whole_bits = std::bit_width(static_cast<T>(whole.high - whole.low));
  Window<T> best{.filler = tile[0]};
  std::size_t least_bits = count * whole_bits;
  for (std::size_t dropped = 0; dropped <= count / 2; ++dropped) {
    for (std::size_t first = 0; first <= dropped; ++first) {
      const T spread = probes[first + count - dropped - 1] - probes[first];
      const std::size_t width = std::bit_width(spread);
      const std::size_t bits = count * width + dropped * (position_bits + whole_bits);
      if (bits >= least_bits) continue;
      least_bits = bits;
      const T reach = (T{1} << width) - 1;
      const T room_below = std::min<T>((reach - spread) / 2, probes[first] - (whole.low ^ flip));
      best = {static_cast<T>((probes[first] - room_below) ^ flip), reach,
              static_cast<T>(probes[first] ^ flip)};
    }
  }
  return best;
}

struct Patches {
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    for (u32 index = 0; index < sample.tiles(); ++index) {
      if (choose_window(sample.tile(index)).reach != ~T{0}) return true;
    }
    return false;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    Array<T> base;
    base.append(input.values);
    Array<u32> starts(1, 0);
    Array<u32> positions;
    Array<T> values;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const std::span<const T> tile = input.tile(index);
      const Window<T> window = choose_window(tile);
      for (u32 i = 0; i < tile.size(); ++i) {
        if (window.holds(tile[i])) continue;
        positions.push_back(i);
        values.push_back(tile[i]);
        base[input.start(index) + i] = window.filler;
      }
      starts.push_back(positions.size());
    }
    Plan plan;
    plan.buffers.emplace_back(to_bytes(starts));
    plan.children.push_back(children.encode(base_child, Numbers<T>{base, input.starts, input.floating}));
    plan.children.push_back(children.encode(positions_child, Numbers<u32>{positions, starts}));
    plan.children.push_back(children.encode(values_child, Numbers<T>{values, starts, input.floating}));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, base = make_decoder<T>(plan.children[base_child], inputs),
            decode_positions = make_decoder<u32>(plan.children[positions_child], inputs),
            decode_values = make_decoder<T>(plan.children[values_child], inputs)](Tile tile, T* out) {
      const Tile patches = group_tile(plan, inputs, tile);
      TileArray<u32> positions;
      TileArray<T> values;
      base(tile, out);
      decode_positions(patches, positions.data());
      decode_values(patches, values.data());
      for (u32 k = 0; k < patches.count; ++k) {
        require_intact(positions[k] < tile.count && (k == 0 || positions[k - 1] < positions[k]),
                       "a patch is out of order or outside its tile");
        out[positions[k]] = values[k];
      }
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const DomainId patches = group_domain(plan, domain, graph);
    return graph.add({&step, lane_of(plan.kind), domain, patches}, {},
                     {lower_numbers(plan.children[base_child], domain, graph),
                      lower_numbers(plan.children[positions_child], patches, graph),
                      lower_numbers(plan.children[values_child], patches, graph)});
  }
};

}  // namespace

Encoding patches_encoding() {
  return number_encoding<Patches>({.id = 6,
                                   .name = "patches",
                                   .rank = Rank::outliers,
                                   .decode_time = 0.4,
                                   .buffers = 1,
                                   .children = {{"base"},
                                                {"positions", Child::indices, Child::groups},
                                                {"values", Child::values, Child::groups}}});
}

}  // namespace zipflow::detail
