// What `huffman` and `rans` share: words as symbols of an alphabet, and a stream for each tile. See spec.md.
#pragma once

#include "codecs/weights.hpp"
#include "encodings/starts.hpp"

namespace zipflow::detail::symbols {

// A codec's own parameters follow these.
enum { base_parameter, shift_parameter, alphabet_parameter, lane_values_parameter, own_parameter };
enum { starts_buffer, weights_buffer, streams_buffer, low_bits_buffer, buffer_count };

// From a few thousand of the values. Bits are for each value.
struct Survey {
  double flat_bits = 0;  // if all in their range were equally common
  double entropy = 0;
  double commonest_share = 0;
};

// None if the values' range is wider than an alphabet, or if they are spread about evenly over it.
template <class T>
std::optional<Survey> survey(const Numbers<T>& input);
// Huffman codes take whole bits, which is too coarse for this.
inline bool needs_fractions(const Survey& survey) { return survey.commonest_share > 0.6; }

// A table's cost hardly grows with the rows, and a sample misses the rare symbols of a large alphabet.
template <class T>
double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices);

// The power of two up to `most` that costs least, if a lane wastes `lane_bits` and if a value takes
// `time` picoseconds for each value of its lane.
u32 choose_lane_values(u32 most, double lane_bits, double time, Prices prices);

struct Split {
  Plan plan;  // lacks the lanes, the weights and the streams
  Array<u16> symbols;
  std::vector<u32> counts;  // not all 0
};

template <class T>
Split split(const Numbers<T>& input);

template <class T, class Encoder>
Plan code_tiles(Split split, const Numbers<T>& input, const Weights& weights, const Encoder& encoder,
                u32 lane_values) {
  Array<u32> starts(1, 0);
  Array<u32> words;
  for (u32 index = 0; index < input.tiles(); ++index) {
    const std::span<const u16> tile(split.symbols.data() + input.start(index), input.tile(index).size());
    if (!tile.empty()) encoder.encode(tile, divide_up(tile.size(), lane_values), words);
    starts.push_back(words.size());
  }
  split.plan.parameters[lane_values_parameter] = lane_values;
  split.plan.buffers[starts_buffer] = to_bytes(starts);
  split.plan.buffers[weights_buffer] = pack_weights(weights);
  split.plan.buffers[streams_buffer] = to_bytes(words);
  return std::move(split.plan);
}

void validate(const Plan& plan, u32 tiles, u32 most_lane_values);

Weights weights_of(const Plan& plan, Inputs inputs);
template <class T>
void join(const Plan& plan, Inputs inputs, Tile tile, const u32* symbols, T* out);

template <class T, class Decoder>
TileDecoder<T> tile_decoder(const Plan& plan, Inputs inputs, Decoder decoder) {
  return [&plan, inputs, codec = std::move(decoder)](Tile tile, T* out) {
    const Buffer& streams = plan.buffers[streams_buffer];
    const Range words = tile_range(plan, inputs, tile, streams.size / sizeof(u32));
    if (tile.count == 0) return;
    TileArray<u32> symbols;
    codec.decode({contents<u32>(streams, inputs) + words.begin, words.size()},
                 divide_up(tile.count, plan.parameters[lane_values_parameter]), {symbols.data(), tile.count});
    join(plan, inputs, tile, symbols.data(), out);
  };
}

// From a stage that yields symbols to one that yields the plan's words.
StageId lower_join(const Plan& plan, DomainId domain, StageId symbols, Graph& graph);

}  // namespace zipflow::detail::symbols
