#include "codecs/rans/rans.hpp"
#include "encodings/symbols/symbols.hpp"

namespace zipflow::detail {
namespace {

constexpr Step table_step{.name = "BuildRansTable",
                          .header = "codecs/rans/rans.cuh",
                          .pattern = Pattern::grouped,
                          .writes = true,
                          .shared_bytes = weights_shared_bytes + 4 * kibibyte,
                          .threads = 256};
constexpr Step step{"Rans", "encodings/rans/rans.cuh", Pattern::serial, false, 8448};

enum { precision_parameter = symbols::own_parameter, parameter_count };

// A lane's state starts with 16 bits that say nothing, and ends with 8 unused on average. A value's time is
// in proportion to the values of its lane.
constexpr double lane_bits = 24;
constexpr double step_time = 4.0 / 256;

struct Rans {
  template <class T>
  static bool suits(const Numbers<T>& input) {
    const std::optional<symbols::Survey> survey = symbols::survey(input);
    return survey && symbols::needs_fractions(*survey);
  }

  template <class T>
  static double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
    return symbols::extrapolate(trial, sample, count, prices);
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    symbols::Split split = symbols::split(input);
    const rans::Model model = rans::make_model(split.counts, rans::precision_for(split.counts));
    split.plan.parameters.push_back(model.precision);
    return symbols::code_tiles(
        std::move(split), input, model.frequencies, rans::Encoder(model),
        symbols::choose_lane_values(tile_size, lane_bits, step_time, children.prices()));
  }

  static void validate(const Plan& plan, u32 tiles) {
    symbols::validate(plan, tiles, tile_size);
    require_intact(plan.parameters[precision_parameter] <= rans::max_precision,
                   "rANS frequencies are too precise");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const rans::Model model{symbols::weights_of(plan, inputs),
                            static_cast<u32>(plan.parameters[precision_parameter])};
    return symbols::tile_decoder<T>(plan, inputs, rans::Decoder(model));
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const u64 precision = plan.parameters[precision_parameter];
    const Buffer& weights = plan.buffers[symbols::weights_buffer];
    const Buffer& streams = plan.buffers[symbols::streams_buffer];
    const Argument table = graph.scratch(rans::device_table_bytes(precision));
    const StageId built =
        graph.add({.step = &table_step, .domain = graph.whole_tiles(1)},
                  {table, weights, weights.size, plan.parameters[symbols::alphabet_parameter], precision});
    const StageId decoded =
        graph.add({.step = &step, .lane = Lane::word32, .domain = domain, .after = built},
                  {table, precision, plan.buffers[symbols::starts_buffer], streams,
                   streams.size / sizeof(u32), plan.parameters[symbols::lane_values_parameter]});
    return symbols::lower_join(plan, domain, decoded, graph);
  }
};

}  // namespace

Encoding rans_encoding() {
  return number_encoding<Rans>({.id = 19,
                                .name = "rans",
                                .rank = Rank::leaf,
                                .decode_time = 4,
                                .parameters = parameter_count,
                                .buffers = symbols::buffer_count});
}

}  // namespace zipflow::detail
