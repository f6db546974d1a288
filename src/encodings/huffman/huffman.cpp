#include "codecs/huffman/huffman.hpp"
#include "encodings/symbols/symbols.hpp"

namespace zipflow::detail {
namespace {

constexpr Step table_step{.name = "BuildHuffmanTable",
                          .header = "codecs/huffman/huffman.cuh",
                          .pattern = Pattern::grouped,
                          .writes = true,
                          .shared_bytes = weights_shared_bytes + 22 * kibibyte,
                          .threads = 256};
constexpr Step step{"Huffman", "encodings/huffman/huffman.cuh", Pattern::serial, false, 10752};

enum { longest_parameter = symbols::own_parameter, space_parameter, parameter_count };

// A lane stores its length. A value's time is in proportion to the values of its lane.
constexpr double lane_bits = 7;
constexpr double step_time = 1.5 / 128;

struct Huffman {
  template <class T>
  static bool suits(const Numbers<T>& input) {
    const std::optional<symbols::Survey> survey = symbols::survey(input);
    return survey && !symbols::needs_fractions(*survey);
  }

  template <class T>
  static double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
    return symbols::extrapolate(trial, sample, count, prices);
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    symbols::Split split = symbols::split(input);
    const huffman::Code code = huffman::make_code(split.counts);
    split.plan.parameters.insert(split.plan.parameters.end(), {code.longest, code.space});
    return symbols::code_tiles(
        std::move(split), input, code.weights, huffman::Encoder(code),
        symbols::choose_lane_values(huffman::max_lane_symbols, lane_bits, step_time, children.prices()));
  }

  static void validate(const Plan& plan, u32 tiles) {
    symbols::validate(plan, tiles, huffman::max_lane_symbols);
    const u64 longest = plan.parameters[longest_parameter];
    require_intact(longest <= huffman::max_length && plan.parameters[space_parameter] <= u64{1} << longest,
                   "Huffman codes are too long or too many");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const huffman::Code code{symbols::weights_of(plan, inputs),
                             static_cast<u32>(plan.parameters[longest_parameter]),
                             static_cast<u32>(plan.parameters[space_parameter])};
    return symbols::tile_decoder<T>(plan, inputs, huffman::Decoder(code));
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const u64 alphabet = plan.parameters[symbols::alphabet_parameter];
    const Buffer& weights = plan.buffers[symbols::weights_buffer];
    const Buffer& streams = plan.buffers[symbols::streams_buffer];
    const Argument table = graph.scratch(huffman::device_table_bytes(alphabet));
    const StageId built = graph.add({.step = &table_step, .domain = graph.whole_tiles(1)},
                                    {table, weights, weights.size, alphabet,
                                     plan.parameters[longest_parameter], plan.parameters[space_parameter]});
    const StageId decoded =
        graph.add({.step = &step, .lane = Lane::word32, .domain = domain, .after = built},
                  {table, plan.buffers[symbols::starts_buffer], streams, streams.size / sizeof(u32),
                   plan.parameters[symbols::lane_values_parameter]});
    return symbols::lower_join(plan, domain, decoded, graph);
  }
};

}  // namespace

Encoding huffman_encoding() {
  return number_encoding<Huffman>({.id = 18,
                                   .name = "huffman",
                                   .rank = Rank::leaf,
                                   .decode_time = 2,
                                   .parameters = parameter_count,
                                   .buffers = symbols::buffer_count});
}

}  // namespace zipflow::detail
