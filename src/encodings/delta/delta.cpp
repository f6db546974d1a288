#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "PrefixSum",
                    .header = "encodings/delta/delta.cuh",
                    .pattern = Pattern::grouped,
                    .shared_bytes = scan_shared_bytes,
                    .shared_lanes = padded_tile_size,
                    .scans = true};

struct Delta {
  // Neighbours must be closer to each other than to the start of their tile.
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    i64 saved_bits = 0;
    for (u32 index = 0; index < sample.tiles(); ++index) {
      const std::span<const T> tile = sample.tile(index);
      for (std::size_t i = 1; i < tile.size(); i += 3) {
        saved_bits += static_cast<i64>(std::bit_width(to_zigzag<T>(tile[i] - tile[0])));
        saved_bits -= static_cast<i64>(std::bit_width(to_zigzag<T>(tile[i] - tile[i - 1]))) + 1;
      }
    }
    return saved_bits > 0;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    Array<T> bases(input.tiles(), 0);
    Array<T> deltas(input.values.size());
    T usual = 0;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const std::span<const T> tile = input.tile(index);
      if (tile.empty()) continue;
      T* out = deltas.data() + input.start(index);
      for (std::size_t i = 1; i < tile.size(); ++i) out[i] = tile[i] - tile[i - 1];
      // The first delta is free to choose, so it repeats another and widens nothing.
      if (tile.size() > 1) usual = out[1];
      out[0] = usual;
      bases[index] = tile[0] - usual;
    }
    Plan plan;
    plan.buffers.emplace_back(to_bytes(bases));
    plan.children.push_back(children.encode(0, input.alongside(deltas)));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    require_size(plan.buffers[0], tiles * word_size(plan));
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [deltas = make_decoder<T>(plan.children[0], inputs), bases = contents<T>(plan.buffers[0], inputs)](
               Tile tile, T* out) {
      deltas(tile, out);
      T sum = bases[tile.index];
      for (u32 i = 0; i < tile.count; ++i) out[i] = sum += out[i];
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {plan.buffers[0]},
                     {lower_numbers(plan.children[0], domain, graph)});
  }
};

}  // namespace

Encoding delta_encoding() {
  return number_encoding<Delta>(
      {.id = 7, .name = "delta", .decode_time = 0.5, .buffers = 1, .children = {{"deltas"}}});
}

}  // namespace zipflow::detail
