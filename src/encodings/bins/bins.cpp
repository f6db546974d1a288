#include <cmath>

#include "codecs/bits.hpp"
#include "encodings/bins/partition.hpp"
#include "encodings/starts.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Bins",
                    .header = "encodings/bins/bins.cuh",
                    .pattern = Pattern::grouped,
                    .shared_bytes = scan_shared_bytes + padded_tile_size * sizeof(u32),
                    .scans = true};

constexpr u64 most_bins = 16384;

enum { positions_buffer, lows_buffer, widths_buffer, offsets_buffer };

template <class T>
std::vector<T> find_edges(std::span<const T> values, u32 zeros) {
  for (std::size_t probes = std::clamp<std::size_t>(values.size() / 16, 1024, most_bins);; probes /= 2) {
    std::vector<T> edges = partition(values, zeros, probes).edges;
    if (edges.size() <= most_bins) return edges;
  }
}

// A binary search for each value. A tile's searches advance together, so none waits for its own loads.
template <class T>
Array<u32> find_bins(std::span<const T> values, u32 zeros, const std::vector<T>& edges) {
  Array<u32> bins(values.size(), 0);
  for (std::size_t first = 0; first < values.size(); first += tile_size) {
    const std::size_t end = std::min(first + tile_size, values.size());
    for (u32 left = edges.size(); left > 1; left -= left / 2) {
      const u32 half = left / 2;
      for (std::size_t i = first; i < end; ++i)
        bins[i] += half * static_cast<u32>(edges[bins[i] + half] <= values[i] >> zeros);
    }
  }
  return bins;
}

template <class T>
struct BinTable {
  Array<T> lows;
  Bytes widths;
};

// Shrinks each bin to the values that fell in it, and renumbers the codes to leave out the empty ones.
template <class T>
BinTable<T> fit_bins(std::span<const T> values, u32 zeros, std::size_t bins, Array<u32>& codes) {
  std::vector<simd::Range<T>> ranges(bins, {~T{0}, 0});
  for (std::size_t i = 0; i < values.size(); ++i) {
    simd::Range<T>& range = ranges[codes[i]];
    range = {std::min(range.low, values[i]), std::max(range.high, values[i])};
  }
  BinTable<T> table;
  std::vector<u32> renumbered;
  for (const simd::Range<T>& range : ranges) {
    renumbered.push_back(table.lows.size());
    if (range.low > range.high) continue;
    table.lows.push_back(range.low);
    table.widths.push_back(std::bit_width((range.high - range.low) >> zeros));
  }
  for (u32& code : codes) code = renumbered[code];
  return table;
}

