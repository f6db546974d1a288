#include <cmath>

#include "encodings/rans/table.hpp"
#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr Step bytes_step{.name = "RansBytes",
                          .header = "encodings/rans/rans_strings.cuh",
                          .pattern = Pattern::serial,
                          .writes = true,
                          .shared_bytes = 32 * kibibyte,
                          .threads = 512};

enum { starts_buffer, frequencies_buffer, streams_buffer };

using rans::byte_alphabet;
using rans::byte_precision;

// As in the device code.
constexpr u32 block_segments = 16;
constexpr u32 spare_words = 512;

constexpr u64 least_segment = 4 * kibibyte;
constexpr u64 most_segment = 256 * kibibyte;
// A start, and what the states waste.
constexpr double segment_overhead = 4 + 6 * rans::max_lanes;

double bits_per_byte(const Counts& counts) {
  double total = 0;
  double sum = 0;
  for (const double count : counts) {
    total += count;
    if (count != 0) sum += count * std::log2(count);
  }
  return std::log2(total) - sum / total;
}

// The shortest whose overhead is under 1%, since a segment is one warp's work.
u64 segment_for(double bits) {
  u64 bytes = least_segment;
  while (bytes < most_segment && static_cast<double>(bytes) * bits / 8 < 100 * segment_overhead) bytes *= 2;
  return bytes;
}

struct RansStrings {
  // A few bytes are not worth two more kernels. The offsets take a bit or so each.
  static std::optional<double> estimate(const Strings& input) {
    constexpr std::size_t slices = 64;
    constexpr std::size_t slice_bytes = 256;
    if (input.total() < slices * slice_bytes) return std::nullopt;
    Bytes sample;
    for (std::size_t slice = 0; slice < slices; ++slice)
      sample.append(input.bytes.subspan(slice * (input.total() / slices), slice_bytes));
    const double bits = bits_per_byte(count_symbols<u8>(sample, byte_alphabet));
    return bits < 7.5 ? std::optional((input.total() * bits + static_cast<double>(input.count())) / 8)
                      : std::nullopt;
  }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    const std::span<const u8> bytes = input.bytes.first(input.total());
    const Counts counts = count_symbols(bytes, byte_alphabet);
    const u64 segment = segment_for(bits_per_byte(counts));
    const rans::Model model = rans::make_byte_model(counts);
    const rans::Encoder encoder(model);
    Array<u32> starts(1, 0);
    Array<u32> words;
    for (u64 first = 0; first < bytes.size(); first += segment) {
      encoder.encode_bytes(bytes.subspan(first, std::min(segment, bytes.size() - first)), words);
      starts.push_back(words.size());
    }
    std::fill_n(words.extend(spare_words), spare_words, 0);

    Plan plan{.parameters = {segment}};
    plan.buffers.emplace_back(to_bytes(starts));
    plan.buffers.emplace_back(pack_weights(model.frequencies));
    plan.buffers.emplace_back(to_bytes(words));
    plan.children.push_back(children.encode(0, input));
    return plan;
  }

  static u64 words_of(const Plan& plan) {
    return plan.buffers[streams_buffer].size / sizeof(u32) - spare_words;
  }

  static void validate(const Plan& plan, u32) {
    const u64 segment = plan.parameters[0];
    require_intact(std::has_single_bit(segment) && segment >= least_segment && segment <= most_segment &&
                       words_of(plan) <= max_count && plan.buffers[frequencies_buffer].size <= max_count,
                   "rANS bytes have impossible segments or buffers");
    require_starts(plan, segment_count(plan));
  }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    decode_ranges(plan.children[0], inputs, out);
    const Buffer& packed = plan.buffers[frequencies_buffer];
    const rans::Decoder decoder(
        {unpack_weights({contents<u8>(packed, inputs), packed.size}, byte_alphabet), byte_precision});
    const u32* streams = contents<u32>(plan.buffers[streams_buffer], inputs);
    for_each_segment(plan, inputs, words_of(plan), out.bytes, [&](Range words, std::span<u8> target) {
      decoder.decode_bytes({streams + words.begin, words.size()}, target);
    });
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    LoweredRanges strings = lower_ranges(plan.children[0], {}, graph);
    strings.bytes = out ? *out : graph.scratch(plan.total);
    const auto [table, built] =
        rans::lower_table(plan.buffers[frequencies_buffer], byte_alphabet, byte_precision, graph);
    const DomainId blocks = graph.whole_tiles(segment_count(plan) * (tile_size / block_segments));
    strings.bytes_writer =
        graph.add({.step = &bytes_step, .domain = blocks, .after = built},
                  {strings.bytes, plan.total, plan.parameters[0], table, plan.buffers[starts_buffer],
                   plan.buffers[streams_buffer], words_of(plan)});
    return strings;
  }
};

}  // namespace

Encoding rans_strings_encoding() {
  return range_encoding<RansStrings>(Family::strings, {.id = 22,
                                                       .name = "rans",
                                                       .rank = Rank::leaf,
                                                       .byte_time = 0.45,
                                                       .parameters = 1,
                                                       .buffers = 3,
                                                       .children = {{"offsets", Child::offsets}}});
}

}  // namespace zipflow::detail
