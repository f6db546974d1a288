#include "codecs/rans/rans.hpp"
#include "encodings/rans/table.hpp"
#include "encodings/symbols/streams.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Rans",
                    .header = "encodings/rans/rans.cuh",
                    .pattern = Pattern::serial,
                    .shared_bytes = tile_size * sizeof(u16),
                    .passing_bytes = 8448};

enum { precision_parameter = streams::parameter_count, parameter_count };

// A lane's state starts with 16 bits that say nothing, and ends with 8 unused on average. A value's time is
// in proportion to the values of its lane.
constexpr double lane_bits = 24;
constexpr double step_time = 7.0 / 256;

struct Rans : streams::Planned<streams::Coder::rans> {
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    symbols::Split split = symbols::split(input.values);
    const Counts counts = count_symbols<u16>(split.symbols, split.alphabet());
    const rans::Model model = rans::make_model(counts, rans::precision_for(counts));
    const u32 lane_values =
        streams::choose_lane_values(tile_size / 4, lane_bits, step_time, children.prices());
    Plan plan =
        streams::code_tiles(std::move(split), input, model.frequencies, rans::Encoder(model), lane_values);
    plan.parameters.push_back(model.precision);
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    streams::validate(plan, tiles, tile_size);
    require_intact(plan.parameters[precision_parameter] <= rans::max_precision,
                   "rANS frequencies are too precise");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const rans::Model model{streams::weights_of(plan, inputs),
                            static_cast<u32>(plan.parameters[precision_parameter])};
    return streams::tile_decoder<T>(plan, inputs, rans::Decoder(model));
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const u64 precision = plan.parameters[precision_parameter];
    const Buffer& words = plan.buffers[streams::streams_buffer];
    const auto [table, built] =
        rans::lower_table(plan.buffers[streams::weights_buffer], plan.parameters[symbols::alphabet_parameter],
                          precision, graph);
    const StageId decoded =
        graph.add({.step = &step, .lane = Lane::word32, .domain = domain, .after = built},
                  {table, precision, plan.buffers[streams::starts_buffer], words, words.size / sizeof(u32),
                   plan.parameters[streams::lane_values_parameter]});
    return symbols::lower_join(plan, domain, decoded, graph);
  }
};

}  // namespace

Encoding rans_encoding() {
  return number_encoding<Rans>({.id = 19,
                                .name = "rans",
                                .rank = Rank::leaf,
                                .decode_time = 9,
                                .parameters = parameter_count,
                                .buffers = streams::buffer_count});
}

}  // namespace zipflow::detail
