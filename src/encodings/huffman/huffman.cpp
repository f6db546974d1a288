#include "codecs/huffman/huffman.hpp"
#include "encodings/symbols/streams.hpp"

namespace zipflow::detail {
namespace {

constexpr Step table_step{.name = "BuildHuffmanTable",
                          .header = "codecs/huffman/huffman.cuh",
                          .pattern = Pattern::grouped,
                          .writes = true,
                          .shared_bytes = weights_shared_bytes + 2 * kibibyte,
                          .threads = 512};
constexpr Step step{.name = "Huffman",
                    .header = "encodings/huffman/huffman.cuh",
                    .pattern = Pattern::serial,
                    .shared_bytes = tile_size * sizeof(u16),
                    .passing_bytes = 6656};

enum { longest_parameter = streams::parameter_count, space_parameter, parameter_count };

// A lane stores its length. A value's time is in proportion to the values of its lane.
constexpr double lane_bits = 7;
constexpr double step_time = 0.75 / 64;

struct Huffman : streams::Planned<streams::Coder::huffman> {
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    symbols::Split split = symbols::split(input.values);
    const huffman::Code code = huffman::make_code(count_symbols<u16>(split.symbols, split.alphabet()));
    const u32 lane_values =
        streams::choose_lane_values(huffman::max_lane_symbols, lane_bits, step_time, children.prices());
    Plan plan =
        streams::code_tiles(std::move(split), input, code.weights, huffman::Encoder(code), lane_values);
    plan.parameters.insert(plan.parameters.end(), {code.longest, code.space});
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    streams::validate(plan, tiles, huffman::max_lane_symbols);
    const u64 longest = plan.parameters[longest_parameter];
    require_intact(longest <= huffman::max_length && plan.parameters[space_parameter] <= u64{1} << longest,
                   "Huffman codes are too long or too many");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const huffman::Code code{streams::weights_of(plan, inputs),
                             static_cast<u32>(plan.parameters[longest_parameter]),
                             static_cast<u32>(plan.parameters[space_parameter])};
    return streams::tile_decoder<T>(plan, inputs, huffman::Decoder(code));
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const u64 alphabet = plan.parameters[symbols::alphabet_parameter];
    const Buffer& weights = plan.buffers[streams::weights_buffer];
    const Buffer& words = plan.buffers[streams::streams_buffer];
    const Argument table = graph.scratch(huffman::device_table_bytes(alphabet));
    const StageId built = graph.add({.step = &table_step, .domain = graph.whole_tiles(1)},
                                    {table, weights, weights.size, alphabet,
                                     plan.parameters[longest_parameter], plan.parameters[space_parameter]});
    const StageId decoded =
        graph.add({.step = &step, .lane = Lane::word32, .domain = domain, .after = built},
                  {table, plan.buffers[streams::starts_buffer], words, words.size / sizeof(u32),
                   plan.parameters[streams::lane_values_parameter]});
    return symbols::lower_join(plan, domain, decoded, graph);
  }
};

}  // namespace

Encoding huffman_encoding() {
  return number_encoding<Huffman>({.id = 18,
                                   .name = "huffman",
                                   .rank = Rank::leaf,
                                   .decode_time = 1.5,
                                   .parameters = parameter_count,
                                   .buffers = streams::buffer_count});
}

}  // namespace zipflow::detail