struct Bins {
  // A narrow range is better coded whole.
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    constexpr u64 least_spread = 1024;
    constexpr std::size_t probes = 256;
    constexpr double least_gain = 0.5;
    const simd::Range<T> range = simd::tightest_range(sample.values);
    const T spread = range.high - range.low;
    if (sample.values.size() < probes || spread < least_spread) return false;
    const u32 zeros = common_zeros(sample.values);
    return partition(sample.values, zeros, probes).bits + least_gain <
           std::log2(static_cast<double>(spread >> zeros));
  }

  // The bins hardly grow with the rows.
  template <class T>
  static double extrapolate(const Plan& trial, const Numbers<T>&, u64 count, Prices prices) {
    const auto table =
        static_cast<double>(trial.buffers[lows_buffer].size + trial.buffers[widths_buffer].size);
    return table +
           (cost(trial, prices) - table) * static_cast<double>(count) / static_cast<double>(trial.count);
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const u32 zeros = common_zeros(input.values);
    const std::vector<T> edges = find_edges(input.values, zeros);
    Array<u32> codes = find_bins(input.values, zeros, edges);
    BinTable<T> table = fit_bins(input.values, zeros, edges.size(), codes);

    Array<u32> positions;
    u32 words = 0;
    Bytes offsets;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const std::span<const T> tile = input.tile(index);
      const u32* tile_codes = codes.data() + input.start(index);
      const u64 first = u64{words} * sizeof(u32);
      offsets.resize(first + packed_bytes(8 * tile.size_bytes()));
      BitWriter writer(&offsets[first]);
      u32 bits = 0;
      for (std::size_t i = 0; i < tile.size(); ++i) {
        const u32 width = table.widths[tile_codes[i]];
        writer.push_wide((tile[i] - table.lows[tile_codes[i]]) >> zeros, width);
        bits += width;
      }
      writer.push(0, 0);  // clears the rest of the last word
      positions.push_back(words);
      words += divide_up(bits, 32);
    }
    offsets.resize(u64{words} * sizeof(u32));
    std::fill_n(offsets.extend(packed_bytes(0)), packed_bytes(0), 0);

    Plan plan{.parameters = {zeros}};
    plan.buffers.emplace_back(to_bytes(positions));
    plan.buffers.emplace_back(to_bytes(table.lows));
    plan.buffers.emplace_back(std::move(table.widths));
    plan.buffers.emplace_back(std::move(offsets));
    plan.children.push_back(children.encode(0, input.alongside(codes)));
    return plan;
  }

  static u64 words_of(const Plan& plan) {
    return (plan.buffers[offsets_buffer].size - packed_bytes(0)) / sizeof(u32);
  }

  static void validate(const Plan& plan, u32 tiles) {
    const u64 bins = plan.buffers[widths_buffer].size;
    require_intact(plan.parameters[0] < 8 * word_size(plan) && bins <= std::min(plan.count, most_bins) &&
                       (bins > 0 || plan.count == 0) && words_of(plan) >> 32 == 0,
                   "bins have an impossible shift or buffers");
    require_size(plan.buffers[positions_buffer], tiles * sizeof(u32));
    require_size(plan.buffers[lows_buffer], bins * word_size(plan));
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const std::span widths(contents<u8>(plan.buffers[widths_buffer], inputs),
                           plan.buffers[widths_buffer].size);
    std::vector<T> bin_masks;
    for (const u8 width : widths) {
      require_intact(width <= 8 * sizeof(T), "a bin is wider than its word");
      bin_masks.push_back(low_mask(width));
    }
    return [&plan, inputs, widths, masks = std::move(bin_masks),
            decode_codes = make_decoder<u32>(plan.children[0], inputs)](Tile tile, T* out) {
      TileArray<u32> codes;
      decode_codes(tile, codes.data());
      require_intact(
          tile.count == 0 || simd::loops<u32>().range(codes.data(), tile.count, 0).high < widths.size(),
          "a code has no bin");
      const u64 first = contents<u32>(plan.buffers[positions_buffer], inputs)[tile.index];
      require_intact(first <= words_of(plan), "offsets within bins are out of range");
      const u8* offsets = contents<u8>(plan.buffers[offsets_buffer], inputs) + first * sizeof(u32);
      const T* lows = contents<T>(plan.buffers[lows_buffer], inputs);
      const u32 zeros = plan.parameters[0];
      const u64 end = (words_of(plan) - first) * 32;
      u64 position = 0;
      for (u32 i = 0; i < tile.count && position <= end; ++i) {
        const u32 code = codes[i];
        out[i] = lows[code] + ((bits_at<T>(offsets, position) & masks[code]) << zeros);
        position += widths[code];
      }
      require_intact(position <= end, "offsets within bins are out of range");
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add(
        {&step, lane_of(plan.kind), domain},
        {plan.buffers[positions_buffer], plan.buffers[lows_buffer], plan.buffers[widths_buffer],
         plan.buffers[widths_buffer].size, plan.buffers[offsets_buffer], words_of(plan), plan.parameters[0]},
        {lower_numbers(plan.children[0], domain, graph)});
  }
};

}  // namespace

Encoding bins_encoding() {
  return number_encoding<Bins>({.id = 21,
                                .name = "bins",
                                .rank = Rank::shift,
                                .decode_time = 1.2,
                                .parameters = 1,
                                .buffers = 4,
                                .children = {{"codes", Child::indices}}});
}

}  // namespace zipflow::detail
