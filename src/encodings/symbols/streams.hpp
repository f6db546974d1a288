// What `huffman` and `rans` share: a table of weights, and a stream of symbols for each tile. See spec.md.
#pragma once

#include "codecs/weights.hpp"
#include "encodings/starts.hpp"
#include "encodings/symbols/symbols.hpp"

namespace zipflow::detail::streams {

// The codec's own parameters follow these.
enum { lane_values_parameter = symbols::parameter_count, parameter_count };
enum { starts_buffer, weights_buffer, streams_buffer, low_bits_buffer, buffer_count };

enum class Coder { none, huffman, rans };

// From a few thousand of the values. At most one coder suits any input, so that near ties between them cost
// no trials and give no mix of kernels.
template <class T>
Coder coder_for(const Numbers<T>& input);

// A table's cost hardly grows with the rows, and a sample misses the rare symbols of a large alphabet.
template <class T>
double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices);

// When the planner tries a coder, and how it reads the trial.
template <Coder Own>
struct Planned {
  template <class T>
  static bool suits(const Numbers<T>& input) {
    return coder_for(input) == Own;
  }

  template <class T>
  static double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
    return streams::extrapolate(trial, sample, count, prices);
  }
};

// The power of two up to `most` that costs least, if a lane wastes `lane_bits` and if a value takes `time`
// picoseconds for each value of its lane.
u32 choose_lane_values(u32 most, double lane_bits, double time, Prices prices);

template <class T, class Encoder>
Plan code_tiles(symbols::Split split, const Numbers<T>& input, const Weights& weights, const Encoder& encoder,
                u32 lane_values) {
  Array<u32> starts(1, 0);
  Array<u32> words;
  for (u32 index = 0; index < input.tiles(); ++index) {
    const std::span<const u16> tile(split.symbols.data() + input.start(index), input.tile(index).size());
    if (!tile.empty()) encoder.encode(tile, divide_up(tile.size(), lane_values), words);
    starts.push_back(words.size());
  }
  split.plan.parameters.push_back(lane_values);
  split.add_buffer(to_bytes(starts));
  split.add_buffer(pack_weights(weights));
  split.add_buffer(to_bytes(words));
  return std::move(split.plan);
}

void validate(const Plan& plan, u32 tiles, u32 most_lane_values);

Weights weights_of(const Plan& plan, Inputs inputs);

template <class T, class Decoder>
TileDecoder<T> tile_decoder(const Plan& plan, Inputs inputs, Decoder decoder) {
  return [&plan, inputs, codec = std::move(decoder)](Tile tile, T* out) {
    const Buffer& streams = plan.buffers[streams_buffer];
    const Range words = tile_range(plan, inputs, tile, streams.size / sizeof(u32));
    if (tile.count == 0) return;
    TileArray<u32> decoded;
    codec.decode({contents<u32>(streams, inputs) + words.begin, words.size()},
                 divide_up(tile.count, plan.parameters[lane_values_parameter]),
                 std::span(decoded.data(), tile.count));
    symbols::join(plan, inputs, tile, decoded.data(), out);
  };
}

}  // namespace zipflow::detail::streams
